"""A model's method: NumPy around its networks. This file imports no torch, so measuring needs none."""

import cv2
import numpy as np

from cimtnet import LearnedMethod, Region, Scan, Wall

ROWS, COLUMNS = 256, 32


def shrink(scan: Scan) -> np.ndarray:
    return cv2.resize(scan.pixels, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA).astype(np.float32) / 255


def column_centres(scan: Scan) -> np.ndarray:
    return (np.arange(COLUMNS) + 0.5) * scan.width / COLUMNS - 0.5


class Columns(LearnedMethod):
    """The network gives each column the rows of LI and MA in the shrunken scan. The wall is their medians."""

    name = "columns"

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        li, ma = np.median(self.run("depths", shrink(scan)), axis=1) * scan.height / ROWS
        x = np.arange(scan.width)[scan.window(region)[1]]
        return Wall.from_depths(x, np.full(len(x), li), np.full(len(x), ma))
