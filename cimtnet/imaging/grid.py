"""Resampling a scan onto a regular grid, and mapping positions back."""

import math
from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class Axis:
    """`count` cells of `step_px` scan pixels each, the first centred on `start_px`."""

    start_px: float
    step_px: float
    count: int

    @classmethod
    def over(cls, pixels: slice, count: int) -> "Axis":
        """Cells that tile `pixels` exactly, as resizing does."""
        step = (pixels.stop - pixels.start) / count
        return cls(pixels.start + (step - 1) / 2, step, count)

    @classmethod
    def centred(cls, pixels: slice, step_px: float, count: int) -> "Axis":
        return cls((pixels.start + pixels.stop - 1 - step_px * (count - 1)) / 2, step_px, count)

    @property
    def centres_px(self) -> np.ndarray:
        return self.to_scan(np.arange(self.count))

    def to_scan(self, cells: np.ndarray) -> np.ndarray:
        return self.start_px + self.step_px * cells

    def from_scan(self, px: np.ndarray) -> np.ndarray:
        return (px - self.start_px) / self.step_px

    def part(self, first: int, count: int) -> "Axis":
        return Axis(self.start_px + first * self.step_px, self.step_px, count)

    def reach(self, size_px: int) -> slice:
        """The pixels that the cells take their values from, on an image of that size. Never empty."""
        margin_px = self.step_px + 2
        first, last = self.start_px - margin_px, self.start_px + self.step_px * (self.count - 1) + margin_px
        start = min(max(math.floor(first), 0), size_px - 1)
        return slice(start, max(math.ceil(last), start + 1))


@dataclass(frozen=True)
class Grid:
    rows: Axis
    columns: Axis

    def sample(self, pixels: np.ndarray) -> np.ndarray:
        """Grey values as float32, averaged where the cells are large, and black beyond the image."""
        rows, columns = self.rows, self.columns
        box = tuple(2 * int(axis.step_px / 2) + 1 for axis in (columns, rows))
        window = rows.reach(pixels.shape[0]), columns.reach(pixels.shape[1])
        source = cv2.blur(pixels[window], box) if box != (1, 1) else pixels[window]
        if rows.step_px < 1:  # rounding to whole grey levels would turn enlarged edges into stairs
            source = source.astype(np.float32)
        top, left = rows.start_px - window[0].start, columns.start_px - window[1].start
        matrix = np.array([[columns.step_px, 0, left], [0, rows.step_px, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(source, matrix, (columns.count, rows.count), flags=flags).astype(np.float32)

    def inside(self, window: tuple[slice, slice]) -> np.ndarray:
        """Which cells have their centre within a window of scan rows and columns."""
        rows, columns = (
            (centres >= span.start) & (centres <= span.stop - 1)
            for centres, span in zip((self.rows.centres_px, self.columns.centres_px), window, strict=True)
        )
        return rows[:, None] & columns
