"""All that an author, be it a model or a person, marks on one frame."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cimtnet.core.wall import Contour, Wall

FAR, NEAR = "far", "near"


@dataclass(frozen=True)
class Author:
    """A model by its fingerprint, a source of labels by its name, or a person."""

    kind: Literal["model", "file", "person"] = "model"
    name: str = ""


@dataclass(frozen=True)
class Bulb:
    """The column where the common carotid begins to widen, and on which side of it the bulb lies."""

    start_px: float
    on_left: bool

    def past_px(self, x: np.ndarray) -> np.ndarray:
        """How far each column lies inside the bulb; negative in the common carotid."""
        return self.start_px - x if self.on_left else x - self.start_px


@dataclass(frozen=True, eq=False)
class PlaqueOutline:
    """A plaque on the "far" or the "near" `wall`. Of its `lines`, LI is its surface and MA its base.

    A "doubtful" one waits for a reviewer. A "dismissed" one is kept, so that it is not found again.
    """

    wall: str
    lines: Wall
    verdict: Literal["present", "doubtful", "dismissed"] = "present"
    judged_by: str = ""

    def covers(self, x: np.ndarray) -> np.ndarray:
        return (x >= self.lines.li.x[0]) & (x <= self.lines.li.x[-1])


@dataclass(frozen=True)
class Searched:
    """How many columns of each wall showed well enough for the author to look for plaque."""

    far_px: int
    near_px: int


@dataclass(frozen=True, eq=False)
class Tracing:
    """`wall` is the far wall and `near` the LI of the near wall.

    `uncertainty_mm` is the standard error that the author expects of the CIMT, and `flags` are its reasons for a
    person to look. `reader` names the convention that the lines follow. `segment_left_px` is set by a person who
    chose the segment. Only an author that looks for `plaques` on both walls says what it `searched`.
    """

    wall: Wall
    near: Contour | None = None
    bulb: Bulb | None = None
    uncertainty_mm: float | None = None
    flags: tuple[str, ...] = ()
    reader: str = ""
    segment_left_px: float | None = None
    author: Author = Author()
    plaques: tuple[PlaqueOutline, ...] = ()
    searched: Searched | None = None
