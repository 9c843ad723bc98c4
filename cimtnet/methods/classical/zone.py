"""The strip around the far wall in which a classical method works, and the way back to the scan."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.grid import Axis
from cimtnet.imaging.straighten import straighten, straighten_averaged
from cimtnet.imaging.visibility import visible_stretch

ROW_MM, COLUMN_MM = 0.04, 0.2
_THICKEST_MM = 3.0


@dataclass(frozen=True)
class Zone:
    """`image` is straightened along the adventitia, whose leading edge is at row `edge`.

    Its values run from about 0 in the lumen to about 1 in the adventitia.
    """

    scan: Scan
    image: np.ndarray
    edge: int
    columns: Axis
    curve_px: np.ndarray

    @classmethod
    def cut(
        cls, scan: Scan, adventitia: Contour, above_mm: float, below_mm: float, gamma: float, ceiling: float
    ) -> "Zone":
        """A `gamma` below 1 lifts a faint intima, and a `ceiling` below 1 saturates the adventitia.

        Both let LI's edge compete with MA's, and move MA's from the echo's flank to its foot.
        """
        step_px = COLUMN_MM / scan.spacing.x_mm
        columns = Axis(adventitia.x[0], step_px, int(np.ptp(adventitia.x) / step_px) + 1)
        curve = np.interp(columns.centres_px, adventitia.x, adventitia.y)
        edge = rows(above_mm)
        offsets_mm = np.arange(-edge, rows(below_mm) + 1) * ROW_MM
        strip = straighten_averaged(scan.pixels, columns, curve, offsets_mm / scan.spacing.y_mm, 3)
        profile = strip.mean(axis=1)
        dark, bright = profile[:edge].min(), profile[edge:].max()
        floor = np.float32(0.02)
        level = ((strip - dark) / max(ceiling * (bright - dark), np.float32(1))).clip(0)
        lifted = cv2.pow(level / (1 + level**4) ** 0.25 + floor, gamma)
        return cls(scan, (lifted - floor**gamma) / (1 - floor**gamma), edge, columns, curve)

    def blurred(self, depth_mm: float, along_mm: float) -> np.ndarray:
        return cv2.GaussianBlur(self.image, (0, 0), sigmaX=along_mm / COLUMN_MM, sigmaY=depth_mm / ROW_MM)

    def rise(self, depth_mm: float, along_mm: float) -> np.ndarray:
        """The Gaussian derivative in depth, scaled so that a sharp step from 0 to 1 gives about 1."""
        return np.gradient(self.blurred(depth_mm, along_mm), axis=0) * np.float32(2.5 * depth_mm / ROW_MM)

    def wall(self, li_rows: np.ndarray, ma_rows: np.ndarray) -> Wall:
        """The visible stretch of the wall that lies at those rows in each column."""
        if np.median(ma_rows - li_rows) * ROW_MM < LIMITS.wall.thinnest_mean_mm:
            raise WallNotFoundError("LI and MA cannot be told apart")
        centres = self.columns.centres_px
        x = np.arange(np.ceil(centres[0]), np.floor(centres[-1]) + 1)
        li, ma = (
            np.interp(x, centres, self.curve_px + (depths - self.edge) * ROW_MM / self.scan.spacing.y_mm)
            for depths in (np.minimum(li_rows, ma_rows - 1), ma_rows)
        )
        wall = visible_stretch(self.scan, Wall.from_depths(x, li, ma))
        if _misses_the_intima(self.scan, wall):
            raise WallNotFoundError(
                "a stronger echo runs above the traced LI; the wall may be too thick for this method"
            )
        return wall


def _misses_the_intima(scan: Scan, wall: Wall) -> bool:
    """Whether, on average along the wall, something between it and the lumen outshines its first echo."""
    thickness_mm = float(np.median(wall.ma.y - wall.li.y)) * scan.spacing.y_mm
    offsets_mm = np.arange(min(thickness_mm - _THICKEST_MM, -0.4), 0.25, 2 * ROW_MM)
    profile = straighten(scan.pixels, wall.li.x[::4], wall.li.y[::4], offsets_mm / scan.spacing.y_mm).mean(axis=1)
    return bool(profile[offsets_mm < -0.25].max() > profile[offsets_mm > 0].max())


def rows(mm: float) -> int:
    return round(mm / ROW_MM)
