"""Telling the artery's far wall from other bright lines, the jugular vein's above all."""

from collections.abc import Iterable

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan
from cimtnet.core.wall import Contour
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.methods.classical.adventitia import COARSE_COLUMN_MM, snap_to_adventitia
from cimtnet.methods.classical.merit import Candidate, judge

COARSE_ROW_MM = 0.2
_MOST_LINES = 6
_LUMEN_ROWS = 15
_MIN_MERIT = 0.5
_ARTERY_BELOW_VEIN_MM = (4.5, 14)  # between their far walls
_CREDIBLE_SHARE = 0.3  # of the upper vessel's merit, that the lower one needs
_VEIN_DISCOUNT = 0.55


def coarse_picture(scan: Scan, window: tuple[slice, slice]) -> tuple[np.ndarray, Grid]:
    """The window on the grid where arteries are looked for."""
    rows, columns = window
    height = round((rows.stop - rows.start) * scan.spacing.y_mm / COARSE_ROW_MM)
    width = round((columns.stop - columns.start) * scan.spacing.x_mm / COARSE_COLUMN_MM)
    if height * COARSE_ROW_MM < 2 or width * COARSE_COLUMN_MM < LIMITS.wall.shortest_found_mm:
        raise WallNotFoundError(f"the area to search is under {LIMITS.wall.shortest_found_mm:g} mm wide or 2 mm deep")
    grid = Grid(Axis.over(rows, height), Axis.over(columns, width))
    return grid.sample(scan.pixels), grid


def too_shallow(picture: np.ndarray) -> slice:
    """The top rows of a coarse picture, where a line has no room for a lumen above it."""
    return slice(0, min(_LUMEN_ROWS, len(picture) // 4))


def strongest_lines(lines: np.ndarray, strength: np.ndarray, grid: Grid) -> list[Contour]:
    """The lines of `link_points` with the most strength, in scan pixels."""
    totals = np.bincount(lines.ravel(), strength.ravel())[1:]
    points = (np.nonzero(1 + index == lines.T) for index in np.argsort(-totals)[:_MOST_LINES])
    return [Contour(grid.columns.to_scan(x), grid.rows.to_scan(y)) for x, y in points if len(x) > 2]


def recognise_artery(scan: Scan, lines: Iterable[Contour]) -> Contour:
    """Among lines near bright interfaces, the leading edge of the artery's far adventitia."""
    candidates = [found for line in lines if (found := judge(scan, snap_to_adventitia(scan, line)))]
    best = max(candidates, key=lambda c: c.merit * _unless_vein(scan, c, candidates), default=None)
    if best is None or best.merit < _MIN_MERIT:
        raise WallNotFoundError("no dark lumen between two bright walls was found")
    return best.edge


def _unless_vein(scan: Scan, candidate: Candidate, others: list[Candidate]) -> float:
    """A vessel with another just under it is more likely the jugular vein."""
    nearest_mm, farthest_mm = _ARTERY_BELOW_VEIN_MM
    for other in others:
        gap_px = np.median(np.interp(candidate.edge.x, other.edge.x, other.edge.y) - candidate.edge.y)
        if nearest_mm < gap_px * scan.spacing.y_mm < farthest_mm and other.merit > _CREDIBLE_SHARE * candidate.merit:
            return _VEIN_DISCOUNT
    return 1.0
