"""The numbers that a traced wall gives."""

from dataclasses import dataclass

import numpy as np

from cimtnet.core.distances import thickness_mm
from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Wall

MIN_LENGTH_MM = 1.0


@dataclass(frozen=True, eq=False)
class Measurement:
    """A wall with a point a column, and its polyline thickness at each."""

    wall: Wall
    spacing: Spacing
    thickness_mm: np.ndarray

    @property
    def cimt_mean_mm(self) -> float:
        return float(self.thickness_mm.mean())

    @property
    def cimt_max_mm(self) -> float:
        return float(self.thickness_mm.max())

    @property
    def length_mm(self) -> float:
        """The width of the traced stretch."""
        return (len(self.thickness_mm) - 1) * self.spacing.x_mm


def measure_wall(wall: Wall, spacing: Spacing) -> Measurement:
    """Measure over the whole columns that both interfaces cover."""
    columns = wall.columns
    if (len(columns) - 1) * spacing.x_mm < MIN_LENGTH_MM:
        raise WallNotFoundError(f"LI and MA run together for under {MIN_LENGTH_MM:g} mm")
    wall = wall.on(columns)
    if (wall.ma.y < wall.li.y).any():
        raise WallNotFoundError("LI lies below MA, so this is not a far wall")
    return Measurement(wall, spacing, thickness_mm(wall, spacing))
