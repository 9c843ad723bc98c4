"""First-order absolute moment, after CNR (CUBS section 2.2.2.1)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.imaging.peaks import local_maxima, refine_peaks
from cimtnet.methods.classical.finder import find_far_wall
from cimtnet.methods.classical.zone import COLUMN_MM, ROW_MM, Zone, rows

_FEWEST_POINTS = 8


@dataclass
class Foam(Method):
    name = "foam"

    height_mm: float
    gamma: float
    ceiling: float
    smoothing_mm: float
    radius_mm: float
    first_threshold: float
    second_threshold: float
    thinnest_mm: float
    outlier_mm: float

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        zone = Zone.cut(scan, find_far_wall(scan, region), self.height_mm, 0.5, self.gamma, self.ceiling)
        image = zone.blurred(ROW_MM, self.smoothing_mm)
        first, second, found = self._search_maxima(self._absolute_moment(image), np.gradient(image, axis=0) > 0)
        return zone.wall(*(self._regression_line(depths, found) for depths in (first, second)))

    def _absolute_moment(self, image: np.ndarray) -> np.ndarray:
        """The mean absolute difference between a pixel and those in a disc around it."""
        down, across = rows(self.radius_mm), int(self.radius_mm / COLUMN_MM)
        padded = cv2.copyMakeBorder(image, down, down, across, across, cv2.BORDER_REPLICATE)
        shifts = [
            padded[y : y + image.shape[0], x : x + image.shape[1]]
            for y, x in np.ndindex(2 * down + 1, 2 * across + 1)
            if np.hypot((y - down) * ROW_MM, (x - across) * COLUMN_MM) <= self.radius_mm + 1e-9
        ]
        return np.mean([cv2.absdiff(image, shifted) for shifted in shifts], axis=0)

    def _search_maxima(self, moment: np.ndarray, rising: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In each column, the first maximum over one threshold and the next over another, and whether both exist."""
        peaks = np.where(local_maxima(moment) & rising, moment, 0)
        first = (peaks > self.first_threshold * moment.max(axis=0)).argmax(axis=0)
        beyond = np.arange(len(peaks))[:, None] >= first + rows(self.thinnest_mm)
        strong = beyond & (peaks > self.second_threshold * peaks[first, np.arange(len(first))])
        return (
            refine_peaks(moment, first),
            refine_peaks(moment, strong.argmax(axis=0)),
            strong.any(axis=0) & (first > 0),
        )

    def _regression_line(self, depths: np.ndarray, found: np.ndarray) -> np.ndarray:
        """Fitted to the densest band of points, and again to those near that fit."""
        x, tolerance = np.arange(len(depths)), self.outlier_mm / ROW_MM
        ordered = np.sort(depths[found])
        neighbours = np.searchsorted(ordered, ordered + tolerance) - np.searchsorted(ordered, ordered - tolerance)
        line = np.full(len(x), ordered[neighbours.argmax()] if len(ordered) else 0.0)
        for _ in range(2):
            kept = found & (np.abs(depths - line) < tolerance)
            if kept.sum() < _FEWEST_POINTS:
                raise WallNotFoundError("too few columns show two edges")
            line = np.polyval(np.polyfit(x[kept], depths[kept], 1), x)
        return line
