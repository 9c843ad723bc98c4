"""Running the folder's model again for a reader: in another vessel, or at a scale that the reader measured."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from cimtnet.calibration.ruler import Ruler, find_ruler
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.editor.corrections import Point
from cimtnet.prediction.folder_model import own_model
from cimtnet.prediction.models import load
from cimtnet.prediction.predictor import Predictor
from cimtnet.results.entry import Entry
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.packing import Packed, pack
from cimtnet.results.scan_files import ScanFiles

_WIDEST_LUMEN_MM = 10
_CLOSEST_TICKS_PX = 10


class Remeasurer:
    def __init__(self, results: ResultsFolder) -> None:
        self._results = results

    @cached_property
    def _predictor(self) -> Predictor | None:
        folder, settings = self._results.folder, self._results.settings
        choice = own_model(folder, settings.model)
        return Predictor(folder, settings, choice | {"device": "cpu"}) if choice else None

    @cached_property
    def _method(self) -> Method:
        """The folder's own, or the shipped one where it has none."""
        return self._predictor.method if self._predictor else load(device="cpu")

    def trace_vessel(self, scan: Scan, inside: Point) -> Tracing:
        """The far wall below a point in the lumen."""
        top = round(inside[1])
        region = Region(0, scan.width - 1, top, top + round(_WIDEST_LUMEN_MM / scan.spacing.y_mm))
        try:
            return self._method.trace_picture(scan, region)
        except CimtError as error:
            raise InputError(
                f"the model finds no wall there ({str(error).partition(';')[0]}); trace it by hand"
            ) from error

    def at_scale(self, entry: Entry, spacing: Spacing | None, scans: ScanFiles, new: dict[str, list[Packed]]) -> Entry:
        """With the model's tracings at that scale, or without one at its own. Any that the record lacks go into `new`.

        Where the folder has no model, the lines stay as they are.
        """
        spacing = spacing or (entry.calibration.spacing if entry.calibration else None)
        if not (self._predictor and spacing) or entry.fault:
            return entry
        if not (key := self._predictor.stored_key(entry, spacing, self._results.record)):
            scans.require_unchanged(entry)
            predictions = self._predictor.predict(entry, spacing, scans.reader(entry), is_a_loop=entry.frames > 1)
            key = self._predictor.key_for(entry, spacing, predictions)
            new[key] = pack(predictions)
        return replace(entry, prediction=key)


def scale_between(ticks: tuple[Point, Point], apart_mm: float, aspect: float) -> Spacing:
    """For pixels that are `aspect` times as wide as deep."""
    (left, top), (right, bottom) = ticks
    if (apart_px := math.hypot((right - left) * aspect, bottom - top)) < _CLOSEST_TICKS_PX:
        raise InputError("the two clicks are too close; click two ticks that lie far apart")
    return Spacing(apart_mm / apart_px * aspect, apart_mm / apart_px)


def is_alike(pixels: np.ndarray, ruler: Ruler | None, other: np.ndarray) -> bool:
    """Of the same size, and with the same ruler or, like it, none."""
    if other.shape != pixels.shape:
        return False
    return ruler.shows_in(other) if ruler else find_ruler(other) is None
