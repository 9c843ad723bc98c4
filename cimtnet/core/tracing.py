"""All that an author, be it a model or a person, marks on one frame."""

from dataclasses import dataclass
from typing import Literal

from cimtnet.core.wall import Contour, Wall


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


@dataclass(frozen=True, eq=False)
class Tracing:
    """`wall` is the far wall and `near` the LI of the near wall.

    `uncertainty_mm` is the standard error that the author expects of the CIMT, and `flags` are its reasons for a
    person to look. `reader` names the convention that the lines follow. `segment_left_px` is set by a person who
    chose the segment.
    """

    wall: Wall
    near: Contour | None = None
    bulb: Bulb | None = None
    uncertainty_mm: float | None = None
    flags: tuple[str, ...] = ()
    reader: str = ""
    segment_left_px: float | None = None
    author: Author = Author()
