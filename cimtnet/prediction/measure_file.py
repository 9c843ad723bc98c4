"""One input file, from its bytes to its news for the results folder. A scan is traced only if the record lacks that."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from cimtnet.core.errors import CimtError, first_line
from cimtnet.core.participant import label_digest
from cimtnet.core.scan import USUAL_SPACING, Spacing
from cimtnet.datasets.recording import Recording
from cimtnet.io.frames import FrameReader
from cimtnet.io.output_folder import OutputFolder, digest_of
from cimtnet.labels.source import LabelFiles
from cimtnet.prediction.importing import LabelFates, read_labels
from cimtnet.prediction.predictor import Predictor
from cimtnet.prediction.scans_in_file import (
    UsualRulers,
    frame_hashes,
    hashed,
    in_the_users_words,
    scans_in,
    unopened_entry,
    with_frames,
)
from cimtnet.results.decisions import Decision, decide, scale_set, standing
from cimtnet.results.entry import Entry
from cimtnet.results.frame_files import stage_files
from cimtnet.results.layout import RECORD
from cimtnet.results.packing import Packed, Predictions, content_key, pack, unpack
from cimtnet.results.record import Record, Update
from cimtnet.results.result import ScanResult
from cimtnet.results.settings import NO_MODEL, Settings
from cimtnet.results.tabulating import frame_rows, scan_row

_CRASHED = "reading it crashed the decoder or ran out of memory; export it again"


@dataclass
class MeasuredFile:
    """An update for each pane, and none for a file that was forgotten."""

    updates: list[Update] = field(default_factory=list)
    resumed: int = 0
    labels: LabelFates | None = None


@dataclass
class Batch:
    """What holds for every file. Each worker has a copy, and reads the record for itself unless that `is_new`.

    Without a `predictor`, new scans get `why_no_model`. With `drops_labels`, only the given `labels` stay in force.
    """

    folder: Path
    settings: Settings
    recordings: Sequence[Recording]
    predictor: Predictor | None
    why_no_model: str
    usual_rulers: UsualRulers
    labels: LabelFiles | None
    drops_labels: bool
    forgotten: frozenset[str]
    is_new: bool

    @cached_property
    def record(self) -> Record | None:
        return None if self.is_new else Record.open(self.folder / RECORD, writable=False)

    def measure(self, position: int) -> MeasuredFile:
        """A row for every scan, whatever goes wrong with the file."""
        return _File(self, self.recordings[position]).measure()

    def refuse_for_a_crash(self, position: int) -> MeasuredFile:
        recording = self.recordings[position]
        entry = unopened_entry(recording, self.folder)
        entry = replace(entry, fault=in_the_users_words(f"{recording.path}: {_CRASHED}", recording))
        result = ScanResult(entry, (), lambda _: {}, self.settings)
        return MeasuredFile([Update(entry, scan_row(result), frame_rows(result), [])])


class _File:
    def __init__(self, batch: Batch, recording: Recording) -> None:
        self._batch, self._recording, self._record = batch, recording, batch.record
        self._news = MeasuredFile(labels=LabelFates() if batch.labels else None)
        self._new_tracings: dict[str, list[Packed]] = {}

    def measure(self) -> MeasuredFile:
        batch, recording = self._batch, self._recording
        unopened = unopened_entry(recording, batch.folder)
        with suppress(OSError):  # opening it will say why
            unopened = replace(unopened, file_hash=digest_of(recording.path) or "")
        try:
            self._reader = FrameReader(Path(recording.path))
            panes = scans_in(recording, unopened, self._reader, batch.settings, batch.usual_rulers)
            entries = [self._with_its_pixels(entry) for entry in panes]
        except CimtError as error:
            entries = [replace(unopened, fault=recording.fault or in_the_users_words(error, recording))]
        for entry in entries:
            if not (batch.forgotten and {label_digest(entry.key), label_digest(entry.file_hash)} & batch.forgotten):
                self._news.updates.append(self._update(entry))
        return self._news

    def _with_its_pixels(self, entry: Entry) -> Entry:
        """A new loop is traced while it is hashed, as decoding it twice would cost a fifth more."""
        reader, predictor = self._reader, self._batch.predictor
        if reader.claimed_count > 1:
            earlier = self._record and self._record.latest_entry(entry)
            if earlier and (earlier.file_hash, earlier.mirrored_rows) == (entry.file_hash, entry.mirrored_rows):
                return with_frames(entry, earlier.frame_hashes, reader.header)
            if predictor and entry.calibration and not entry.fault:
                hashes: list[str] = []
                spacing = entry.calibration.spacing
                with suppress(Exception):  # it will be raised again, and reported, once the scan is known
                    predictions = predictor.predict(entry, spacing, hashed(reader, entry, hashes), is_a_loop=True)
                    entry = with_frames(entry, hashes, reader.header)
                    self._new_tracings[predictor.key_for(entry, spacing, predictions)] = pack(predictions)
                    return replace(entry, prediction=predictor.key_for(entry, spacing, predictions))
        return with_frames(entry, frame_hashes(reader, entry), reader.header)

    def _update(self, entry: Entry) -> Update:
        batch, record = self._batch, self._record
        decisions = record.decisions(entry) if record else []
        own_spacing = entry.calibration.spacing if entry.calibration else None
        spacing = scale_set(decisions, entry) or own_spacing
        if spacing and not entry.fault:
            entry = self._traced(entry if spacing == own_spacing else replace(entry, prediction=""), spacing)
        new_decisions = self._import_labels(entry, spacing or USUAL_SPACING, decisions) if entry.pixels else []
        result = ScanResult(entry, [*decisions, *new_decisions], self._tracings, batch.settings)
        if self._news.labels and result.lines.labelled:
            is_overruled = result.lines.is_rejected or result.lines.corrections.keys() & result.lines.labelled.keys()
            self._news.labels.overruled += [entry.id] if is_overruled and new_decisions else []
        present = OutputFolder(batch.folder, record.database).files_of(entry.id) if record else {}
        files = stage_files(batch.folder, result, batch.settings, partial(self._pixels, entry), present)
        keys = {entry.prediction, *(decision.label for decision in new_decisions)}
        tracings = {key: packed for key, packed in self._new_tracings.items() if key in keys}
        return Update(entry, scan_row(result), frame_rows(result), files, tracings, new_decisions)

    def _traced(self, entry: Entry, spacing: Spacing) -> Entry:
        predictor, record = self._batch.predictor, self._record
        if not predictor:
            earlier = record.latest_entry(entry) if record and self._batch.settings.model.source != NO_MODEL else None
            self._news.resumed += bool(earlier)
            return replace(
                entry, prediction=earlier.prediction if earlier else "", why_untraced=self._batch.why_no_model
            )
        if record and (stored := predictor.stored_key(entry, spacing, record)):
            self._news.resumed += 1
            self._new_tracings.pop(stored, None)
            return replace(entry, prediction=stored)
        if entry.prediction:
            return entry
        try:
            predictions = predictor.predict(entry, spacing, self._reader, is_a_loop=entry.frames > 1)
        except CimtError as error:
            return replace(entry, why_untraced=in_the_users_words(error, self._recording))
        except Exception as error:  # a method, ours or another package's, may raise anything
            cause = f"{type(error).__name__}: {first_line(error)}"
            return replace(entry, why_untraced=f"{predictor.method.name} failed on it ({cause}); try another method")
        key = predictor.key_for(entry, spacing, predictions)
        self._new_tracings[key] = pack(predictions)
        return replace(entry, prediction=key)

    def _import_labels(self, entry: Entry, spacing: Spacing, decisions: Sequence[Decision]) -> list[Decision]:
        """A decision, if other imported lines are to be in force than before."""
        source, fates = self._batch.labels, self._news.labels
        if not (source or self._batch.drops_labels):
            return []
        in_force = {decision.label for decision in standing(decisions, entry, "label")}
        labelled = None
        if source and fates:
            pixels = partial(self._pixels, entry)
            of_the_model = self._tracings(entry.prediction)
            labelled = read_labels(source, self._recording.id, entry, spacing, of_the_model, pixels, fates)
            if labelled is None and not self._batch.drops_labels:
                fates.kept_earlier += [entry.id] if in_force else []
                return []
        packed = pack(labelled or {})
        key = content_key(entry.key, packed)
        if in_force == {key} - {""}:
            return []
        self._new_tracings[key] = packed
        name = in_the_users_words(source.path.stem, self._recording) if source else ""
        return [decide(entry, decisions, "label", name, label=key)]

    def _tracings(self, key: str) -> Predictions:
        if key in self._new_tracings:
            return unpack(self._new_tracings[key])
        return self._record.tracings(key) if self._record else {}

    def _pixels(self, entry: Entry, frame: int) -> np.ndarray:
        return self._reader.pixels(frame, entry.mirrored_rows)
