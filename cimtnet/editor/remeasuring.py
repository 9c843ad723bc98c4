"""Running the folder's model again for a reader: in another vessel, or at a scale that the reader measured."""

import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cimtnet.core.calibration import as_spacing
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.datasets.loader import recording_of
from cimtnet.datasets.table_rows import TableRow
from cimtnet.editor.corrections import Point
from cimtnet.imaging.ruler import Ruler, find_ruler
from cimtnet.io.output_folder import digest_of
from cimtnet.prediction.earlier import Earlier
from cimtnet.prediction.job import Job
from cimtnet.prediction.measure_file import measure_file
from cimtnet.prediction.models import load
from cimtnet.prediction.view_check import ViewCheck
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.frame_files import Extras
from cimtnet.results.layout import read_header
from cimtnet.results.rebuilding import protocol_of
from cimtnet.results.record import Entry

_WIDEST_LUMEN_MM = 10
_CLOSEST_TICKS_PX = 10


class Remeasurer:
    def __init__(self, results: ResultsFolder) -> None:
        self._results, self._header = results, read_header(results.folder)

    @cached_property
    def method(self) -> Method:
        """The folder's own, or the shipped one where it does not name one."""
        loading: dict[str, Any] = dict(self._header.get("loading") or {"model": "default"})
        if loading["model"].startswith("./"):
            loading["model"] = self._results.folder.resolve() / loading["model"]
        return load(**loading, device="cpu")

    def trace_vessel(self, scan: Scan, inside: Point) -> Tracing:
        """The far wall below a point in the lumen."""
        top = round(inside[1])
        region = Region(0, scan.width - 1, top, top + round(_WIDEST_LUMEN_MM / scan.spacing.y_mm))
        try:
            return self.method.trace_picture(scan, region)
        except CimtError as error:
            raise InputError(
                f"the model finds no wall there ({str(error).partition(';')[0]}); trace it by hand"
            ) from error

    def rescale(self, entry: Entry, path: Path, mm_per_px: float | None, reader: str) -> None:
        """The scale is stored with the file's hash, so a later `cimtnet predict` keeps it."""
        results, header, method = self._results, self._header, self.method
        recording = recording_of(path)
        recording.id, recording.typed, recording.option = entry.id, path.name, as_spacing(header.get("mm_per_px"))
        listed = Spacing(*entry.listed_mm_per_px) if entry.listed_mm_per_px else None
        region = Region(*entry.region) if entry.region else None
        recording.row = TableRow(listed, entry.overrides_scale, region, entry.columns)
        results.record.add_scale(entry.id, digest_of(path) or "", mm_per_px, reader)
        checks_the_view = header.get("check_view", True) and not method.judges_the_view
        folder, extras = results.folder.resolve(), Extras(**header.get("extras", {}))
        job = Job(
            out=folder,
            model=method.fingerprint,
            protocol=protocol_of(folder),
            extras=extras,
            ruler_mm=header.get("ruler_mm"),
            checks_the_view=checks_the_view,
        )
        known = Earlier(results, None, same_batch=False).known(recording)
        view_check = ViewCheck() if checks_the_view else None
        results.store([measure_file(method, view_check, job, entry.position, recording, known)])


def scale_between(ticks: tuple[Point, Point], apart_mm: float, aspect: float) -> float:
    """In depth, for pixels that are `aspect` times as wide as deep."""
    (left, top), (right, bottom) = ticks
    if (apart_px := math.hypot((right - left) * aspect, bottom - top)) < _CLOSEST_TICKS_PX:
        raise InputError("the two clicks are too close; click two ticks that lie far apart")
    return Spacing(apart_mm / apart_px * aspect, apart_mm / apart_px).y_mm


def is_alike(pixels: np.ndarray, ruler: Ruler | None, other: np.ndarray) -> bool:
    """Of the same size, and with the same ruler or, like it, none."""
    if other.shape != pixels.shape:
        return False
    return ruler.shows_in(other) if ruler else find_ruler(other) is None
