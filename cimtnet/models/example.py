"""A scan with its float contours: what samples are cut from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.core.wall import Wall


class Labels(NamedTuple):
    """For each column: the depths in px, how visible the wall is from 0 to 1, and 1 where that is known."""

    li: np.ndarray
    ma: np.ndarray
    visible: np.ndarray
    known: np.ndarray

    @property
    def middle(self) -> np.ndarray:
        return (self.li + self.ma) / 2


@dataclass(frozen=True)
class Example:
    """`wall` has dense points, with its visibility as the confidence.

    In a simulated scan, no wall means none. In a real one it only means that nobody traced it there.
    """

    scan: Scan
    wall: Wall | None
    simulated: bool

    @classmethod
    def traced(cls, scan: Scan, tracing: Wall) -> "Example":
        wall = tracing.on(tracing.columns)
        return cls(scan, Wall(wall.li, wall.ma, np.ones(len(wall.li.x))), simulated=False)

    def labels(self, x: np.ndarray) -> Labels:
        if self.wall is None or self.wall.confidence is None:
            middle = np.full(len(x), self.scan.height / 2)
            return Labels(middle, middle, np.zeros(len(x)), np.ones(len(x)))
        li, ma = (np.interp(x, contour.x, contour.y) for contour in (self.wall.li, self.wall.ma))
        traced = (x >= max(self.wall.li.x[0], self.wall.ma.x[0])) & (x <= min(self.wall.li.x[-1], self.wall.ma.x[-1]))
        on_screen = (x >= 0) & (x < self.scan.width) & (li > 0) & (ma < self.scan.height - 2)
        visible = np.interp(x, self.wall.li.x, self.wall.confidence) * (traced & on_screen)
        return Labels(li, ma, visible, (traced | self.simulated).astype(float))

    def random_column(self, rng: np.random.Generator) -> float:
        """A column that has labels."""
        return rng.uniform(*(self.wall.li.x[[0, -1]] if self.wall else (0, self.scan.width)))
