"""What the page may ask for."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

Pixel = Annotated[float, Field(ge=-1e5, le=1e5)]
Clicks = Annotated[list[tuple[Pixel, Pixel]], Field(max_length=500)]


class Reader(BaseModel):
    """A `blind_round` above 0 hides every tracing but that reader's own of that round."""

    reader: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60)]
    blind_round: Annotated[int, Field(ge=0, le=99)] = 0


class Place(Reader):
    """Without a `frame`, the one that stands for the scan."""

    id: str
    frame: int | None = None


class Decide(BaseModel):
    kind: Literal["accepted", "rejected"]
    note: Annotated[str, Field(max_length=300)] = ""


class Drag(BaseModel):
    kind: Literal["drag"]
    line: Literal["li", "ma", "near"]
    to: tuple[Pixel, Pixel]
    reach_mm: Annotated[float, Field(ge=0.3, le=100)]
    snap: bool


class MoveEnd(BaseModel):
    kind: Literal["left", "right"]
    x: Pixel


class MoveSegment(BaseModel):
    kind: Literal["segment"]
    x: Pixel


class Draw(BaseModel):
    kind: Literal["draw"]
    first: Clicks
    second: Clicks
    snap: bool


class PickVessel(BaseModel):
    kind: Literal["vessel"]
    at: tuple[Pixel, Pixel]


class JudgePlaque(BaseModel):
    """The frame's plaque of that `index`, from the left."""

    kind: Literal["plaque"]
    index: Annotated[int, Field(ge=0)]
    verdict: Literal["present", "dismissed"]


class Discard(BaseModel):
    """Back to the lines of the model or the label, in this frame."""

    kind: Literal["discard"]


class Restore(BaseModel):
    """Back to the state in which those decisions stood."""

    kind: Literal["restore"]
    decisions: Annotated[list[str], Field(max_length=50)]


Action = Decide | Drag | MoveEnd | MoveSegment | Draw | PickVessel | JudgePlaque | Discard | Restore


class Change(Place):
    """`version` is that of the view that the reader saw. A `preview` is not stored."""

    version: int
    action: Annotated[Action, Field(discriminator="kind")]
    preview: bool = False


class Rescale(Place):
    """Two ticks, `apart_mm` from each other. Without `ticks`, the scan goes back to its own scale."""

    ticks: tuple[tuple[Pixel, Pixel], tuple[Pixel, Pixel]] | None
    apart_mm: Annotated[float, Field(gt=0, le=200)] = 5
    all_like_it: bool = False
