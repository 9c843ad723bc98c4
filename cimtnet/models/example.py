"""A scan with its float contours: what samples are cut from."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.core.tracing import Bulb, PlaqueOutline
from cimtnet.core.wall import Contour, Wall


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
    """`wall` has dense points, with its visibility as the confidence, and so have `near_wall` and `lumen`.

    In a simulated scan, what has no label is not there. In a real one nobody has said, except that a scan
    without a traced wall has all its `plaques` outlined.

    `drawn` are lines that were burnt into the picture, and `depth_stretch` is how much augmentation has stretched it.
    `has_an_up` is false where up and down look alike. `backdrop` is a real neck that a phantom may be laid into.
    """

    scan: Scan
    wall: Wall | None
    simulated: bool
    near_wall: Wall | None = None
    bulb: Bulb | None = None
    is_cross_section: bool = False
    has_an_up: bool = True
    backdrop: Scan | None = None
    lumen: Wall | None = None
    plaques: tuple[PlaqueOutline, ...] = ()
    drawn: tuple[Contour, ...] = ()
    depth_stretch: float = 1.0

    @classmethod
    def traced(cls, scan: Scan, tracing: Wall) -> "Example":
        wall = tracing.on(tracing.columns)
        return cls(scan.picture(), Wall(wall.li, wall.ma, np.ones(len(wall.li.x))), simulated=False)

    @property
    def is_known_everywhere(self) -> bool:
        return self.simulated or self.is_cross_section

    def labels(self, x: np.ndarray) -> Labels:
        """Of the far wall, at the columns `x`."""
        return self._labels(self.wall, x)

    def near_labels(self, x: np.ndarray) -> Labels:
        return self._labels(self.near_wall, x)

    def lumen_labels(self, x: np.ndarray) -> Labels:
        """Its `li` is the near wall's LI, and its `ma` the far wall's."""
        return self._labels(self.lumen, x)

    def on_plaque(self, x: np.ndarray, wall: str) -> np.ndarray:
        found = np.zeros(len(x), bool)
        for plaque in self.plaques:
            found |= plaque.covers(x) & (plaque.wall == wall)
        return found

    def _labels(self, wall: Wall | None, x: np.ndarray) -> Labels:
        known_everywhere = self.is_known_everywhere
        if wall is None or wall.confidence is None:
            middle = np.full(len(x), self.scan.height / 2)
            return Labels(middle, middle, np.zeros(len(x)), np.full(len(x), float(known_everywhere)))
        li, ma = (np.interp(x, contour.x, contour.y) for contour in (wall.li, wall.ma))
        traced = (x >= max(wall.li.x[0], wall.ma.x[0])) & (x <= min(wall.li.x[-1], wall.ma.x[-1]))
        on_screen = (x >= 0) & (x < self.scan.width) & (np.minimum(li, ma) > 0) & (ma < self.scan.height - 2)
        visible = np.interp(x, wall.li.x, wall.confidence) * (traced & on_screen)
        return Labels(li, ma, visible, (traced | known_everywhere).astype(float))

    def random_column(self, rng: np.random.Generator) -> float:
        """A column that has labels."""
        return rng.uniform(*(self.wall.li.x[[0, -1]] if self.wall else (0, self.scan.width)))
