"""The two-stage dilated UNet, after CREATIS (CUBS section 2.2.2.6)."""

from collections.abc import Mapping

import numpy as np

from cimtnet.core.errors import InputError, WallNotFoundError
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Region, Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.contour_head import wall_from_map
from cimtnet.imaging.crop import entropy_crop
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.visibility import shows_wall, visible_stretch
from cimtnet.methods.learned import LearnedMethod, Network

WINDOW_ROWS, WINDOW_COLUMNS = 512, 128
WALL_ROW_MM = 0.005
WINDOW_SHIFT_ROWS = 128
_JUMP_MM = 0.8
_HALF_WALL_MM = 0.4


def far_wall_rows(scan: Scan) -> Axis:
    return Axis.over(slice(0, scan.height), WINDOW_ROWS)


def stretch_to_range(window: np.ndarray) -> np.ndarray:
    return (window - window.min()) / max(float(np.ptp(window)), 1.0)


class DilatedUNet(LearnedMethod):
    """`stride_px` is the step between windows; the authors use 16."""

    name = "dilated_unet"

    def __init__(self, networks: Mapping[str, Network], *, stride_px: int) -> None:
        super().__init__(networks)
        if not isinstance(stride_px, int) or not 1 <= stride_px <= WINDOW_COLUMNS:
            raise InputError(f"stride_px is {stride_px!r}; give a whole number from 1 to {WINDOW_COLUMNS}")
        self.stride_px = stride_px

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        window = scan.window(region)
        if region is None:
            window = window[0], entropy_crop(scan.pixels)[1]
        return visible_stretch(scan, self._segment_wall(scan, self._find_far_wall(scan, window)))

    def _find_far_wall(self, scan: Scan, window: tuple[slice, slice]) -> Contour:
        """A cubic through the top edge of the region below the wall, between the left and right limits."""
        left, width = window[1].start, window[1].stop - window[1].start
        grid = Grid(far_wall_rows(scan), Axis(left, 1, max(width, WINDOW_COLUMNS)))
        below = self._average("far_wall", scan, grid, [(0, start) for start in self._starts(width)])
        edge = wall_from_map(below * grid.inside(window), grid).li
        half = _HALF_WALL_MM / scan.spacing.y_mm
        unbroken = np.abs(np.gradient(edge.y)) * scan.spacing.y_mm < _JUMP_MM / 2
        lit = shows_wall(scan, Wall.from_depths(edge.x, edge.y - half, edge.y + half))
        limits = longest_run(lit & unbroken, bridge=int(2 / scan.spacing.x_mm))
        x, y, good = edge.x[limits], edge.y[limits], (lit & unbroken)[limits]
        if good.sum() * scan.spacing.x_mm < LIMITS.wall.shortest_found_mm:
            raise WallNotFoundError("the network finds no far wall below a lumen")
        return Contour(x, np.polynomial.Polynomial.fit(x[good], y[good], 3)(x))

    def _segment_wall(self, scan: Scan, middle: Contour) -> Wall:
        """Three windows at each position along the far wall, and more where it is steep."""
        step_px = WALL_ROW_MM / scan.spacing.y_mm
        tops = (middle.y - middle.y.min()) / step_px + WINDOW_SHIFT_ROWS
        corners = []
        for start in self._starts(len(tops)):
            here = tops[start : start + WINDOW_COLUMNS]
            reach = max(1, round(np.ptp(here) / 2 / WINDOW_SHIFT_ROWS + 0.01))
            centre = int((here.min() + here.max()) / 2)
            corners += [(max(centre + k * WINDOW_SHIFT_ROWS, 0), start) for k in range(-reach, reach + 1)]
        first_px = middle.y.min() - (WINDOW_SHIFT_ROWS + WINDOW_ROWS / 2) * step_px
        rows = Axis(first_px, step_px, max(top for top, _ in corners) + WINDOW_ROWS)
        grid = Grid(rows, Axis(middle.x[0], 1, max(len(tops), WINDOW_COLUMNS)))
        return wall_from_map(self._average("wall", scan, grid, corners)[:, : len(tops)], grid)

    def _starts(self, width: int) -> list[int]:
        last = max(width - WINDOW_COLUMNS, 0)
        return np.linspace(0, last, -(-last // self.stride_px) + 1).round().astype(int).tolist()

    def _average(self, stage: str, scan: Scan, grid: Grid, corners: list[tuple[int, int]]) -> np.ndarray:
        image = grid.sample(scan.pixels)
        windows = [np.s_[top : top + WINDOW_ROWS, left : left + WINDOW_COLUMNS] for top, left in corners]
        outputs = self.networks[stage](np.stack([stretch_to_range(image[w]) for w in windows])[:, None])
        total, count = np.zeros_like(image), np.zeros_like(image)
        for window, output in zip(windows, outputs, strict=True):
            total[window] += output[0]
            count[window] += 1
        return total / np.maximum(count, 1)
