"""What ribbon's networks see: an overview of the whole scan, and a strip straightened along each wall."""

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.wall import Contour
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.straighten import smooth, straighten_averaged

OVERVIEW_ROW_MM, OVERVIEW_COLUMN_MM = 0.25, 1.0
# The networks halve the rows four times and the columns three times.
_ROW_MULTIPLE, _COLUMN_MULTIPLE = 16, 8
_FEWEST_CELLS = 32  # a narrower picture is padded: the network has met none, and misses the artery in it
_SAMPLES_A_COLUMN = 4
_COURSE_MM = 1.5


def normalise(image: np.ndarray) -> np.ndarray:
    """Scale to the image's own range, with a square root that lifts a faint intima."""
    values = image.ravel()[::3]
    ranks = len(values) // 50, len(values) * 49 // 50
    low, high = np.partition(values, ranks)[list(ranks)]
    return cv2.sqrt(np.clip((image - low) / max(high - low, np.float32(8)), 0, 2) + np.float32(0.01))


def overview_grid(scan: Scan, window: tuple[slice, slice] | None = None, fewest_rows: int = _FEWEST_CELLS) -> Grid:
    """Centred on a window of rows and columns, by default the whole scan."""

    def axis(span: slice, step_px: float, multiple: int, fewest: int) -> Axis:
        count = max(multiple * math.ceil((span.stop - span.start) / step_px / multiple), fewest)
        return Axis.centred(span, step_px, count)

    rows, columns = window or scan.window(None)
    return Grid(
        axis(rows, OVERVIEW_ROW_MM / scan.spacing.y_mm, _ROW_MULTIPLE, fewest_rows),
        axis(columns, OVERVIEW_COLUMN_MM / scan.spacing.x_mm, _COLUMN_MULTIPLE, _FEWEST_CELLS),
    )


@dataclass(frozen=True)
class Strip:
    rows: int
    row_mm: float
    column_mm: float

    @cached_property
    def offsets_mm(self) -> np.ndarray:
        return (np.arange(self.rows) - (self.rows - 1) / 2) * self.row_mm

    def columns_over(self, scan: Scan, left_px: float, right_px: float) -> Axis:
        step_px = self.column_mm / scan.spacing.x_mm
        count = _COLUMN_MULTIPLE * math.ceil(((right_px - left_px) / step_px + 2) / _COLUMN_MULTIPLE)
        return Axis((left_px + right_px - step_px * (count - 1)) / 2, step_px, count)

    def cut(self, scan: Scan, columns: Axis, middle_px: np.ndarray) -> np.ndarray:
        """Normalised, with its columns centred on `middle_px`."""
        offsets_px = self.offsets_mm / scan.spacing.y_mm
        return normalise(straighten_averaged(scan.pixels, columns, middle_px, offsets_px, _SAMPLES_A_COLUMN))


@dataclass(frozen=True)
class Course:
    """Where a wall roughly runs in the scan, and its probability at each point."""

    line: Contour
    presence: np.ndarray

    @property
    def sure_part(self) -> Contour | None:
        sure = longest_run(self.presence > 0.5, bridge=2)
        return Contour(self.line.x[sure], self.line.y[sure]) if sure.stop - sure.start > 1 else None

    @classmethod
    def along(cls, line: Contour, strip: Strip, scan: Scan) -> "Course":
        """A smooth course near a traced line."""
        count = max(round((line.x[-1] - line.x[0]) * scan.spacing.x_mm / strip.column_mm), 1) + 1
        x = np.linspace(line.x[0], line.x[-1], count)
        return cls(Contour(x, smooth(np.interp(x, line.x, line.y), _COURSE_MM / strip.column_mm)), np.ones(count))


FAR_STRIP = Strip(rows=96, row_mm=0.06, column_mm=0.5)
NEAR_STRIP = Strip(rows=56, row_mm=0.08, column_mm=1.0)
