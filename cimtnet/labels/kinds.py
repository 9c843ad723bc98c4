"""One frame's label, of each kind: a pair of contour files, a mask, or an entry of an annotation file."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cimtnet.core.errors import CimtError, InputError, NoContourError
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.outlines import wall_of_mask, wall_of_polygon
from cimtnet.io.profiles import read_contour, read_points
from cimtnet.labels.annotation_files import AnnotatedImage, Shape
from cimtnet.labels.mask_files import means, read_area, require_same_size

ImageShape = tuple[int, ...]
_SHAPES_LISTED = 5
_OF_AN_ARTERY = "li", "ma", "wall", "plaque", "other"
_PAINTED = "it is painted as a run-length mask; export polygons, or PNG masks"


class Label(ABC):
    """As text, it says where it lies."""

    @abstractmethod
    def wall(self, shape: ImageShape, spacing: Spacing, wall_class: Sequence[str]) -> Wall | None:
        """As traced on an image of that shape and scale. None for an empty label."""

    def plaque_area(self, shape: ImageShape, spacing: Spacing, classes: Sequence[str]) -> np.ndarray:
        """For each pixel, whether the label marks it as plaque. `classes` name that among several."""
        raise InputError(f"{self}: this is a line of a wall; give each plaque as a mask or an outline")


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
            return wall_of_mask(read_area(Path(self.path), shape, spacing, wall_class), spacing)

    def plaque_area(self, shape: ImageShape, spacing: Spacing, classes: Sequence[str]) -> np.ndarray:
        with naming(self):
            return read_area(Path(self.path), shape, spacing, classes, of_plaque=True)


@dataclass(frozen=True, slots=True)
class OutlineFile(Label):
    """The corners of one polygon, as a contour file has its points."""

    path: str

    def __str__(self) -> str:
        return self.path

    def wall(self, shape: ImageShape, spacing: Spacing, wall_class: Sequence[str]) -> Wall | None:
        raise InputError(f"{self}: one outline serves for a plaque only; give -LI.txt and -MA.txt")

    def plaque_area(self, shape: ImageShape, spacing: Spacing, classes: Sequence[str]) -> np.ndarray:
        with naming(self):
            return _filled([read_points(Path(self.path))], shape)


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

    def plaque_area(self, shape: ImageShape, spacing: Spacing, classes: Sequence[str]) -> np.ndarray:
        with naming(self):
            require_same_size(self.image.shape, shape)
            wanted, shapes = {name.casefold() for name in classes}, self.image.shapes
            chosen = [s for s in shapes if s.label.casefold() in wanted] if wanted else _labelled("plaque", shapes)
            if any(each.kind == "painted" for each in chosen):
                raise InputError(_PAINTED)
            unknown = [each for each in shapes if not any(means(each.label, part) for part in _OF_AN_ARTERY)]
            if unknown and not wanted:
                raise InputError(f"it has {_listed(unknown)}; name every class that is plaque with data.plaque_class=")
            return _filled([each.points for each in chosen], shape)


def _filled(polygons: Sequence[np.ndarray], shape: ImageShape) -> np.ndarray:
    area = np.zeros(shape, np.uint8)
    for points in filter(len, polygons):
        if not ((points > -1).all() and (points < shape[::-1]).all()):
            raise InputError(f"points lie off the {shape[1]}x{shape[0]} image; give pixels, x before y")
        if points.max() <= 1:
            raise InputError("its points are shares of the image, from 0 to 1; give pixels")
        cv2.fillPoly(area, [points.round().astype(np.int32)], 1)
    return area > 0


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
        raise InputError(_PAINTED)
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
