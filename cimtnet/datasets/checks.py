"""Checking a data set before training, with every problem listed at once."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xxhash

from cimtnet.calibration.sources import Calibration
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.scan import Scan, Spacing, pixels_digest
from cimtnet.core.wall import Wall
from cimtnet.datasets.recording import Recording
from cimtnet.io.cache import remembered
from cimtnet.labels.on_a_wall import are_mirrored, lies_on_a_wall

_JUDGED_TOGETHER = 30


@dataclass(frozen=True)
class TracedScan:
    """A still image that passed the checks. `digest` is that of its pixels.

    `reference` is None where only other readers traced it. `others` are their tracings, by name.
    """

    recording: Recording
    calibration: Calibration
    digest: str
    reference: Wall | None
    others: Mapping[str, Wall] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.recording.id

    @property
    def spacing(self) -> Spacing:
        return self.calibration.spacing

    def scan(self) -> Scan:
        return self.recording.scan()

    def label_digest(self) -> str:
        walls = filter(None, [self.reference, *self.others.values()])
        points = [values for wall in walls for values in (wall.li.x, wall.li.y, wall.ma.x, wall.ma.y)]
        return xxhash.xxh3_64_hexdigest(np.concatenate([*points, [self.spacing.x_mm, self.spacing.y_mm]]).tobytes())


def check_recordings(
    recordings: Sequence[Recording], reference: str | None, readers: Sequence[str] = (), *, trust_labels: bool = False
) -> tuple[list[TracedScan], dict[str, str]]:
    """The usable scans, and for the id of each other one, what is wrong with it. `readers` teach too."""
    data_sets = {recording.data_set for recording in recordings if recording.data_set}
    known = sorted({name for data_set in data_sets for name in data_set.sources})
    if unknown := [name for name in readers if name not in known]:
        raise InputError(f"there are no tracings named {unknown[0]!r}; data.readers can be {', '.join(known)}")
    references = {data_set: data_set.reference(reference) for data_set in data_sets}
    folders = sorted(str(data_set.folder.resolve()) for data_set in data_sets)
    usable, problems = [], {}
    for recording, facts in zip(recordings, _image_facts(recordings, folders), strict=True):
        assert recording.data_set
        sources, wanted = recording.data_set.sources, [references[recording.data_set], *readers]
        if recording.data_set.has_label_files or any(sources[n].has(recording.name) for n in wanted if n in sources):
            try:
                usable.append(_check(recording, facts, references[recording.data_set], readers))
            except CimtError as error:
                problems[recording.id] = str(error)
    if not trust_labels:
        problems |= _off_the_wall(usable, folders)
        if problems:
            _require_no_mirrored_source(usable)
    return [traced for traced in usable if traced.id not in problems], problems


def _image_facts(recordings: Sequence[Recording], folders: Sequence[str]) -> list[tuple[str, int, int] | CimtError]:
    """The hash, the height and the width of each image, which is decoded once for each version of its file."""

    def read(index: int) -> tuple[object, ...]:
        pixels = recordings[index].pixels()
        return pixels_digest(pixels), *pixels.shape

    return remembered("images", folders, [f"{each.id} {_version(Path(each.path))}" for each in recordings], read)


def _version(path: Path) -> str:
    """No program can set a file's ctime back."""
    with suppress(OSError):
        stat = path.stat()
        return f"{stat.st_dev} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return ""


def _check(
    recording: Recording, facts: tuple[str, int, int] | CimtError, reference: str, readers: Sequence[str]
) -> TracedScan:
    if isinstance(facts, CimtError):
        raise facts
    assert recording.data_set
    digest, *shape = facts
    calibration, sources = recording.only_calibration(), recording.data_set.sources
    walls = {
        name: wall
        for name in dict.fromkeys([reference, *readers])
        if name in sources and (wall := sources[name].valid_wall(recording.name, tuple(shape), calibration.spacing))
    }
    if not walls:
        others = [name for name, source in sources.items() if source.has(recording.name)]
        remedy = f", or add data.readers=[{','.join(others)}] to learn from those too" if others else ""
        raise InputError(f"{sources[reference].path} has no tracing of it; trace it{remedy}")
    return TracedScan(recording, calibration, digest, walls.pop(reference, None), walls)


def _require_no_mirrored_source(cases: Sequence[TracedScan]) -> None:
    """A level wall mostly fits its mirror image too, so only many labels together show that a tool turned them all."""
    for data_set in {traced.recording.data_set for traced in cases}:
        own = [(t, t.reference) for t in cases if t.reference and t.recording.data_set is data_set]
        sample = own[:: max(len(own) // _JUDGED_TOGETHER, 1)] if data_set and data_set.has_label_files else []
        if are_mirrored([(Scan(t.recording.pixels(), t.spacing), wall) for t, wall in sample]):
            raise InputError(
                f"{data_set and data_set.folder}: most tracings fit their images better when mirrored left to right; "
                "export them the other way round, or add data.trust_labels=true"
            )


def _off_the_wall(cases: Sequence[TracedScan], folders: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Lines that a person saw in the editor are not in doubt."""
    imported = [traced for traced in cases if traced.recording.data_set and traced.recording.data_set.has_label_files]

    def whose(index: int) -> str:
        traced = imported[index]
        scan = Scan(traced.recording.pixels(), traced.spacing)
        walls = {"its reference tracing": traced.reference} | {f"{n}'s tracing": w for n, w in traced.others.items()}
        return next((name for name, wall in walls.items() if wall and not lies_on_a_wall(scan, wall)), "")

    keys = [f"{traced.digest} {traced.label_digest()}" for traced in imported]
    for traced, found in zip(imported, remembered("labels", folders, keys, whose), strict=True):
        if found:
            problem = (
                f"{found} does not lie on a wall; it may be mirrored, of the near wall or of another image "
                "(if it is right, add data.trust_labels=true)"
            )
            yield traced.id, str(found) if isinstance(found, CimtError) else problem
