"""The two interfaces of the far wall, as sub-pixel curves."""

import math
from dataclasses import dataclass

import numpy as np

from cimtnet.core.errors import InputError, NoContourError
from cimtnet.core.scan import Region


@dataclass(frozen=True, eq=False)
class Contour:
    """Depth `y` against strictly increasing `x`, in 0-based pixel centres of the scan."""

    x: np.ndarray
    y: np.ndarray

    def __post_init__(self) -> None:
        x, y = np.asarray(self.x, float), np.asarray(self.y, float)
        if x.ndim != 1 or x.shape != y.shape or len(x) < 2:
            raise NoContourError("a contour needs at least two points, each with an x and a y")
        if not (np.isfinite(x + y).all() and (x[1:] > x[:-1]).all()):
            raise InputError("a contour needs finite points in strictly increasing x")
        object.__setattr__(self, "x", x)
        object.__setattr__(self, "y", y)

    @classmethod
    def from_points(cls, x: np.ndarray, y: np.ndarray) -> "Contour":
        """From points in any order. Points that share an x are averaged."""
        unique, group = np.unique(x, return_inverse=True)
        return cls(unique, np.bincount(group, y) / np.bincount(group))

    def at(self, x: np.ndarray) -> np.ndarray:
        """Depth at `x` by shape-preserving cubic interpolation (PCHIP), held level beyond the ends."""
        nearest = np.minimum(np.searchsorted(self.x, x), len(self.x) - 1)
        if np.array_equal(self.x[nearest], x):
            return self.y[nearest]
        from scipy.interpolate import PchipInterpolator  # slow to import, and prediction never gets here

        return PchipInterpolator(self.x, self.y)(np.clip(x, self.x[0], self.x[-1]))


@dataclass(frozen=True, eq=False)
class Wall:
    """The lumen-intima and media-adventitia contours.

    `confidence`, from methods that can judge themselves, runs from 0 to 1 at each point of `li`.
    """

    li: Contour
    ma: Contour
    confidence: np.ndarray | None = None

    @classmethod
    def from_depths(cls, x: np.ndarray, li: np.ndarray, ma: np.ndarray, confidence: np.ndarray | None = None) -> "Wall":
        return cls(Contour(x, li), Contour(x, ma), confidence)

    @property
    def columns(self) -> np.ndarray:
        """The whole columns that both interfaces cover."""
        return common_support(self)

    @property
    def limits(self) -> Region:
        """The left and right ends: the two clicks of the semi-automatic protocol."""
        columns = self.columns
        return Region(int(columns[0]), int(columns[-1]))

    @property
    def centre(self) -> tuple[float, float]:
        """The middle point of LI, as (x, y)."""
        middle = len(self.li.x) // 2
        return float(self.li.x[middle]), float(self.li.y[middle])

    def on(self, columns: np.ndarray) -> "Wall":
        """The wall with a point at each of `columns`."""
        if np.array_equal(self.li.x, columns) and np.array_equal(self.ma.x, columns):
            return self
        confidence = None if self.confidence is None else np.interp(columns, self.li.x, self.confidence)
        return Wall.from_depths(columns, self.li.at(columns), self.ma.at(columns), confidence)

    def shifted(self, li_px: float, ma_px: float) -> "Wall":
        """With each line that much deeper."""
        return Wall(Contour(self.li.x, self.li.y + li_px), Contour(self.ma.x, self.ma.y + ma_px), self.confidence)


def common_support(*walls: Wall) -> np.ndarray:
    """The whole columns that every interface covers: pairwise for two walls, global for more."""
    contours = [contour for wall in walls for contour in (wall.li, wall.ma)]
    left, right = max(c.x[0] for c in contours), min(c.x[-1] for c in contours)
    return np.arange(math.ceil(left), math.floor(right) + 1, dtype=float)
