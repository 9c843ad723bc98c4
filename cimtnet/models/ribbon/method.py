"""Ribbon: judge the view and locate the walls as curves, then trace each on a strip straightened along it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import LOW_CONFIDENCE, MAY_HAVE_PLAQUE, UNCERTAIN
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Region, Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.tracing import Bulb, Tracing
from cimtnet.core.wall import Contour, Wall
from cimtnet.methods.learned import LearnedMethod, Network
from cimtnet.models.ribbon.overview import Overview, Ridge
from cimtnet.models.ribbon.strips import FAR_STRIP, NEAR_STRIP

# From the error that the network expects to one that covers degraded scans; `benchmarks.degraded` measures that.
_ERROR_FACTOR, _ERROR_FLOOR_MM = 0.92, 0.012
_LOCATED, _NEAR_CONFIDENCE = 0.2, 0.5
_GAP_COLUMNS = 4
_FADED_BY = 0.1
# A plaque is often too faint to trace, so the tracing ends at it. Its lines are then guessed, and far apart.
_GUESSED_CONFIDENCE, _SURELY_LOCATED = 0.2, 0.5


@dataclass(frozen=True)
class _StripReading:
    """What the second network says of each column of the far wall's strip. `presence` is the first network's."""

    x: np.ndarray
    column_px: float
    li_px: np.ndarray
    ma_px: np.ndarray
    thickness_mm: np.ndarray
    confidence: np.ndarray
    presence: np.ndarray
    error_mm: np.ndarray | None = None

    @classmethod
    def along(cls, ridge: Ridge, scan: Scan, method: LearnedMethod) -> "_StripReading":
        columns = FAR_STRIP.columns_over(scan, ridge.line.x[0], ridge.line.x[-1])
        x = columns.centres_px
        middle_px, presence = (np.interp(x, ridge.line.x, values) for values in (ridge.line.y, ridge.presence))
        li_mm, ma_mm, confidence, *error_mm = method.run("trace", FAR_STRIP.cut(scan, columns, middle_px))
        li_px, ma_px = (middle_px + depth_mm / scan.spacing.y_mm for depth_mm in (li_mm, ma_mm))
        return cls(x, columns.step_px, li_px, ma_px, ma_mm - li_mm, confidence, presence, *error_mm)


class Ribbon(LearnedMethod):
    """The wall is kept for the longest stretch whose confidence reaches `min_confidence`."""

    name = "ribbon"
    heavy = False
    judges_the_view = True

    def __init__(self, networks: Mapping[str, Network], *, min_confidence: float) -> None:
        super().__init__(networks)
        self.min_confidence = min_confidence

    @property
    def is_reader_free(self) -> bool:
        return "near" in self.networks

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        return self.trace_artery(scan, region).wall

    def trace_artery(self, scan: Scan, region: Region | None = None) -> Tracing:
        overview = Overview.read(self.networks["locate"], scan, whole_artery=self.is_reader_free)
        ridge = overview.far_wall(region)
        bulb = overview.bulb(ridge)
        far = self._trace_far_wall(scan, ridge, _before_the_bulb(scan.window(region)[1], bulb))
        near_ridge = overview.near_wall(far.wall.li)
        near = self._trace_near_wall(scan, near_ridge) if near_ridge else None
        return replace(far, near=near, bulb=bulb, flags=(*overview.flags, *far.flags))

    def follow(self, scan: Scan, region: Region | None, previous: Tracing) -> Tracing:
        """The far wall is where it was, to well within a strip. The near wall is left to be tracked."""
        if not self.is_reader_free:
            return self.trace_artery(scan, region)
        li, ma, bulb = previous.wall.li, previous.wall.ma, previous.bulb
        ridge = Ridge.along(Contour(li.x, (li.y + ma.y) / 2), FAR_STRIP, scan)
        far = self._trace_far_wall(scan, ridge, _before_the_bulb(scan.window(region)[1], bulb))
        of_the_view = [flag for flag in previous.flags if flag != UNCERTAIN and flag not in far.flags]
        return replace(far, bulb=bulb, flags=(*of_the_view, *far.flags))

    def _trace_far_wall(self, scan: Scan, ridge: Ridge, limits: slice) -> Tracing:
        reading = _StripReading.along(ridge, scan, self)
        usable = longest_run(reading.thickness_mm > FAR_STRIP.row_mm)
        columns = self._columns_to_keep(reading, usable, limits)
        if len(columns) * scan.spacing.x_mm < LIMITS.wall.shortest_found_mm:
            raise WallNotFoundError(f"no clear LI and MA lines run for {LIMITS.wall.shortest_found_mm:g} mm or more")
        curves = reading.li_px, reading.ma_px, reading.confidence
        wall = Wall.from_depths(columns, *(np.interp(columns, reading.x[usable], curve[usable]) for curve in curves))
        if reading.error_mm is None:
            is_unsure = np.interp(columns, reading.x, reading.confidence).mean() < LIMITS.model.least_confidence
            return Tracing(wall, flags=(LOW_CONFIDENCE,) if is_unsure else ())
        expected_mm = np.interp(columns, reading.x, reading.error_mm).mean()
        uncertainty_mm = math.hypot(_ERROR_FACTOR * expected_mm, _ERROR_FLOOR_MM)
        flags = {
            UNCERTAIN: uncertainty_mm > LIMITS.model.uncertainty_mm,
            MAY_HAVE_PLAQUE: _rises_beyond_the_tracing(reading, columns, limits),
        }
        return Tracing(wall, uncertainty_mm=uncertainty_mm, flags=tuple(flag for flag in flags if flags[flag]))

    def _columns_to_keep(self, reading: _StripReading, usable: slice, limits: slice) -> np.ndarray:
        """The scan's whole columns under the longest confident stretch of the strip."""
        confidence = reading.confidence[usable]
        is_sure = (confidence >= self.min_confidence) & (reading.presence[usable] > _LOCATED)
        stretch = longest_run(is_sure, bridge=_GAP_COLUMNS)
        if not len(x := reading.x[usable][stretch]):
            return x
        if self.is_reader_free:
            x = x[_without_faded_ends(confidence[stretch])]
        left, right = max(x[0] - reading.column_px / 2, limits.start), min(x[-1] + reading.column_px / 2, limits.stop)
        return np.arange(math.ceil(left), math.ceil(right), dtype=float)

    def _trace_near_wall(self, scan: Scan, ridge: Ridge) -> Contour | None:
        columns = NEAR_STRIP.columns_over(scan, ridge.line.x[0], ridge.line.x[-1])
        x = columns.centres_px
        middle_px = np.interp(x, ridge.line.x, ridge.line.y)
        li_mm, confidence = self.run("near", NEAR_STRIP.cut(scan, columns, middle_px))
        located = np.interp(x, ridge.line.x, ridge.presence) > _LOCATED
        located &= np.abs(x - x.clip(*ridge.line.x[[0, -1]])) < columns.step_px / 2 + 1
        kept = longest_run(located & (confidence > _NEAR_CONFIDENCE), bridge=_GAP_COLUMNS)
        if len(x[kept]) * NEAR_STRIP.column_mm < LIMITS.wall.shortest_found_mm:
            return None
        return Contour(x[kept], (middle_px + li_mm / scan.spacing.y_mm)[kept])


def _without_faded_ends(confidence: np.ndarray) -> slice:
    """Where a clear wall fades out, a change as slight as JPEG's would decide how far the tracing goes on."""
    clear = np.flatnonzero(confidence >= np.median(confidence) - _FADED_BY)
    return slice(clear[0], clear[-1] + 1)


def _before_the_bulb(columns: slice, bulb: Bulb | None) -> slice:
    if not bulb:
        return columns
    if bulb.on_left:
        return slice(max(columns.start, math.ceil(bulb.start_px)), columns.stop)
    return slice(columns.start, min(columns.stop, math.floor(bulb.start_px)))


def _rises_beyond_the_tracing(reading: _StripReading, columns: np.ndarray, limits: slice) -> bool:
    x, thickness_mm = reading.x, reading.thickness_mm
    traced = (x >= columns[0]) & (x <= columns[-1])
    in_view = (x >= limits.start) & (x < limits.stop) & (reading.presence > _SURELY_LOCATED)
    guessed = in_view & ~traced & (reading.confidence > _GUESSED_CONFIDENCE)
    raised = guessed & (thickness_mm > thickness_mm[traced].mean() + LIMITS.model.faint_plaque_rise_mm)
    return bool(raised[longest_run(raised)].sum() * FAR_STRIP.column_mm >= LIMITS.model.faint_plaque_length_mm)
