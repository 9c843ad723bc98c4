"""Ribbon: locate the wall as one curve, then trace LI and MA on a strip straightened along it."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.scan import Region, Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.straighten import smooth, straighten_averaged
from cimtnet.imaging.visibility import MIN_STRETCH_MM
from cimtnet.methods.learned import LearnedMethod, Network

LOCATE_ROW_MM, LOCATE_COLUMN_MM = 0.25, 1.0
STRIP_ROW_MM, STRIP_COLUMN_MM, STRIP_ROWS = 0.06, 0.5, 96
STRIP_OFFSETS_MM = (np.arange(STRIP_ROWS) - (STRIP_ROWS - 1) / 2) * STRIP_ROW_MM
# The networks halve the rows four times and the columns three times.
_ROW_MULTIPLE, _COLUMN_MULTIPLE = 16, 8
_FEWEST_CELLS = 32  # a narrower picture is padded: the network has met none, and misses the artery in it
_SAMPLES_A_STRIP_COLUMN = 4
_RIDGE_PROBABILITY = 0.02
_LOCATED = 0.2
_GAP_COLUMNS = 4
_LOW_CONFIDENCE = 0.97  # the doubted columns are dropped already, so the mean of the rest is high


def normalise(image: np.ndarray) -> np.ndarray:
    """Scale to the image's own range, with a square root that lifts a faint intima."""
    values = image.ravel()[::3]
    ranks = len(values) // 50, len(values) * 49 // 50
    low, high = np.partition(values, ranks)[list(ranks)]
    return cv2.sqrt(np.clip((image - low) / max(high - low, np.float32(8)), 0, 2) + np.float32(0.01))


def locate_grid(scan: Scan) -> Grid:
    def axis(size_px: int, step_px: float, multiple: int) -> Axis:
        count = max(multiple * math.ceil(size_px / step_px / multiple), _FEWEST_CELLS)
        return Axis((size_px - 1 - step_px * (count - 1)) / 2, step_px, count)

    return Grid(
        axis(scan.height, LOCATE_ROW_MM / scan.spacing.y_mm, _ROW_MULTIPLE),
        axis(scan.width, LOCATE_COLUMN_MM / scan.spacing.x_mm, _COLUMN_MULTIPLE),
    )


def cut_strip(scan: Scan, columns: Axis, middle_px: np.ndarray) -> np.ndarray:
    """The normalised strip whose columns are centred on `middle_px`."""
    offsets_px = STRIP_OFFSETS_MM / scan.spacing.y_mm
    return normalise(straighten_averaged(scan.pixels, columns, middle_px, offsets_px, _SAMPLES_A_STRIP_COLUMN))


class Ribbon(LearnedMethod):
    """The wall is kept for the longest stretch whose confidence reaches `min_confidence`."""

    name = "ribbon"
    heavy = False

    def __init__(self, networks: Mapping[str, Network], *, min_confidence: float) -> None:
        super().__init__(networks)
        self.min_confidence = min_confidence

    def trace_artery(self, scan: Scan, region: Region | None = None) -> Tracing:
        wall = self.trace(scan, region)
        sure = wall.confidence is not None and wall.confidence.mean() >= _LOW_CONFIDENCE
        return Tracing(wall, doubts=() if sure else ("low confidence",))

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        window = scan.window(region)
        middle, presence = self._locate(scan, window)
        step_px = STRIP_COLUMN_MM / scan.spacing.x_mm
        count = _COLUMN_MULTIPLE * math.ceil(((middle.x[-1] - middle.x[0]) / step_px + 2) / _COLUMN_MULTIPLE)
        columns = Axis((middle.x[0] + middle.x[-1] - step_px * (count - 1)) / 2, step_px, count)
        x = columns.centres_px
        middle_px = np.interp(x, middle.x, middle.y)
        li_mm, ma_mm, confidence = self.run("trace", cut_strip(scan, columns, middle_px))

        located = np.interp(x, middle.x, presence) > _LOCATED
        usable = longest_run(ma_mm > li_mm + STRIP_ROW_MM)
        sure = ((confidence >= self.min_confidence) & located)[usable]
        ends = x[usable][longest_run(sure, bridge=_GAP_COLUMNS)]
        if len(ends):
            left, right = (
                max(ends[0] - step_px / 2, window[1].start),
                min(ends[-1] + step_px / 2, window[1].stop),
            )
            ends = np.arange(math.ceil(left), math.ceil(right), dtype=float)
        if len(ends) * scan.spacing.x_mm < MIN_STRETCH_MM:
            raise WallNotFoundError(f"no clear LI and MA lines run for {MIN_STRETCH_MM:g} mm or more")
        li, ma = (middle_px + depth_mm / scan.spacing.y_mm for depth_mm in (li_mm, ma_mm))
        return Wall.from_depths(ends, *(np.interp(ends, x[usable], v[usable]) for v in (li, ma, confidence)))

    def _locate(self, scan: Scan, window: tuple[slice, slice]) -> tuple[Contour, np.ndarray]:
        """The wall's middle and its probability a column, along the heaviest connected ridge.

        A ridge is connected, so the curve cannot jump across a gap to another vessel.
        """
        grid = locate_grid(scan)
        probability = self.run("locate", normalise(grid.sample(scan.pixels)))[0] * grid.inside(window)
        _, ridges = cv2.connectedComponents((probability > _RIDGE_PROBABILITY).view(np.uint8))
        mass = np.bincount(ridges.ravel(), probability.ravel())
        mass[0] = 0
        if mass.max() * LOCATE_COLUMN_MM < MIN_STRETCH_MM / 2:
            raise WallNotFoundError("no artery is visible; the image should show its far wall lengthwise")
        probability *= ridges == mass.argmax()
        presence = probability.sum(axis=0)
        columns = np.flatnonzero(presence)
        weights = probability[:, columns] ** 2
        rows = (np.arange(len(weights))[:, None] * weights).sum(axis=0) / weights.sum(axis=0)
        return Contour(grid.columns.to_scan(columns), grid.rows.to_scan(smooth(rows, 1))), presence[columns]
