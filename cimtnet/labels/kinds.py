"""One frame's label, of each kind: a pair of contour files, a mask, or an entry of an annotation file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cimtnet.core.errors import CimtError, InputError, NoContourError
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.outlines import wall_of_mask, wall_of_polygon
from cimtnet.io.profiles import read_contour
from cimtnet.labels.annotation_files import AnnotatedImage, Shape
from cimtnet.labels.mask_files import means, read_wall_area, require_same_size

ImageShape = tuple[int, ...]
_SHAPES_LISTED = 5


class Label(ABC):
    """As text, it says where it lies."""

    @abstractmethod
    def wall(self, shape: ImageShape, spacing: Spacing, wall_class: Sequence[str]) -> Wall | None:
        """As traced on an image of that shape and scale. None for an empty label."""


@dataclass(frozen=True, slots=True)
class ContourFiles(Label):
    li: str | None
    ma: str | None

    def __str__(self) -> str:
        return str(self.li or self.ma)

    def wall(self, shape: ImageShape, spacing: Spacing, wall_class: Sequence[str]) -> Wall | None:
        if not (self.li and self.ma):
            raise NoContourError(f"{self} has no partner; give both -LI.txt and -MA.txt")
        li, ma = read_contour(Path(self.li)), read_contour(Path(self.ma))
        return Wall(li, ma) if li and ma else None


@dataclass(frozen=True, slots=True)
class MaskFile(Label):
    path: str

    def __str__(self) -> str:
        return self.path

    def wall(self, shape: ImageShape, spacing: Spacing, wall_class: Sequence[str]) -> Wall | None:
        with naming(self):
            return wall_of_mask(read_wall_area(Path(self.path), shape, spacing, wall_class), spacing)


@dataclass(frozen=True, slots=True, eq=False)
class Annotation(Label):
    """A polygon around the intima-media complex, or a line each for LI and MA."""

    path: str
    image: AnnotatedImage

    def __str__(self) -> str:
        return f"{self.path}, {self.image.name}"

    def wall(self, shape: ImageShape, spacing: Spacing, wall_class: Sequence[str]) -> Wall | None:
        with naming(self):
            require_same_size(self.image.shape, shape)
            shapes = _of_the_wall(self.image.shapes, wall_class)
            return _wall_of_shapes(shapes, shape, spacing) if shapes else None


@contextmanager
def naming(label: Label) -> Iterator[None]:
    try:
        yield
    except CimtError as error:
        if str(error).startswith(str(label)):
            raise
        raise type(error)(f"{label}: {error}") from error


def _labelled(meaning: str, shapes: Sequence[Shape]) -> list[Shape]:
    return [shape for shape in shapes if means(shape.label, meaning)]


def _of_the_wall(shapes: Sequence[Shape], wall_class: Sequence[str]) -> list[Shape]:
    if not wall_class:
        others = {id(shape) for shape in _labelled("other", shapes)}
        return [shape for shape in shapes if id(shape) not in others]
    wanted = {name.casefold() for name in wall_class}
    chosen = [shape for shape in shapes if shape.label.casefold() in wanted]
    if shapes and not chosen:
        raise InputError(f"it has no class {' or '.join(wall_class)}, but {_listed(shapes)}; name the wall's class")
    return chosen


def _wall_of_shapes(shapes: Sequence[Shape], image_shape: ImageShape, spacing: Spacing) -> Wall:
    if any(shape.kind == "painted" for shape in shapes):
        raise InputError("it is painted as a run-length mask; export polygons, or PNG masks")
    if any(not np.all(np.abs(shape.points) < 2 * max(image_shape)) for shape in shapes):
        raise InputError("points lie off the image; trace it again")
    li, ma = _labelled("li", shapes), _labelled("ma", shapes)
    if len(li) == len(ma) == 1 and li[0] is not ma[0]:
        return Wall(Contour.from_points(*li[0].points.T), Contour.from_points(*ma[0].points.T))
    shapes = _labelled("wall", shapes) or shapes
    kinds = [shape.kind for shape in shapes]
    if kinds == ["polygon"] and not (li or ma):
        return wall_of_polygon(shapes[0].points, spacing)
    if kinds == ["polyline"] * 2 and not (li or ma):
        lines = [Contour.from_points(*shape.points.T) for shape in shapes]
        return Wall(*sorted(lines, key=lambda line: line.y.mean()))  # type: ignore[arg-type]
    raise InputError(f"it has {_listed(shapes)}; give one polygon labelled IMC, or two lines labelled LI and MA")


def _listed(shapes: Sequence[Shape]) -> str:
    return ", ".join(f"{shape.kind} {shape.label!r}" for shape in shapes[:_SHAPES_LISTED])
