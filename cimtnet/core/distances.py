"""Distances between contours, computed in mm so that unequal spacing is right."""

import numpy as np

from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Contour, Wall

_END_SLOPE_MM = 1.0
_CONTINUED_MM = 3.0


def distances_to_polyline_mm(points: Contour, line: Contour, spacing: Spacing) -> np.ndarray:
    """For each of `points`, the distance to the closest segment of `line`."""
    px, py = points.x * spacing.x_mm, points.y * spacing.y_mm
    x, y = line.x * spacing.x_mm, line.y * spacing.y_mm
    dx, dy = x[1:] - x[:-1], y[1:] - y[:-1]
    squared_length = dx * dx + dy * dy
    # The closest point lies along a normal of the line, so the steepest segment bounds how far
    # sideways it can be. That leaves a few segments to try for each point, instead of all.
    steepest_sine = np.sqrt((dy * dy / squared_length).max())
    reach = steepest_sine * np.hypot(py - np.interp(px, x, y), px - np.clip(px, x[0], x[-1]))
    first = np.maximum(np.searchsorted(x, px - reach) - 1, 0)
    count = max(int((np.searchsorted(x, px + reach) - first).max()), 1)
    segment = np.minimum(first + np.arange(count)[:, None], len(dx) - 1)
    ux, uy, dx, dy = px - x[segment], py - y[segment], dx[segment], dy[segment]
    along = np.clip((ux * dx + uy * dy) / squared_length[segment], 0, 1)
    return np.sqrt(((ux - along * dx) ** 2 + (uy - along * dy) ** 2).min(axis=0))


def polyline_distance_mm(a: Contour, b: Contour, spacing: Spacing) -> float:
    """The mean, over the points of both contours, of the distance to the other contour."""
    both = [distances_to_polyline_mm(a, b, spacing), distances_to_polyline_mm(b, a, spacing)]
    return float(np.concatenate(both).mean())


def thickness_mm(wall: Wall, spacing: Spacing) -> np.ndarray:
    """Polyline thickness at each point of a wall whose interfaces share their x (see `Wall.on`).

    Each line is continued past its ends, or a sloping wall would read thick where the other line runs out.
    """
    x, middle = wall.li.x, (wall.li.y + wall.ma.y) / 2
    inward = min(round(_END_SLOPE_MM / spacing.x_mm), len(x) - 1)
    left_slope = (middle[inward] - middle[0]) / (x[inward] - x[0])
    right_slope = (middle[-1] - middle[-1 - inward]) / (x[-1] - x[-1 - inward])
    reach_px = _CONTINUED_MM / spacing.x_mm
    longer_x = np.concatenate([[x[0] - reach_px], x, [x[-1] + reach_px]])

    def continued(y: np.ndarray) -> Contour:
        return Contour(longer_x, np.concatenate([[y[0] - left_slope * reach_px], y, [y[-1] + right_slope * reach_px]]))

    down = distances_to_polyline_mm(wall.li, continued(wall.ma.y), spacing)
    up = distances_to_polyline_mm(wall.ma, continued(wall.li.y), spacing)
    return (down + up) / 2


def depth_apart_mm(line: Contour, other: Contour, spacing: Spacing) -> float:
    """The median over the points of `line`. Beyond its ends, `other` is taken as level."""
    return float(np.median(np.abs(np.interp(line.x, other.x, other.y) - line.y)) * spacing.y_mm)
