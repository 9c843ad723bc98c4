"""Checking a data set before training, with every problem listed at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import xxhash

from cimtnet.core.calibration import Calibration
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.wall import Wall
from cimtnet.datasets.image_facts import ImageFacts, image_facts
from cimtnet.datasets.recording import Recording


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
    recordings: Sequence[Recording], reference: str | None, readers: Sequence[str] = ()
) -> tuple[list[TracedScan], dict[str, str]]:
    """The usable scans, and for the id of each other one, what is wrong with it. `readers` teach too."""
    data_sets = {recording.data_set for recording in recordings if recording.data_set}
    known = sorted({name for data_set in data_sets for name in data_set.sources})
    if unknown := [name for name in readers if name not in known]:
        raise InputError(f"there are no tracings named {unknown[0]!r}; data.readers can be {', '.join(known)}")
    references = {data_set: data_set.reference(reference) for data_set in data_sets}
    usable, problems = [], {}
    for recording, facts in zip(recordings, image_facts(recordings), strict=True):
        assert recording.data_set
        sources, wanted = recording.data_set.sources, [references[recording.data_set], *readers]
        if not (
            recording.data_set.is_traced_throughout
            or any(sources[n].has(recording.name) for n in wanted if n in sources)
        ):
            continue
        try:
            usable.append(_check(recording, facts, references[recording.data_set], readers))
        except CimtError as error:
            problems[recording.id] = str(error)
    return usable, problems


def _check(recording: Recording, facts: ImageFacts | InputError, reference: str, readers: Sequence[str]) -> TracedScan:
    if isinstance(facts, InputError):
        raise facts
    assert recording.data_set
    calibration, sources = recording.only_calibration(), recording.data_set.sources
    walls = {
        name: wall
        for name in dict.fromkeys([reference, *readers])
        if name in sources and (wall := sources[name].valid_wall(recording.name, facts.shape, calibration.spacing))
    }
    if not walls:
        raise InputError(f"{sources[reference].path} has no tracing of it; trace it")
    return TracedScan(recording, calibration, facts.digest, walls.pop(reference, None), walls)
