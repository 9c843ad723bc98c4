"""Whether a label lies on a far wall, judged by the echoes alone, so that no model's opinion can overrule a person."""

from collections.abc import Sequence

import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan
from cimtnet.core.wall import Wall
from cimtnet.imaging.straighten import straighten

_STEP_MM = 0.1
_ABOVE_LI_MM = np.arange(-2.5, -0.25, _STEP_MM)
_AT_MA_MM = np.arange(-0.1, 0.65, _STEP_MM)
_BELOW_MA_MM = np.arange(0.9, 3.0, _STEP_MM)
_ACROSS_MA_MM = np.arange(-0.5, 0.55, _STEP_MM)
_NOISE_GREY = 8  # keeps a ratio of two blacks near 1


def lies_on_a_wall(scan: Scan, wall: Wall) -> bool:
    """A far wall has dark blood above LI, and a bright adventitia just below MA that runs as MA does."""
    wall, limits = wall.on(wall.columns), LIMITS.label
    x, li, ma = wall.li.x, wall.li.y, wall.ma.y

    def brightest(depth_px: np.ndarray, offsets_mm: np.ndarray) -> float:
        return float(_profile(scan, x, depth_px, offsets_mm).max()) + _NOISE_GREY

    adventitia = brightest(ma, _AT_MA_MM)
    return (
        adventitia >= limits.adventitia_over_blood * brightest(li, _ABOVE_LI_MM)
        and adventitia >= limits.adventitia_over_deeper * brightest(ma, _BELOW_MA_MM)
        and not _fits_better_mirrored(scan, x, li, ma)
    )


def are_mirrored(labelled: Sequence[tuple[Scan, Wall]]) -> bool:
    """Whether one author's labels, taken together, are turned left to right."""
    walls = [(scan, wall.on(wall.columns).ma) for scan, wall in labelled]
    turned = sum(_sharpness(scan, scan.width - 1 - ma.x, ma.y) > _sharpness(scan, ma.x, ma.y) for scan, ma in walls)
    return len(walls) >= LIMITS.label.fewest_together and turned > LIMITS.label.mirrored_share * len(walls)


def _fits_better_mirrored(scan: Scan, x: np.ndarray, li: np.ndarray, ma: np.ndarray) -> bool:
    """Tools disagree about which way the axes run. A mirrored wall may still cross the true one."""
    mirrored_x, mirrored_ma = scan.width - 1 - x, scan.height - 1 - li
    rivals = (_sharpness(scan, *line) for line in ((mirrored_x, ma), (x, mirrored_ma), (mirrored_x, mirrored_ma)))
    return max(rivals) > LIMITS.label.sharper_mirrored * _sharpness(scan, x, ma) + _NOISE_GREY


def _sharpness(scan: Scan, x: np.ndarray, ma: np.ndarray) -> float:
    profile = _profile(scan, x, ma, _ACROSS_MA_MM)
    return float((profile[3:] - profile[:-3]).max())


def _profile(scan: Scan, x: np.ndarray, depth_px: np.ndarray, offsets_mm: np.ndarray) -> np.ndarray:
    """The mean grey value along a line, at each offset below it."""
    return straighten(scan.pixels, x, depth_px, offsets_mm / scan.spacing.y_mm).mean(axis=1)
