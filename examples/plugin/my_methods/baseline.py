"""A baseline is a `Method`. The defaults of its constructor are its parameters."""

import cv2
import numpy as np

from cimtnet import Method, Region, Scan, Wall


class Steepest(Method):
    """MA is each column's steepest rise in the lower half, and LI lies a fixed distance above it."""

    name = "steepest"

    def __init__(self, thickness_mm: float = 0.7) -> None:
        self.thickness_mm = thickness_mm

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        x = np.arange(scan.width)[scan.window(region)[1]]
        blurred = cv2.GaussianBlur(scan.pixels.astype(np.float32), (0, 0), sigmaX=15, sigmaY=3)
        middle = scan.height // 2
        ma = middle + np.diff(blurred[middle:, x], axis=0).argmax(axis=0)
        return Wall.from_depths(x, ma - self.thickness_mm / scan.spacing.y_mm, ma)
