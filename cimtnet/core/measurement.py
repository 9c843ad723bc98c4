"""The numbers that a traced wall gives, and the reasons to doubt them."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cimtnet.core.distances import thickness_mm
from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.scan import Spacing
from cimtnet.core.stretches import runs
from cimtnet.core.wall import Wall

MIN_LENGTH_MM = 1.0
SEGMENT_MM = 10.0
# Ribbon has already dropped the columns that it doubts, so the mean of the rest is high.
LOW_CONFIDENCE = 0.97
COARSE_MM_PER_PX = 0.12
THINNEST_MM = 0.25
# Mannheim consensus: plaque stands 0.5 mm or 50% above its surroundings, or is over 1.5 mm thick.
_PLAQUE_RISE_MM, _PLAQUE_RISE_SHARE, _PLAQUE_MM = 0.5, 0.5, 1.5
_NARROWEST_PLAQUE_MM = 1.0


@dataclass(frozen=True)
class Segment:
    """10 mm of wall. Its ends are in mm from the image's left edge."""

    mean_mm: float
    max_mm: float
    left_mm: float
    right_mm: float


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

    @property
    def confidence(self) -> float | None:
        return None if self.wall.confidence is None else float(self.wall.confidence.mean())

    @cached_property
    def plaque(self) -> np.ndarray:
        """For each column, whether it is in a plaque. The surroundings are the stretch's median."""
        usual = np.partition(self.thickness_mm, middle := len(self.thickness_mm) // 2)[middle]
        raised = self.thickness_mm > min(usual + min(_PLAQUE_RISE_MM, _PLAQUE_RISE_SHARE * usual), _PLAQUE_MM)
        for run in runs(raised):
            raised[run] = (run.stop - run.start) * self.spacing.x_mm >= _NARROWEST_PLAQUE_MM
        return raised

    @cached_property
    def segment(self) -> Segment | None:
        """The most confident plaque-free 10 mm or, from a method without confidence, the most even."""
        count = math.ceil(SEGMENT_MM / self.spacing.x_mm) + 1

        def sliding_mean(values: np.ndarray) -> np.ndarray:
            sums = np.concatenate([[0], np.cumsum(values)])
            return (sums[count:] - sums[:-count]) / count

        clear = sliding_mean(self.plaque) == 0
        if not clear.any():
            return None
        if self.wall.confidence is None:
            merit = sliding_mean(self.thickness_mm) ** 2 - sliding_mean(self.thickness_mm**2)
        else:
            merit = sliding_mean(self.wall.confidence)
        first = int(np.where(clear, merit, -np.inf).argmax())
        thickness, x_mm = self.thickness_mm[first : first + count], self.wall.li.x * self.spacing.x_mm
        return Segment(*map(float, (thickness.mean(), thickness.max(), x_mm[first], x_mm[first + count - 1])))

    @property
    def flags(self) -> list[str]:
        """Why a person should look at this scan. Empty when there is no reason."""
        reasons = {
            "plaque": self.plaque.any(),
            f"under {SEGMENT_MM:g} mm of usable wall": self.segment is None,
            "low confidence": self.confidence is not None and self.confidence < LOW_CONFIDENCE,
            "pixels too coarse": self.spacing.y_mm > COARSE_MM_PER_PX,
            "too thin to be a wall": self.cimt_mean_mm < THINNEST_MM,
        }
        return [reason for reason, applies in reasons.items() if applies]


def measure_wall(wall: Wall, spacing: Spacing) -> Measurement:
    """Measure over the whole columns that both interfaces cover."""
    columns = wall.columns
    if (len(columns) - 1) * spacing.x_mm < MIN_LENGTH_MM:
        raise WallNotFoundError(f"LI and MA run together for under {MIN_LENGTH_MM:g} mm")
    wall = wall.on(columns)
    if (wall.ma.y < wall.li.y).any():
        raise WallNotFoundError("LI lies below MA, so this is not a far wall")
    return Measurement(wall, spacing, thickness_mm(wall, spacing))
