"""Distances from the points of one contour to the closest points of another, in mm."""

import numpy as np

from cimtnet.compiled import compiled
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Contour


def euclidean_distance_mm(a: Contour, b: Contour, spacing: Spacing) -> float:
    """The mean over the points of both contours."""
    return float(_both_ways(a, b, spacing).mean())


def hausdorff_distance_mm(a: Contour, b: Contour, spacing: Spacing) -> float:
    """The largest over the points of both contours."""
    return float(_both_ways(a, b, spacing).max())


def _both_ways(a: Contour, b: Contour, spacing: Spacing) -> np.ndarray:
    p, q = ((c.x * spacing.x_mm, c.y * spacing.y_mm) for c in (a, b))
    return np.concatenate([_to_closest(*p, *q), _to_closest(*q, *p)])


@compiled()
def _to_closest(px: np.ndarray, py: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Searches outwards along sorted `x` until the sideways distance alone exceeds the best."""
    squared = np.full(len(px), np.inf)
    for i, start in enumerate(np.searchsorted(x, px)):
        for j, step in ((start, 1), (start - 1, -1)):
            while 0 <= j < len(x) and (x[j] - px[i]) ** 2 < squared[i]:
                squared[i] = min(squared[i], (x[j] - px[i]) ** 2 + (y[j] - py[i]) ** 2)
                j += step
    return np.sqrt(squared)
