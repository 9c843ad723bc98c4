"""A results folder as a data set: the frames that people accepted, corrected or traced blind."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from cimtnet.core.calibration import Calibration
from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan, Spacing, pixels_digest
from cimtnet.core.wall import Wall
from cimtnet.datasets.data_set import DataSet
from cimtnet.datasets.frame_pixels import FramePixels
from cimtnet.datasets.recording import Recording
from cimtnet.datasets.table_rows import TableRow
from cimtnet.datasets.tracing_sources import ImageShape, TracingSource
from cimtnet.results.attempt import Attempt
from cimtnet.results.packing import unpack
from cimtnet.results.reading import read_record
from cimtnet.results.rebuilding import protocol_of, result_of
from cimtnet.results.record import Entry, Record
from cimtnet.results.reviews import REJECTED, Review

REVIEWED = "reviewed"


class _StoredTracings(TracingSource):
    holds_contour_files = False

    def __init__(self, path: Path, walls: dict[str, Wall]) -> None:
        super().__init__(path)
        self._walls = walls

    def has(self, name: str) -> bool:
        return name in self._walls

    def wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        return self._walls.get(name)


class _ReviewedSet(DataSet):
    is_traced_throughout = False

    def reference(self, chosen: str | None) -> str:
        """By default the reviewed tracings or, without any, the first blind reading."""
        return super().reference(chosen or (REVIEWED if REVIEWED in self.sources else next(iter(self.sources))))


@dataclass(slots=True)
class _ReviewedFrame(Recording):
    made: Attempt | None = None

    def pixels(self) -> np.ndarray:
        assert self.made
        if pixels_digest(pixels := FramePixels(self.open)(self.made)) != self.made.pixels_hash:
            raise InputError(f"{self.path} has changed since it was reviewed; put the reviewed file back")
        return pixels

    def only_calibration(self) -> Calibration:
        assert self.made and self.made.spacing
        return Calibration(self.made.spacing, self.made.calibration)

    def scan(self) -> Scan:
        assert self.made
        return Scan(self.pixels(), self.only_calibration().spacing, self.made.area)


def reviewed_recordings(folder: Path) -> list[Recording]:
    """Its sources are "reviewed", each blind reading by its reader's name, and the method's own."""
    walls: dict[str, dict[str, Wall]] = defaultdict(dict)
    data_set, recordings = _ReviewedSet(folder, folder, {}), {}
    with read_record(folder) as record:
        for entry in filter(None, map(record.entry, record.reviewed_ids())):
            for source, made, wall in _traced_by_people(record, entry, folder):
                walls[source][made.stem] = wall
                # The frames and panes of one file are one patient's.
                row = TableRow(columns={"patient": entry.id} | {k: v for k, v in entry.columns.items() if v})
                path = str(folder / entry.path)
                recordings[made.stem] = _ReviewedFrame(made.stem, path, path, data_set, made.stem, row, made=made)
    if not recordings:
        raise InputError(f"{folder}: no scan is accepted or corrected yet; run `cimtnet review results={folder}`")
    for name, frame in recordings.items():
        if frame.made and frame.made.tracing:
            walls[f"Computerized-{frame.made.method}"][name] = frame.made.tracing.wall
    vars(data_set)["sources"] = {name: _StoredTracings(folder, found) for name, found in walls.items()}
    return [recordings[name] for name in sorted(recordings)]


def _traced_by_people(record: Record, entry: Entry, folder: Path) -> Iterator[tuple[str, Attempt, Wall]]:
    """Of an accepted loop, the frame that stands for it."""
    for scan in result_of(record, entry, protocol_of(folder)).scans:
        for frame in scan.frames:
            if frame.measurement and (frame.review or (scan.review and frame is scan.shown)):
                yield REVIEWED, frame.attempt, frame.measurement.wall
    attempts = {(made.id, made.frame): made for made in map(unpack, record.tracings(entry.id, entry.stamp))}
    blind = [review for review in record.reviews(entry.id) if review.blind_round]

    def reading(review: Review) -> tuple[str, int, str, int]:
        return review.reader.casefold(), review.blind_round, review.id, review.frame

    for _, (*_, latest) in groupby(sorted(blind, key=reading), reading):
        made = attempts.get((latest.id, latest.frame))
        if made and made.pixels_hash == latest.pixels_hash and latest.tracing and latest.decision != REJECTED:
            round_name = f"-{latest.blind_round}" if latest.blind_round > 1 else ""
            yield latest.reader + round_name, made, latest.tracing.wall
