"""The far-wall finder that stands in for the clicks of the four semi-automatic methods."""

from collections.abc import Iterator

import numpy as np

from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Contour
from cimtnet.imaging.bands import band_mean
from cimtnet.imaging.grid import Grid
from cimtnet.imaging.paths import best_path
from cimtnet.methods.classical.artery import coarse_picture, recognise_artery, too_shallow

_CANDIDATES = 3
_LEAST_STEP = 0.17
_WORTH_A_LOOK = 0.08
_CLEARED_ROWS = np.arange(-10, 11)[:, None]


def find_far_wall(scan: Scan, region: Region | None) -> Contour:
    """The leading edge of the far adventitia."""
    return recognise_artery(scan, _steps_out_of_the_dark(*coarse_picture(scan, scan.window(region))))


def _steps_out_of_the_dark(picture: np.ndarray, grid: Grid) -> Iterator[Contour]:
    """The best few paths that have 3 mm of darkness above them and an echo below."""
    below, just_above, above = (
        band_mean(picture, 0, 3),
        band_mean(picture, -3, -1),
        band_mean(picture, -18, -4),
    )
    merit = (below - 0.75 * above - 0.25 * just_above) / (below + 2 * above + 40) - np.float32(_LEAST_STEP)
    merit[too_shallow(picture)] = -1
    best = 0.0
    for _ in range(_CANDIDATES):
        first, rows = best_path(merit, 2, 0.02, True)
        columns = first + np.arange(len(rows))
        total = float(merit[rows, columns].sum())
        best = max(best, total)
        if len(rows) < 3 or total < _WORTH_A_LOOK * best:
            return
        yield Contour(grid.columns.to_scan(columns), grid.rows.to_scan(rows))
        merit[np.clip(rows + _CLEARED_ROWS, 0, len(merit) - 1), columns] = -1
