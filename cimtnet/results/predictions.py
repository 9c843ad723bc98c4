"""A results folder as one method's predictions of still images: what training writes, and the report reads."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cimtnet.core.prediction import Prediction
from cimtnet.results.entry import Entry, path_from
from cimtnet.results.folder import ResultsFolder, read_record
from cimtnet.results.lines_in_force import lines_in_force
from cimtnet.results.packing import content_key, pack
from cimtnet.results.settings import Model, Settings


def read_predictions(folder: Path) -> list[tuple[Entry, Prediction]]:
    """Each has the model's or an imported tracing. What reviewers did is left out."""
    found = []
    with read_record(folder) as record:
        model = record.read(Settings).model
        for entry in (entry for entry in record.entries() if entry.frames == 1):
            labels = [decision for decision in record.decisions(entry) if decision.subject == "label"]
            prediction = lines_in_force(entry, labels, record.tracings, model).uncorrected(1)
            found.append((entry, prediction or Prediction(model.method, reason=entry.fault or entry.why_untraced)))
    return found


def write_predictions(folder: Path, method: str, predictions: Iterable[tuple[Entry, str | Path, Prediction]]) -> None:
    """Each comes with its scan's entry and file."""
    with ResultsFolder.open(folder, for_a_batch=True) as results:
        results.begin_batch(Settings(Model(method, method, source=""), overlays=False))
        record, ids = results.record, set()
        for position, (entry, file, prediction) in enumerate(predictions):
            packed = pack({1: prediction})
            key = content_key(entry.key, packed)
            record.add_tracings(key, entry.key, packed)
            record.put(replace(entry, path=path_from(folder.resolve(), file), prediction=key), position)
            ids.add(entry.id)
        results.keep_only(ids)
        results.rebuild()
