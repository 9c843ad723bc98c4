"""The sub-pixel lines, from a strip straightened along each wall's rough course."""

import math
from dataclasses import dataclass

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan
from cimtnet.core.stretches import best_run, longest_run
from cimtnet.core.tracing import Bulb
from cimtnet.core.wall import Contour, Wall
from cimtnet.methods.learned import Network
from cimtnet.models.ribbon.strips import FAR_STRIP, NEAR_STRIP, Course

# From the error that the network expects to one that covers degraded scans; `benchmarks.degraded` measures that.
_ERROR_FACTOR, _ERROR_FLOOR_MM = 0.92, 0.012
_LOCATED, _LIKELY = 0.2, 0.5
_GAP_COLUMNS = 4
_FADED_BY = 0.1
_VAGUE_END = 1.2  # times the error that is tolerated of a whole tracing


@dataclass(frozen=True)
class FarStrip:
    """What the second network says of each column of the far wall's strip. `presence` is the first network's.

    `drawn` is the probability of a burnt-in line on the wall.
    """

    scan: Scan
    x: np.ndarray
    column_px: float
    presence: np.ndarray
    li_px: np.ndarray
    ma_px: np.ndarray
    confidence: np.ndarray
    error_mm: np.ndarray | None = None
    drawn: np.ndarray | None = None

    @classmethod
    def along(cls, course: Course, scan: Scan, network: Network) -> "FarStrip":
        columns = FAR_STRIP.columns_over(scan, course.line.x[0], course.line.x[-1])
        x = columns.centres_px
        middle_px, presence = (np.interp(x, course.line.x, values) for values in (course.line.y, course.presence))
        li_mm, ma_mm, *judged = network(FAR_STRIP.cut(scan, columns, middle_px)[None, None])[0]
        li_px, ma_px = (middle_px + depth_mm / scan.spacing.y_mm for depth_mm in (li_mm, ma_mm))
        return cls(scan, x, columns.step_px, presence, li_px, ma_px, *judged)

    @property
    def thickness_mm(self) -> np.ndarray:
        return (self.ma_px - self.li_px) * self.scan.spacing.y_mm

    @property
    def shows_two_lines(self) -> bool:
        """As an artery's wall does, and a vein's does not."""
        return bool((self.confidence > _LIKELY).sum() * FAR_STRIP.column_mm >= LIMITS.wall.shortest_found_mm)

    def clear_wall(self, allowed: np.ndarray, min_confidence: float, limits: slice, *, trim: bool = True) -> Wall:
        """The longest confident stretch among the `allowed` columns, cut to the scan's columns in `limits`."""
        usable = longest_run(self.thickness_mm > FAR_STRIP.row_mm)
        confidence = self.confidence[usable]
        is_sure = (confidence >= min_confidence) & (self.presence[usable] > _LOCATED) & allowed[usable]
        stretch = longest_run(is_sure, bridge=_GAP_COLUMNS)
        columns = x = self.x[usable][stretch]
        if len(x):
            x = x[_without_faded_ends(confidence[stretch])] if trim else x
            left, right = max(x[0] - self.column_px / 2, limits.start), min(x[-1] + self.column_px / 2, limits.stop)
            columns = np.arange(math.ceil(left), math.ceil(right), dtype=float)
        if len(columns) * self.scan.spacing.x_mm < LIMITS.wall.shortest_found_mm:
            raise WallNotFoundError(f"no clear LI and MA lines run for {LIMITS.wall.shortest_found_mm:g} mm or more")
        curves = self.li_px, self.ma_px, self.confidence
        return Wall.from_depths(columns, *(np.interp(columns, self.x[usable], curve[usable]) for curve in curves))

    def uncertainty_mm(self, columns: np.ndarray) -> float:
        return math.hypot(self._errors_mm(columns).mean(), _ERROR_FLOOR_MM)

    def is_plain(self, wall: Wall) -> np.ndarray:
        """For each of its columns. The uncertainty is that of the CIMT, so it is not taken on a plaque."""
        thickness_mm = (wall.ma.y - wall.li.y) * self.scan.spacing.y_mm
        return thickness_mm < np.median(thickness_mm) + LIMITS.plaque.least_rise_mm

    def certain_part(self, wall: Wall) -> Wall:
        """As a sonographer would, it keeps to where a wall is distinct, if that is long enough for a segment."""
        tolerated_mm = math.sqrt(LIMITS.model.uncertainty_mm**2 - _ERROR_FLOOR_MM**2)
        errors_mm, is_plain = self._errors_mm(wall.li.x), self.is_plain(wall)
        distinct = np.flatnonzero((errors_mm < _VAGUE_END * tolerated_mm) | ~is_plain)
        part = slice(distinct[0], distinct[-1] + 1) if len(distinct) else slice(0, 0)
        margins_mm = (tolerated_mm - errors_mm) * is_plain
        if margins_mm[part].sum() < 0:
            part = best_run(margins_mm)
        is_long_enough = len(wall.li.x[part]) * self.scan.spacing.x_mm >= LIMITS.wall.shortest_certain_mm
        return wall.on(wall.li.x[part]) if is_long_enough else wall

    def _errors_mm(self, columns: np.ndarray) -> np.ndarray:
        assert self.error_mm is not None
        return _ERROR_FACTOR * np.interp(columns, self.x, self.error_mm)

    def has_drawn_lines(self, wall: Wall) -> bool:
        if self.drawn is None:
            return False
        on_the_wall = (self.drawn > LIMITS.model.drawn_line) & (self.x >= wall.li.x[0]) & (self.x <= wall.li.x[-1])
        return bool(on_the_wall.sum() * FAR_STRIP.column_mm >= LIMITS.wall.drawn_length_mm)


def trace_near_wall(course: Course, scan: Scan, network: Network) -> Contour | None:
    columns = NEAR_STRIP.columns_over(scan, course.line.x[0], course.line.x[-1])
    x = columns.centres_px
    middle_px = np.interp(x, course.line.x, course.line.y)
    li_mm, confidence = network(NEAR_STRIP.cut(scan, columns, middle_px)[None, None])[0]
    located = np.interp(x, course.line.x, course.presence) > _LOCATED
    located &= np.abs(x - x.clip(*course.line.x[[0, -1]])) < columns.step_px / 2 + 1
    kept = longest_run(located & (confidence > _LIKELY), bridge=_GAP_COLUMNS)
    if len(x[kept]) * NEAR_STRIP.column_mm < LIMITS.wall.shortest_found_mm:
        return None
    return Contour(x[kept], (middle_px + li_mm / scan.spacing.y_mm)[kept])


def course_of(wall: Wall, scan: Scan) -> Course:
    """Along a far wall that is traced already, with a point a column."""
    return Course.along(Contour(wall.li.x, (wall.li.y + wall.ma.y) / 2), FAR_STRIP, scan)


def before_the_bulb(columns: slice, bulb: Bulb | None) -> slice:
    if not bulb:
        return columns
    if bulb.on_left:
        return slice(max(columns.start, math.ceil(bulb.start_px)), columns.stop)
    return slice(columns.start, min(columns.stop, math.floor(bulb.start_px)))


def _without_faded_ends(confidence: np.ndarray) -> slice:
    """Where a clear wall fades out, a change as slight as JPEG's would decide how far the tracing goes on."""
    clear = np.flatnonzero(confidence >= np.median(confidence) - _FADED_BY)
    return slice(clear[0], clear[-1] + 1)
