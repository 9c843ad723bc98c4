"""Who is compared, and on which images. An observer is a method or a person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.core.errors import InputError, NoContourError
from cimtnet.core.participant import label_key
from cimtnet.core.prediction import Prediction
from cimtnet.core.scan import Scan
from cimtnet.core.wall import Wall
from cimtnet.datasets.recording import Recording
from cimtnet.io.columns import column_key
from cimtnet.labels.source import LabelFiles, TracingSource
from cimtnet.results.layout import MEASUREMENTS, is_results_folder
from cimtnet.results.predictions import read_predictions

METHOD, ANALYST, GROUND_TRUTH = "method", "analyst", "truth"
_PREFIXES = {"Computerized": METHOD, "GT-": GROUND_TRUTH}
_CHOICES_SHOWN = 20


@dataclass(frozen=True)
class Observer:
    """A "method" answers for every image; an "analyst" or the "truth" only for those it traced.

    Its tracings are a results folder's `predictions` by id, or in `source`, or else in the data set under its name.
    """

    name: str
    kind: str
    predictions: Mapping[str, Prediction] = field(default_factory=dict)
    pixels: Mapping[str, str] = field(default_factory=dict)  # the hash of the image that each prediction is of
    source: TracingSource | None = None

    @property
    def answered(self) -> set[str]:
        """The ids in its results folder, but for those that wait for a fold to be trained."""
        return {name for name, prediction in self.predictions.items() if not prediction.awaits_a_fold}

    def applies_to(self, recording: Recording) -> bool:
        return bool(self.predictions or self._source_for(recording))

    def wall(self, recording: Recording, scan: Scan) -> Wall | None:
        if prediction := self.predictions.get(recording.id):
            return prediction.tracing.wall if prediction.tracing else None
        if self.predictions or not (source := self._source_for(recording)):
            return None
        try:
            return source.wall(recording.name, scan.pixels.shape, scan.spacing)
        except NoContourError:
            if self.kind == METHOD:  # how a method fails on one image
                return None
            raise

    def _source_for(self, recording: Recording) -> TracingSource | None:
        return self.source or (recording.data_set.sources.get(self.name) if recording.data_set else None)


def gather_observers(recordings: Sequence[Recording], results: Sequence[Path], reference: str | None) -> list[Observer]:
    """`results` are results folders, or other programs' masks, contours or annotation files."""
    data_sets = {recording.data_set for recording in recordings if recording.data_set}
    sources = sorted({name for data_set in data_sets for name in data_set.sources})
    if reference and reference not in sources:
        raise InputError(f"there are no tracings named {reference!r}; choose from {', '.join(sources)}")
    for data_set in data_sets if not reference else ():
        data_set.reference(None)
    paths = list(dict.fromkeys(path.resolve() for path in results))
    observers = [_from_path(path, _shortest_name(path, paths, sources), recordings) for path in paths]
    return observers + [Observer(name, _kind_of(name)) for name in sources]


def _kind_of(source: str) -> str:
    return next((kind for prefix, kind in _PREFIXES.items() if source.startswith(prefix)), ANALYST)


def _shortest_name(path: Path, paths: Sequence[Path], taken: Sequence[str]) -> str:
    depth = 2 if path.name in taken else 1
    while sum(other.parts[-depth:] == path.parts[-depth:] for other in paths) > 1:
        depth += 1
    return "/".join(path.parts[-depth:])


def _from_path(path: Path, name: str, recordings: Sequence[Recording]) -> Observer:
    if not (is_results_folder(path) or (path / MEASUREMENTS).exists()):
        data_sets = dict.fromkeys(recording.data_set for recording in recordings if recording.data_set)
        names = [*(name for data_set in data_sets for name in data_set.names), *(each.name for each in recordings)]
        source = LabelFiles([path], {name: [name] for name in names}, next(iter(data_sets)).wall_class)
        if not any(source.has(recording.name) for recording in recordings):
            raise InputError(f"{path}: no results, masks or contours of these images; name each as its image")
        return Observer(name, METHOD, source=source)
    ids = {recording.id for recording in recordings}
    found = [(entry, prediction) for entry, prediction in read_predictions(path) if entry.id in ids]
    if not found:
        raise InputError(f"{path}: none of its ids is in the data set; predict with input= the same data.root")
    predictions = {entry.id: prediction for entry, prediction in found}
    return Observer(name, METHOD, predictions, {entry.id: entry.pixels for entry, _ in found})


def filter_recordings(recordings: Sequence[Recording], where: Mapping[str, Sequence[str]]) -> list[Recording]:
    """Those whose column has one of the values, for each column. Letter case does not matter."""
    kept = list(recordings)
    for column, values in where.items():
        key = require_column(recordings, column)
        wanted = {label_key(value) for value in values}
        kept = [recording for recording in kept if label_key(recording.attributes.get(key, "")) in wanted]
        if not kept:
            present = {recording.attributes[key] for recording in recordings if key in recording.attributes}
            choices = sorted(present)[:_CHOICES_SHOWN]
            raise InputError(f"no image is left with {column} in {list(values)}; its values are {', '.join(choices)}")
    return kept


def require_column(recordings: Sequence[Recording], column: str, computed: Sequence[str] = ()) -> str:
    columns = sorted({name for recording in recordings for name in recording.attributes}.union(computed))
    key = column_key(column)
    if key not in columns:
        raise InputError(f"the data set has no column {column!r}; choose from {', '.join(columns)}")
    return key
