"""Anisotropic Gaussian derivatives, after INESC TEC (CUBS section 2.2.2.2)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.imaging.paths import best_path
from cimtnet.imaging.peaks import local_maxima, refine_peaks
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.classical.finder import find_far_wall
from cimtnet.methods.classical.zone import COLUMN_MM, ROW_MM, Zone, rows

_ORIENTATIONS_DEG = (-12, -6, 0, 6, 12)
_MA_REACH_MM = 0.35


@dataclass
class Anisotropic(Method):
    name = "anisotropic"

    height_mm: float
    gamma: float
    ceiling: float
    across_mm: float
    along_mm: float
    pooling_mm: float
    bend: float
    thinnest_mm: float

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        zone = Zone.cut(scan, find_far_wall(scan, region), self.height_mm, 0.8, self.gamma, self.ceiling)
        responses = np.stack([cv2.filter2D(zone.image, -1, self._derivative_filter(a)) for a in _ORIENTATIONS_DEG])
        response = self._at_pooled_orientation(responses)
        edges = self._suppress_non_maxima(response)
        depth = np.arange(len(edges))[:, None]
        ma = self._follow(edges, response, np.abs(depth - zone.edge) <= rows(_MA_REACH_MM))
        return zone.wall(self._follow(edges, response, depth <= ma - rows(self.thinnest_mm)), ma)

    def _derivative_filter(self, degrees: float) -> np.ndarray:
        """Narrow across the edge, for precision, and long along it, to bridge speckle."""
        sine, cosine = np.sin(np.radians(degrees)), np.cos(np.radians(degrees))
        width = int(2 * self.along_mm / COLUMN_MM) + 1
        height = rows(3 * self.across_mm + 2 * self.along_mm * abs(sine))
        y, x = np.ogrid[-height : height + 1, -width : width + 1]
        across = (y * ROW_MM * cosine - x * COLUMN_MM * sine) / self.across_mm
        along = (x * COLUMN_MM * cosine + y * ROW_MM * sine) / self.along_mm
        kernel = across * np.exp(-(across**2 + along**2) / 2)
        return (2 * kernel / np.abs(kernel).sum()).astype(np.float32)

    def _at_pooled_orientation(self, responses: np.ndarray) -> np.ndarray:
        """Each pixel takes the filter that responds most over its neighbourhood, not at the pixel itself."""
        box = (2 * round(self.pooling_mm / COLUMN_MM) + 1, 2 * rows(self.pooling_mm) + 1)
        pooled = np.stack([cv2.blur(response**2, box) for response in responses])
        return np.take_along_axis(responses, pooled.argmax(axis=0)[None], axis=0)[0]

    @staticmethod
    def _suppress_non_maxima(response: np.ndarray) -> np.ndarray:
        return np.sqrt(response.clip(0)) * local_maxima(response)

    def _follow(self, edges: np.ndarray, response: np.ndarray, allowed: np.ndarray) -> np.ndarray:
        """Dynamic programming over the edge map."""
        _, path = best_path(np.where(allowed, edges, np.float32(-1)), 2, self.bend, False)
        return smooth(refine_peaks(response, path), 2)
