"""Between contours and probability maps, both ways, without rounding to whole pixels."""

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.wall import Wall
from cimtnet.imaging.grid import Axis, Grid


def soft_mask(rows: Axis, top_px: np.ndarray, bottom_px: np.ndarray) -> np.ndarray:
    """1 between two depths a column. Each edge is a ramp two cells wide, which `wall_from_map` inverts."""
    cells = np.arange(rows.count, dtype=np.float32)[:, None]
    top, bottom = (rows.from_scan(depth).astype(np.float32) for depth in (top_px, bottom_px))
    return np.clip(0.5 + np.minimum(cells - top, bottom - cells) / 2, 0, 1)


def wall_from_map(probability: np.ndarray, grid: Grid) -> Wall:
    """Threshold, fill, keep the largest component, and place its upper and lower edge where it crosses 0.5."""
    outlines, _ = cv2.findContours((probability > 0.5).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(outlines, key=cv2.contourArea, default=np.zeros((1, 1, 2), int))[:, 0]
    columns = np.arange(outline[:, 0].min(), outline[:, 0].max() + 1)
    if len(columns) < 2:
        raise WallNotFoundError("the network sees no wall")
    top, bottom = np.full(len(columns), len(probability)), np.zeros(len(columns), int)
    np.minimum.at(top, outline[:, 0] - columns[0], outline[:, 1])
    np.maximum.at(bottom, outline[:, 0] - columns[0], outline[:, 1])
    padded = np.pad(probability, ((1, 1), (0, 0)))

    def crossing(row: np.ndarray, outwards: int) -> np.ndarray:
        inside, outside = padded[row + 1, columns], padded[row + 1 + outwards, columns]
        return grid.rows.to_scan(row + outwards * (inside - 0.5) / np.maximum(inside - outside, 1e-6))

    x = grid.columns.to_scan(columns)
    whole = np.arange(np.ceil(x[0]), np.floor(x[-1]) + 1)
    if len(whole) < 2:
        raise WallNotFoundError("the network sees no wall")
    depths = crossing(top, -1), crossing(bottom, 1)
    return Wall.from_depths(whole, *(np.interp(whole, x, values) for values in depths))
