"""A folder's model at work: each frame of a scan is given to it, unless the record holds its answer already."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from cimtnet import __version__
from cimtnet.core.method import Method
from cimtnet.core.prediction import Prediction, predict_frame
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.datasets.panes import Pane
from cimtnet.io.pixels import Frame
from cimtnet.loops.following import LoopFollower
from cimtnet.prediction.models import load
from cimtnet.prediction.view_check import ViewCheck
from cimtnet.results.entry import Entry, digest
from cimtnet.results.packing import Predictions
from cimtnet.results.record import Record
from cimtnet.results.settings import Settings


class Predictor:
    """`loading` are the arguments of `cimtnet.load`. The model is loaded on first use, in whichever process that is."""

    def __init__(self, folder: Path, settings: Settings, loading: dict[str, Any]) -> None:
        self._folder, self._settings, self._loading = folder, settings, loading

    @property
    def uses_torch(self) -> bool:
        return self._loading["device"] != "cpu"

    @cached_property
    def method(self) -> Method:
        return load(**self._loading)

    def predict(self, entry: Entry, spacing: Spacing, frames: Iterable[Frame], *, is_a_loop: bool) -> Predictions:
        pane = Pane(entry.area, mirrored_rows=entry.mirrored_rows)
        method = self.method.for_patient(entry.participant.patient)

        def predict(scan: Scan, previous: Tracing | None = None) -> Prediction:
            prediction = predict_frame(method, scan, entry.region, entry.region_source, previous)
            return self._view_check(prediction, scan, entry.region) if self._view_check else prediction

        if not is_a_loop:
            return {number: predict(pane.scan(frame, spacing)) for number, frame in enumerate(frames, 1)}
        follower = LoopFollower(predict, spacing, retries=method.judges_the_view)
        for frame in frames:
            if frame.fault:
                follower.skip(Prediction(method.name, reason=frame.fault))
            else:
                follower.add(pane.scan(frame, spacing))
        return dict(enumerate(follower.finish(), 1))

    def key_for(self, entry: Entry, spacing: Spacing, predictions: Predictions) -> str:
        key, key_of_a_refusal = self._keys(entry, spacing)
        return key if any(prediction.tracing for prediction in predictions.values()) else key_of_a_refusal

    def stored_key(self, entry: Entry, spacing: Spacing, record: Record) -> str | None:
        return next(filter(record.has_tracings, self._keys(entry, spacing)), None)

    def _keys(self, entry: Entry, spacing: Spacing) -> tuple[str, str]:
        """Lines stay as they are through upgrades, and a scan that was refused gets another try."""
        key = entry.cache_key(spacing, self._settings)
        return key, digest(key, __version__)

    @cached_property
    def _view_check(self) -> ViewCheck | None:
        judge = self._settings.model.view_judge
        return ViewCheck(self._folder / judge) if judge and self._settings.check_view else None
