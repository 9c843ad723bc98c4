"""Telling the artery's far wall from other bright lines, the jugular vein's above all."""

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.scan import Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.wall import Contour
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.paths import best_path
from cimtnet.imaging.straighten import smooth, straighten, straighten_averaged
from cimtnet.imaging.visibility import MIN_STRETCH_MM

COARSE_ROW_MM, COARSE_COLUMN_MM = 0.2, 0.5
_ROW_MM = 0.08
_SNAP_MM = np.arange(-1.6, 2.8, _ROW_MM)
_PROFILE_MM = np.arange(-12, 0.8, _ROW_MM)
_MIN_MERIT = 0.5
_MOST_LINES = 6


@dataclass(frozen=True)
class _Candidate:
    edge: Contour
    merit: float


def coarse_picture(scan: Scan, window: tuple[slice, slice]) -> tuple[np.ndarray, Grid]:
    """The window on the grid where arteries are looked for."""
    rows, columns = window
    height = round((rows.stop - rows.start) * scan.spacing.y_mm / COARSE_ROW_MM)
    width = round((columns.stop - columns.start) * scan.spacing.x_mm / COARSE_COLUMN_MM)
    if height * COARSE_ROW_MM < 2 or width * COARSE_COLUMN_MM < MIN_STRETCH_MM:
        raise WallNotFoundError(f"the area to search is under {MIN_STRETCH_MM:g} mm wide or 2 mm deep")
    grid = Grid(Axis.over(rows, height), Axis.over(columns, width))
    return grid.sample(scan.pixels), grid


def too_shallow(picture: np.ndarray) -> slice:
    """The top rows of a coarse picture, where a line has no room for a lumen above it."""
    return slice(0, min(15, len(picture) // 4))


def band_mean(image: np.ndarray, first: int, last: int) -> np.ndarray:
    """At each pixel, the mean of the rows from `first` to `last` below it; negative is above."""
    reach = max(abs(first), abs(last))
    kernel = np.zeros((2 * reach + 1, 1), np.float32)
    kernel[reach + first : reach + last + 1] = 1 / (last - first + 1)
    return cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_REPLICATE)


def strongest_lines(lines: np.ndarray, strength: np.ndarray, grid: Grid) -> list[Contour]:
    """The lines of `link_points` with the most strength, in scan pixels."""
    totals = np.bincount(lines.ravel(), strength.ravel())[1:]
    points = (np.nonzero(1 + index == lines.T) for index in np.argsort(-totals)[:_MOST_LINES])
    return [Contour(grid.columns.to_scan(x), grid.rows.to_scan(y)) for x, y in points if len(x) > 2]


def recognise_artery(scan: Scan, lines: Iterable[Contour]) -> Contour:
    """Among lines near bright interfaces, the leading edge of the artery's far adventitia."""
    candidates = [found for line in lines if (found := _judge(scan, _snap_to_adventitia(scan, line)))]
    best = max(candidates, key=lambda c: c.merit * _unless_vein(scan, c, candidates), default=None)
    if best is None or best.merit < _MIN_MERIT:
        raise WallNotFoundError("no dark lumen between two bright walls was found")
    return best.edge


def _snap_to_adventitia(scan: Scan, line: Contour) -> Contour:
    """The steepest rise into a thick bright band; the intima's echo is too thin to pass for it."""
    count = max(round(np.ptp(line.x) * scan.spacing.x_mm / COARSE_COLUMN_MM) + 1, 2)
    columns = Axis(line.x[0], np.ptp(line.x) / (count - 1), count)
    curve = smooth(np.interp(columns.centres_px, line.x, line.y), 2)
    strip = straighten_averaged(scan.pixels, columns, curve, _SNAP_MM / scan.spacing.y_mm, 3)
    below, x = band_mean(strip, 1, 11), np.arange(count)
    rise = (band_mean(strip, 1, 3) - band_mean(strip, -3, -1)).clip(0) * below
    rise *= np.exp(-np.maximum(_SNAP_MM, 0) / 5, dtype=np.float32)[:, None]
    merit = np.sqrt(rise / (rise.max(axis=0).mean() + np.float32(1)))
    _, rows = best_path(merit, 2, 0.05, False)

    def typical(image: np.ndarray, path: np.ndarray) -> float:
        return np.sort(image[np.maximum(path, 0), x])[count // 2]

    # A bright intima can still win. Then only lumen lies above the path, and a brighter band below it.
    lumen, band = typical(below, rows - 20), typical(below, rows)
    if typical(band_mean(strip, -9, -3), rows) - lumen < 0.05 * (band - lumen):
        _, deeper = best_path(np.where(np.arange(len(strip))[:, None] > rows + 3, merit, -1), 2, 0.05, False)
        if typical(below, deeper) > 1.1 * band and merit[deeper, x].mean() > 0.5:
            rows = deeper
    return Contour(columns.centres_px, smooth(curve + _SNAP_MM[rows] / scan.spacing.y_mm, 1.5))


def _judge(scan: Scan, edge: Contour) -> _Candidate | None:
    """Merit grows with the length that has a lumen above, a near wall above that, and an intima."""
    strip = straighten(scan.pixels, edge.x, edge.y, _PROFILE_MM / scan.spacing.y_mm)
    strip = cv2.blur(strip, (3, 1))

    def between(values: np.ndarray, top_mm: float, bottom_mm: float) -> np.ndarray:
        return values[slice(*np.searchsorted(_PROFILE_MM, (top_mm, bottom_mm)))]

    adventitia, lumen = between(strip, 0.1, 0.7).mean(axis=0), between(strip, -4.2, -1.5).mean(axis=0)
    step = (adventitia - lumen).clip(0)
    contrast = step / (adventitia + lumen + 25)
    lit = longest_run((contrast > 0.2) & (step > 0.2 * np.sort(step)[len(step) * 4 // 5]), bridge=4)
    if (lit.stop - lit.start) * COARSE_COLUMN_MM < MIN_STRETCH_MM:
        return None
    profile = strip[:, lit].mean(axis=1)
    floor, height = between(profile, -4.2, -1.0).min(), step[lit].mean()
    near_wall = np.clip((between(profile, -12, -3.8).max() - lumen[lit].mean()) / (0.25 * height), 0.1, 1)
    inner = between(profile, -2.6, -0.1)
    dip = (np.maximum.accumulate(inner) - inner).max()
    shelf = between(profile, -0.6, -0.35).mean() - max(floor, between(profile, -2.6, -1.4).min())
    intima = 0.25 + 0.75 * np.clip(max(dip, 0.6 * shelf) / height / 0.1, 0, 1)
    merit = (contrast[lit] ** 1.5).sum() * COARSE_COLUMN_MM * near_wall * intima
    return _Candidate(Contour(edge.x[lit], edge.y[lit]), float(merit))


def _unless_vein(scan: Scan, candidate: _Candidate, others: list[_Candidate]) -> float:
    """A vessel with another just under it is more likely the jugular vein."""
    for other in others:
        gap_mm = np.median(np.interp(candidate.edge.x, other.edge.x, other.edge.y) - candidate.edge.y)
        if 4.5 < gap_mm * scan.spacing.y_mm < 14 and other.merit > 0.3 * candidate.merit:
            return 0.55
    return 1.0
