"""Moving a rough line onto the leading edge of the far adventitia."""

import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.core.wall import Contour
from cimtnet.imaging.bands import band_mean
from cimtnet.imaging.grid import Axis
from cimtnet.imaging.paths import best_path
from cimtnet.imaging.straighten import smooth, straighten_averaged

COARSE_COLUMN_MM, ROW_MM = 0.5, 0.08
_SEARCHED_MM = np.arange(-1.6, 2.8, ROW_MM)
_SAMPLES_A_COLUMN = 3
# Bands of rows below an edge; negative is above it.
_ADVENTITIA, _JUST_BELOW, _JUST_ABOVE, _INTIMA = (1, 11), (1, 3), (-3, -1), (-9, -3)
_LUMEN_ROWS_UP = 20
_DEEPER_FADES_MM = 5
_MAX_STEP_ROWS, _BEND_COST = 2, 0.05
# Of the contrast between lumen and adventitia, what counts as no echo at all.
_NO_INTIMA = 0.05
_BRIGHTER, _CLEAR_EDGE = 1.1, 0.5
_LINE_SIGMA, _EDGE_SIGMA = 2, 1.5  # in columns


def snap_to_adventitia(scan: Scan, line: Contour) -> Contour:
    """The steepest rise into a thick bright band; the intima's echo is too thin to pass for it."""
    count = max(round(np.ptp(line.x) * scan.spacing.x_mm / COARSE_COLUMN_MM) + 1, 2)
    columns = Axis(line.x[0], np.ptp(line.x) / (count - 1), count)
    curve = smooth(np.interp(columns.centres_px, line.x, line.y), _LINE_SIGMA)
    strip = straighten_averaged(scan.pixels, columns, curve, _SEARCHED_MM / scan.spacing.y_mm, _SAMPLES_A_COLUMN)

    band = band_mean(strip, *_ADVENTITIA)
    rise = (band_mean(strip, *_JUST_BELOW) - band_mean(strip, *_JUST_ABOVE)).clip(0) * band
    rise *= np.exp(-np.maximum(_SEARCHED_MM, 0) / _DEEPER_FADES_MM, dtype=np.float32)[:, None]
    merit = np.sqrt(rise / (rise.max(axis=0).mean() + np.float32(1)))
    _, rows = best_path(merit, _MAX_STEP_ROWS, _BEND_COST, False)
    rows = _past_a_bright_intima(strip, band, merit, rows)
    return Contour(columns.centres_px, smooth(curve + _SEARCHED_MM[rows] / scan.spacing.y_mm, _EDGE_SIGMA))


def _past_a_bright_intima(strip: np.ndarray, band: np.ndarray, merit: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A bright intima can still win. Then only lumen lies above the path, and a brighter band below it."""
    columns = np.arange(len(rows))

    def median_along(image: np.ndarray, path: np.ndarray) -> float:
        return np.sort(image[np.maximum(path, 0), columns])[len(columns) // 2]

    lumen, below = median_along(band, rows - _LUMEN_ROWS_UP), median_along(band, rows)
    if median_along(band_mean(strip, *_INTIMA), rows) - lumen >= _NO_INTIMA * (below - lumen):
        return rows
    is_deeper = np.arange(len(strip))[:, None] > rows + _JUST_BELOW[1]
    _, deeper = best_path(np.where(is_deeper, merit, -1), _MAX_STEP_ROWS, _BEND_COST, False)
    is_better = median_along(band, deeper) > _BRIGHTER * below and merit[deeper, columns].mean() > _CLEAR_EDGE
    return deeper if is_better else rows
