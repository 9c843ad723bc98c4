"""A results folder as a data set: the frames that people accepted, corrected or traced blind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cimtnet.calibration.sources import Calibration
from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.wall import Wall
from cimtnet.datasets.data_set import DataSet
from cimtnet.datasets.patients import guess_patient
from cimtnet.datasets.recording import Recording
from cimtnet.labels.kinds import ImageShape
from cimtnet.labels.source import TracingSource
from cimtnet.results.decisions import ACCEPTED
from cimtnet.results.entry import Entry
from cimtnet.results.folder import read_record
from cimtnet.results.layout import file_stem
from cimtnet.results.record import Record
from cimtnet.results.result import ScanResult
from cimtnet.results.scan_files import ScanFiles
from cimtnet.results.settings import Settings

REVIEWED = "reviewed"


class _StoredTracings(TracingSource):
    def __init__(self, path: Path, walls: dict[str, Wall]) -> None:
        self.path, self._walls = path, walls

    def has(self, name: str) -> bool:
        return name in self._walls

    def wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        return self._walls.get(name)


class _ReviewedSet(DataSet):
    has_label_files = False

    def reference(self, chosen: str | None) -> str:
        """By default the reviewed tracings or, without any, the first blind reading."""
        return super().reference(chosen or (REVIEWED if REVIEWED in self.sources else next(iter(self.sources))))

    def remarks(self, authors: Iterable[str]) -> list[str]:
        return []


@dataclass(slots=True, kw_only=True)
class _ReviewedFrame(Recording):
    entry: Entry
    frame: int
    in_force: Calibration

    @property
    def attributes(self) -> dict[str, str]:
        """Without a patient, the frames and panes of one file are one patient's."""
        attributes = dict(Recording.attributes.fget(self))  # type: ignore[attr-defined]
        if self.entry.columns and self.patient:
            return attributes
        return attributes | {"patient": self.patient or guess_patient(self.entry.file_id)}

    def pixels(self) -> np.ndarray:
        assert self.data_set
        return ScanFiles(self.data_set.folder).pixels(self.entry, self.frame)

    def only_calibration(self) -> Calibration:
        return self.in_force

    def scan(self) -> Scan:
        return Scan(self.pixels(), self.in_force.spacing, self.entry.area)


def reviewed_recordings(folder: Path) -> list[Recording]:
    """Its sources are "reviewed", each blind reading by its reader's name, and the method's own."""
    walls: dict[str, dict[str, Wall]] = defaultdict(dict)
    of_the_method: dict[str, dict[str, Wall]] = defaultdict(dict)
    data_set, recordings = _ReviewedSet(folder, folder, {}), {}
    with read_record(folder) as record:
        for source, result, index, wall in _traced_by_people(record):
            entry, prediction = result.entry, result.predictions[index]
            name, path = file_stem(entry.id, index + 1, entry.frames), str(entry.file(folder))
            walls[source][name] = wall
            if prediction.tracing:
                of_the_method[f"Computerized-{prediction.method}"][name] = prediction.tracing.wall
            assert result.lines.calibration
            recordings[name] = _ReviewedFrame(
                *(name, path, path, data_set, name),
                participant=entry.participant,
                columns=entry.columns,
                entry=entry,
                frame=index + 1,
                in_force=result.lines.calibration,
            )
    if not recordings:
        raise InputError(f"{folder}: no scan is accepted or corrected yet; run `cimtnet review results={folder}`")
    vars(data_set)["sources"] = {name: _StoredTracings(folder, own) for name, own in (walls | of_the_method).items()}
    return [recordings[name] for name in sorted(recordings)]


def _traced_by_people(record: Record) -> Iterator[tuple[str, ScanResult, int, Wall]]:
    """Each with its source and its frame's index. Of an accepted loop, the frame that stands for it."""
    settings, spellings = record.read(Settings), dict[str, str]()
    for entry in record.entries():
        if not (decisions := record.decisions(entry)):
            continue
        result = ScanResult(entry, decisions, record.tracings, settings)
        is_accepted = result.lines.review and result.lines.review.verdict == ACCEPTED
        for index, measured in enumerate(result.measurements):
            if measured and (index + 1 in result.lines.corrections or (is_accepted and index == result.shown)):
                yield REVIEWED, result, index, measured.wall
        readers = {decision.round: decision.person for decision in reversed(decisions) if decision.round}
        for (key, number), reader in sorted(readers.items()):
            source = spellings.setdefault(key, reader) + (f"-{number}" if number > 1 else "")
            blind = ScanResult(entry, decisions, record.tracings, settings, (key, number))
            yield from ((source, result, index, each.wall) for index, each in enumerate(blind.measurements) if each)
