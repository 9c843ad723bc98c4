"""Labels from `contours=`, which become tracings of their scans in the record."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.flags import OFF_THE_WALL
from cimtnet.core.limits import LIMITS
from cimtnet.core.prediction import IMPORTED, Prediction
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.tracing import Author, Tracing
from cimtnet.core.validity import valid_wall
from cimtnet.core.wall import Wall
from cimtnet.datasets.recording import Recording
from cimtnet.io.images import without_image_suffix
from cimtnet.labels.kinds import Label
from cimtnet.labels.mask_files import mask_stem
from cimtnet.labels.on_a_wall import lies_on_a_wall
from cimtnet.labels.source import LabelFiles, remark_on_unused
from cimtnet.results.entry import Entry
from cimtnet.results.packing import Predictions
from cimtnet.results.summary import Summary

# Contour files have three decimals.
_SAME_PX = 0.002


@dataclass
class LabelFates:
    """What became of the labels, each by its place, and the ids of the scans whose earlier label was not replaced."""

    used: set[str] = field(default_factory=set)
    empty: list[str] = field(default_factory=list)
    off_the_wall: list[str] = field(default_factory=list)
    overruled: list[str] = field(default_factory=list)
    kept_earlier: list[str] = field(default_factory=list)

    def add(self, other: "LabelFates") -> None:
        self.used |= other.used
        self.empty += other.empty
        self.off_the_wall += other.off_the_wall
        self.overruled += other.overruled
        self.kept_earlier += other.kept_earlier

    def tell(self, summary: Summary, source: LabelFiles) -> None:
        summary.problems += remark_on_unused(source.unused(self.used))
        if len(self.off_the_wall) > max(LIMITS.label.off_the_wall_share * len(self.used), 1):
            summary.problems.append(
                f"{len(self.off_the_wall)} of {len(self.used)} labels do not lie on a wall, so the others may be "
                "mirrored or misplaced too, and only happen to fit. Look at their overlays."
            )
        summary.notes += source.remark_on_loose_matches()
        notes = {
            "labels are empty": self.empty,
            "labels do not lie on a wall, and are flagged": self.off_the_wall,
            "labels are stored and do not count, since a reviewer has drawn or rejected those scans": self.overruled,
            "scans keep lines that were imported earlier, which overwrite=true drops": self.kept_earlier,
        }
        summary.notes += [f"{len(names)} {what}, such as {names[0]}." for what, names in notes.items() if names]


def open_labels(path: Path, recordings: Sequence[Recording], wall_class: Sequence[str], out: Path) -> LabelFiles:
    if path.resolve().is_relative_to(out.resolve()):
        raise InputError(f"{out} holds the contours to be measured; choose another `out`")
    scans = {each.id: list(dict.fromkeys(filter(None, _names_of(each)))) for each in recordings}
    if path.is_file() and len(recordings) == 1:  # whatever a single mask is called, it is meant for this scan
        scans[recordings[0].id].append(mask_stem(path.name) or "")
    source = LabelFiles([path], scans, wall_class, not_labels={os.path.realpath(each.path) for each in recordings})
    source.require_a_match()
    return source


def are_corrections(source: LabelFiles, recordings: Sequence[Recording]) -> bool:
    """Contour files correct a model's tracings. Masks, annotations and a data set's own tracings stand alone."""
    data_sets = {recording.data_set for recording in recordings if recording.data_set}
    own = {each.path.resolve() for data_set in data_sets for each in data_set.sources.values()}
    return source.holds_contour_files and source.path.resolve() not in own


def _names_of(recording: Recording) -> list[str]:
    return [recording.id, recording.name, without_image_suffix(Path(recording.path).name)]


def read_labels(
    source: LabelFiles,
    name: str,
    entry: Entry,
    spacing: Spacing,
    of_the_model: Predictions,
    pixels: Callable[[int], np.ndarray],
    fates: LabelFates,
) -> Predictions | None:
    """Those of the file `name` for this pane, but for any that merely repeats the model. None without any."""
    predictions: dict[int, Prediction] = {}
    has_any = False
    for frame, labels in _labels_by_frame(source, name, entry):
        try:
            wall = source.read(labels, entry.shape or (), spacing)
            if wall and entry.place and not entry.place.holds(*wall.centre):
                continue
            own = of_the_model.get(frame)
            if not wall:
                fates.empty.append(str(labels[0]))
            elif not (own and own.tracing and _is_same(wall, own.tracing.wall)):
                tracing = _tracing(wall, source, entry, spacing, partial(pixels, frame))
                predictions[frame] = Prediction(IMPORTED, tracing, region=entry.region_source)
                fates.off_the_wall += [str(labels[0])] if tracing.flags else []
        except CimtError as error:
            reason = str(error).encode(errors="backslashreplace").decode()
            predictions[frame] = Prediction(IMPORTED, reason=reason, region=entry.region_source)
        has_any = True
        fates.used.update(map(str, labels))
    return predictions if has_any else None


def _labels_by_frame(source: LabelFiles, name: str, entry: Entry) -> Iterator[tuple[int, Sequence[Label]]]:
    """A loop's label must name its frame. One that names no pane goes to the pane in which it lies."""
    for (pane, frame), labels in sorted(source.labels_of(name).items()):
        number = frame or int(entry.frames == 1)
        if pane in (0, entry.pane or 1) and 1 <= number <= entry.frames:
            yield number, labels


def _tracing(
    wall: Wall, source: LabelFiles, entry: Entry, spacing: Spacing, pixels: Callable[[], np.ndarray]
) -> Tracing:
    x = wall.columns
    if region := entry.region:
        wall = wall.on(x[(x >= region.left_px) & (x <= region.right_px)])
    wall = valid_wall(wall, spacing)
    is_on_a_wall = False
    with suppress(InputError):  # of a frame that cannot be read
        is_on_a_wall = lies_on_a_wall(Scan(pixels(), spacing), wall)
    name = source.path.stem.encode(errors="backslashreplace").decode()
    return Tracing(wall, flags=() if is_on_a_wall else (OFF_THE_WALL,), reader=name, author=Author("file", name))


def _is_same(given: Wall, traced: Wall) -> bool:
    return all(
        a.x.shape == b.x.shape and np.abs([a.x - b.x, a.y - b.y]).max() < _SAME_PX
        for a, b in ((given.li, traced.li), (given.ma, traced.ma))
    )
