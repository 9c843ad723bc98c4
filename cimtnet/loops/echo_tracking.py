"""Following the two walls' echoes up and down through a loop, to a few µm, by matching them from frame to frame."""

from typing import NamedTuple

import cv2
import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Contour
from cimtnet.imaging.grid import Axis
from cimtnet.imaging.peaks import peak_offset
from cimtnet.imaging.straighten import straighten_averaged

_COLUMN_MM, _SAMPLES_A_COLUMN = 1.0, 4
_INTO_LUMEN_MM, _INTO_ADVENTITIA_MM, _SEARCHED_MM = 0.4, 0.3, 1.0
_LEAST_MATCH, _RENEWAL = 0.55, 0.15


class Shifts(NamedTuple):
    """How much deeper each wall lies than in the frame `anchor`, in px."""

    anchor: int
    near_px: float
    far_px: float


class _Echoes:
    """The band from `above_mm` over a line to `below_mm` under it. Its memory slowly takes on the new speckle."""

    def __init__(self, scan: Scan, line: Contour, above_mm: float, below_mm: float) -> None:
        step_px, y_mm = _COLUMN_MM / scan.spacing.x_mm, scan.spacing.y_mm
        self._columns = Axis(line.x[0], step_px, max(int(np.ptp(line.x) / step_px), 1) + 1)
        self._curve = np.interp(self._columns.centres_px, line.x, line.y)
        self._reach = round(_SEARCHED_MM / y_mm)
        self._offsets_px = np.arange(-round(above_mm / y_mm) - self._reach, round(below_mm / y_mm) + self._reach + 1)
        self._shift_px = 0.0
        # With a row to spare at the top and at the bottom.
        self._memory = self._strip(scan, 0)[self._reach - 1 : 1 - self._reach]

    def _strip(self, scan: Scan, shift_px: float) -> np.ndarray:
        curve = self._curve + shift_px
        return cv2.sqrt(straighten_averaged(scan.pixels, self._columns, curve, self._offsets_px, _SAMPLES_A_COLUMN))

    def shift_px(self, scan: Scan) -> float | None:
        strip = self._strip(scan, whole_px := round(self._shift_px))
        template = self._memory[1:-1]
        match = cv2.matchTemplate(strip, template, cv2.TM_CCOEFF_NORMED)
        best = int(match.argmax())
        if match[best, 0] < _LEAST_MATCH or not 0 < best < len(match) - 1:
            return None
        # Even against itself the template's peak is lopsided, which would add up to a drift as the memory renews.
        with_itself = cv2.matchTemplate(self._memory, template, cv2.TM_CCOEFF_NORMED)
        row = _summit_row(match, best) - (_summit_row(with_itself, 1) - 1)
        self._shift_px = whole_px + row - self._reach
        height, width = self._memory.shape
        seen = cv2.getRectSubPix(strip, (width, height), ((width - 1) / 2, row - 1 + (height - 1) / 2))
        self._memory += _RENEWAL * (seen - self._memory)
        return self._shift_px


def _summit_row(match: np.ndarray, row: int) -> float:
    return row + float(peak_offset(*match[row - 1 : row + 2, 0]))


class WallTracker:
    """Starts at a frame with both walls traced, and starts again at the next such frame when it loses them."""

    def __init__(self) -> None:
        self._walls: tuple[_Echoes, _Echoes] | None = None
        self._anchor = 0

    def track(self, number: int, scan: Scan, tracing: Tracing | None) -> Shifts | None:
        if self._walls:
            near_px, far_px = (wall.shift_px(scan) for wall in self._walls)
            if near_px is not None and far_px is not None:
                return Shifts(self._anchor, near_px, far_px)
        if not (tracing and tracing.near):
            self._walls = None
            return None
        li, ma = tracing.wall.li, tracing.wall.ma
        outward_mm = float(np.median(ma.y - li.y)) * scan.spacing.y_mm + _INTO_ADVENTITIA_MM
        near, far = (
            _Echoes(scan, tracing.near, outward_mm, _INTO_LUMEN_MM),
            _Echoes(scan, li, _INTO_LUMEN_MM, outward_mm),
        )
        self._walls, self._anchor = (near, far), number
        return Shifts(number, 0.0, 0.0)
