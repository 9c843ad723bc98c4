"""Morphology and SNR classes from a reference tracing, for data sets whose table has none."""

import numpy as np
import pandas as pd

from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.wall import Wall
from cimtnet.datasets.case_tables import SNR_CLASSES

_CURVED_RADIUS_MM = 150
_CURVED_SAG_MM = 0.25
_INCLINED_DEG = 3.5
_NOISE_SHIFT = 1.5


def morphology(wall: Wall, spacing: Spacing) -> str:
    """From a parabola through the wall's middle. The paper sorts by eye; the limits are ours."""
    x, depth = wall.li.x * spacing.x_mm, (wall.li.y + wall.ma.y) / 2 * spacing.y_mm
    bend, slope, _ = np.polyfit(x - x.mean(), depth, 2)
    if 2 * abs(bend) > 1 / _CURVED_RADIUS_MM and abs(bend) * (np.ptp(x) / 2) ** 2 > _CURVED_SAG_MM:
        return "curved up" if bend < 0 else "curved down"
    if abs(slope) > np.tan(np.radians(_INCLINED_DEG)):
        return "inclined up" if slope < 0 else "inclined down"
    return "straight"


def wall_to_lumen_db(scan: Scan, wall: Wall) -> float:
    """The wall's power over that of the same shape 1.5 thicknesses up, in the lumen (CUBS section 2.4.3).

    It sorts images as the paper's SNR does, but on another scale: it stays finite over a black lumen.
    """
    columns = scan.pixels[:, wall.li.x.astype(int).clip(0, scan.width - 1)]
    rows = np.arange(scan.height)[:, None]

    def power(shift_px: float) -> float:
        inside = columns[(rows >= wall.li.y - shift_px) & (rows <= wall.ma.y - shift_px)].astype(float)
        # A black lumen still has the noise of rounding to whole grey levels.
        return max(float(np.square(inside).sum()) / max(len(inside), 1), 1 / 12)

    return float(10 * np.log10(power(0) / power(_NOISE_SHIFT * float(np.mean(wall.ma.y - wall.li.y)))))


def snr_classes(snr: pd.Series, simulated: pd.Series) -> pd.Series:
    """Split at one standard deviation from the mean. Simulated images get no class beside real ones."""
    classed = snr if simulated.all() else snr[~simulated]
    low, average, high = SNR_CLASSES
    mean, deviation = classed.mean(), classed.std()
    names = np.select([classed <= mean - deviation, classed >= mean + deviation], [low, high], average)
    return pd.Series(names, classed.index).reindex(snr.index, fill_value="none")
