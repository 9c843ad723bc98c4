"""Williams-Shah snakes, after the University of Cyprus (CUBS section 2.2.2.4)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.compiled import compiled
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.imaging.peaks import refine_peaks
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.classical.finder import find_far_wall
from cimtnet.methods.classical.zone import COLUMN_MM, ROW_MM, Zone, rows

_MAX_ROUNDS = 50
_THRESHOLD_SMOOTHING_MM = 2.5


@dataclass
class Snakes(Method):
    name = "snakes"

    height_mm: float
    gamma: float
    ceiling: float
    sigma_mm: float
    point_spacing_mm: float
    lumen_threshold: float
    thinnest_mm: float
    continuity: float
    curvature: float
    image: float

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        zone = Zone.cut(scan, find_far_wall(scan, region), self.height_mm, 0.8, self.gamma, self.ceiling)
        columns = np.arange(zone.columns.count)
        points = np.linspace(0, columns[-1], max(round(len(columns) * COLUMN_MM / self.point_spacing_mm), 3))
        points = points.round().astype(int)
        rise = zone.rise(self.sigma_mm, self.point_spacing_mm / 2)[:, points]
        li, ma = self._initialise(zone, points)
        ma = self._deform(rise, ma, np.full(len(ma), len(rise) - 2))
        li = self._deform(rise, li, ma - rows(self.thinnest_mm))
        return zone.wall(*(np.interp(columns, points, smooth(refine_peaks(rise, snake), 0.7)) for snake in (li, ma)))

    def _initialise(self, zone: Zone, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Despeckle and binarise: LI starts at the top of the echoes that hang together with the adventitia."""
        despeckled = zone.blurred(ROW_MM, _THRESHOLD_SMOOTHING_MM)[: zone.edge, points]
        inner = despeckled[: -rows(self.thinnest_mm)]
        lumen = inner.min(axis=0)
        echo = despeckled > lumen + self.lumen_threshold * (inner.max(axis=0) - lumen)
        closed = cv2.morphologyEx(echo.view(np.uint8), cv2.MORPH_CLOSE, np.ones((2 * rows(0.5) + 1, 1), np.uint8))
        top = zone.edge - closed[::-1].cumprod(axis=0).sum(axis=0).astype(int)
        return np.full(len(points), int(np.median(top))), np.full(len(points), zone.edge)

    def _deform(self, rise: np.ndarray, snake: np.ndarray, deepest: np.ndarray) -> np.ndarray:
        weights = (self.continuity, self.curvature, self.image)
        deepest = deepest.clip(2)
        return _greedy(rise, np.clip(snake, 1, deepest), deepest, self.point_spacing_mm / ROW_MM, *weights)


@compiled()
def _greedy(
    rise: np.ndarray,
    snake: np.ndarray,
    deepest: np.ndarray,
    spacing: float,
    alpha: float,
    beta: float,
    gamma: float,
) -> np.ndarray:
    """Move each point in turn to the least energy nearby, each term scaled to its range there, until none moves."""
    for _ in range(_MAX_ROUNDS):
        moved = False
        mean_distance = np.hypot(spacing, np.diff(snake)).mean()
        for i in range(len(snake)):
            before, after = snake[i - 1 if i else 1], snake[i + 1 if i < len(snake) - 1 else i - 1]
            nearby = np.arange(max(snake[i] - 3, 1), min(snake[i] + 3, deepest[i]) + 1)
            continuity = np.abs(mean_distance - np.hypot(spacing, nearby - before))
            curvature = (before - 2.0 * nearby + after) ** 2
            edge = rise[nearby[0] : nearby[-1] + 1, i]
            energy = alpha * continuity / (continuity.max() + 1e-9) + beta * curvature / (curvature.max() + 1e-9)
            energy += gamma * (edge.min() - edge) / max(edge.max() - edge.min(), 0.05)
            best = nearby[energy.argmin()]
            moved, snake[i] = moved or best != snake[i], best
        if not moved:
            break
    return snake
