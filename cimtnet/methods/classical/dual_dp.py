"""Dual dynamic programming, after TUM (CUBS section 2.2.2.3)."""

from dataclasses import dataclass

import numpy as np

from cimtnet.compiled import compiled
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.imaging.peaks import refine_peaks
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.classical.finder import find_far_wall
from cimtnet.methods.classical.zone import Zone, rows

_MA_REACH_MM = 0.4


@dataclass
class DualDP(Method):
    name = "dual_dp"

    gamma: float
    ceiling: float
    sigma_mm: float
    smoothing_mm: float
    thinnest_mm: float
    thickest_mm: float
    depth_penalty: float
    thickness_penalty: float

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        zone = Zone.cut(
            scan,
            find_far_wall(scan, region),
            self.thickest_mm + _MA_REACH_MM + 0.1,
            0.8,
            self.gamma,
            self.ceiling,
        )
        rise = zone.rise(self.sigma_mm, self.smoothing_mm)
        # A state is MA's row and the thickness, so that both interfaces fall on whole rows.
        depths = zone.edge + np.arange(-rows(_MA_REACH_MM), rows(_MA_REACH_MM) + 1)
        gaps = np.arange(rows(self.thinnest_mm), rows(self.thickest_mm) + 1)
        velocity = _filter_bank(rise, depths, gaps)
        total, came_from = _propagate_front(velocity.max() - velocity, self.depth_penalty, self.thickness_penalty)
        depth, gap = _backtrack(total, came_from)
        li, ma = (smooth(refine_peaks(rise, path), 2) for path in (depths[depth] - gaps[gap], depths[depth]))
        return zone.wall(li, ma)


def _filter_bank(rise: np.ndarray, depths: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    """(x, y, thickness): a Gaussian derivative convolved with a pair of Diracs that far apart."""
    return np.ascontiguousarray(rise.T[:, depths, None] + rise.T[:, depths[:, None] - gaps])


@compiled()
def _propagate_front(cost: np.ndarray, depth_penalty: float, thickness_penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The least cost of reaching each state of the last column, and every state's predecessor."""
    columns, depths, gaps = cost.shape
    total = cost[0].copy()
    came_from = np.zeros((columns, depths, gaps, 2), np.int8)
    for x in range(1, columns):
        reached = np.full_like(total, np.inf)
        for down in range(-1, 2):
            for wider in range(-1, 2):
                penalty = np.float32(depth_penalty * abs(down - wider / 2) + thickness_penalty * abs(wider))
                for y in range(max(down, 0), depths + min(down, 0)):
                    for gap in range(max(wider, 0), gaps + min(wider, 0)):
                        value = total[y - down, gap - wider] + penalty
                        if value < reached[y, gap]:
                            reached[y, gap] = value
                            came_from[x, y, gap, 0], came_from[x, y, gap, 1] = down, wider
        total = reached + cost[x]
    return total, came_from


def _backtrack(total: np.ndarray, came_from: np.ndarray) -> np.ndarray:
    states = [np.array(np.unravel_index(total.argmin(), total.shape))]
    for moves in came_from[:0:-1]:
        states.append(states[-1] - moves[states[-1][0], states[-1][1]])
    return np.array(states[::-1]).T
