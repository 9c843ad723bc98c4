"""How much a line looks like an artery's far wall: it has a lumen above it, a near wall above that, and an intima."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.wall import Contour
from cimtnet.imaging.straighten import straighten
from cimtnet.methods.classical.adventitia import COARSE_COLUMN_MM, ROW_MM

# Depths below the adventitia's leading edge, in mm; negative is above it.
_DEPTHS_MM = np.arange(-12, 0.8, ROW_MM)
_ADVENTITIA = (0.1, 0.7)
_LUMEN, _WHOLE_LUMEN, _LUMEN_BY_THE_WALL = (-4.2, -1.5), (-4.2, -1.0), (-2.6, -1.4)
_NEAR_WALL = (-12, -3.8)
_ANY_INTIMA, _THIN_INTIMA = (-2.6, -0.1), (-0.6, -0.35)

_DARK_GREY = 25  # keeps the contrast of two nearly black values low
_LEAST_CONTRAST, _FADED_SHARE, _GAP_COLUMNS = 0.2, 0.2, 4
_CONTRAST_POWER = 1.5
# As shares of the step from lumen to adventitia, the echoes that count in full.
_FULL_NEAR_WALL, _FULL_INTIMA = 0.25, 0.1
# What is left of the merit without them.
_NO_NEAR_WALL, _NO_INTIMA = 0.1, 0.25
_SHELF_WEIGHT = 0.6


@dataclass(frozen=True)
class Candidate:
    edge: Contour
    merit: float


def judge(scan: Scan, edge: Contour) -> Candidate | None:
    """The longest stretch of `edge` that has a lumen above it. Its merit grows with its length and contrast."""
    strip = cv2.blur(straighten(scan.pixels, edge.x, edge.y, _DEPTHS_MM / scan.spacing.y_mm), (3, 1))
    adventitia, lumen = _band(strip, _ADVENTITIA).mean(axis=0), _band(strip, _LUMEN).mean(axis=0)
    step = (adventitia - lumen).clip(0)
    contrast = step / (adventitia + lumen + _DARK_GREY)
    usual_step = np.sort(step)[len(step) * 4 // 5]
    lit = longest_run((contrast > _LEAST_CONTRAST) & (step > _FADED_SHARE * usual_step), bridge=_GAP_COLUMNS)
    if (lit.stop - lit.start) * COARSE_COLUMN_MM < LIMITS.wall.shortest_found_mm:
        return None
    profile, mean_step = strip[:, lit].mean(axis=1), step[lit].mean()
    length_mm = (contrast[lit] ** _CONTRAST_POWER).sum() * COARSE_COLUMN_MM
    merit = length_mm * _near_wall_weight(profile, lumen[lit].mean(), mean_step) * _intima_weight(profile, mean_step)
    return Candidate(Contour(edge.x[lit], edge.y[lit]), float(merit))


def _band(values: np.ndarray, depths_mm: tuple[float, float]) -> np.ndarray:
    return values[slice(*np.searchsorted(_DEPTHS_MM, depths_mm))]


def _near_wall_weight(profile: np.ndarray, lumen: float, step: float) -> float:
    echo = _band(profile, _NEAR_WALL).max() - lumen
    return np.clip(echo / (_FULL_NEAR_WALL * step), _NO_NEAR_WALL, 1)


def _intima_weight(profile: np.ndarray, step: float) -> float:
    """An intima shows as a dip before the adventitia or, where the wall is thin, as a shelf."""
    inner = _band(profile, _ANY_INTIMA)
    dip = (np.maximum.accumulate(inner) - inner).max()
    darkest = max(_band(profile, _WHOLE_LUMEN).min(), _band(profile, _LUMEN_BY_THE_WALL).min())
    shelf = _band(profile, _THIN_INTIMA).mean() - darkest
    strength = np.clip(max(dip, _SHELF_WEIGHT * shelf) / step / _FULL_INTIMA, 0, 1)
    return _NO_INTIMA + (1 - _NO_INTIMA) * strength
