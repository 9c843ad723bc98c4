"""One author's tracings of many images: a folder of contours or masks, or a COCO or CVAT file."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np

from cimtnet.core.errors import CimtError, InputError, NoContourError
from cimtnet.core.scan import Spacing
from cimtnet.core.validity import valid_wall
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.outlines import wall_of_mask, wall_of_polygon
from cimtnet.io.annotations import ANNOTATION_SUFFIXES, AnnotatedImage, Shape, read_annotations
from cimtnet.io.images import IMAGE_SUFFIXES, read_pixels, without_image_suffix
from cimtnet.io.profiles import profile_names, read_contour
from cimtnet.io.walk import walk

ImageShape = tuple[int, ...]
_MASK_ENDING = re.compile(r"[_-](mask|seg|label|gt)$")
_LABELS = {
    "li": re.compile(r"\b(li|lumen intima)\b"),
    "ma": re.compile(r"\b(ma|media adventitia)\b"),
    "wall": re.compile(r"\b(imc|imt|cimt|intima media|wall)\b"),
    "other": re.compile(r"\b(near|lumen(?! intima)|plaque|vein|roi)\b"),
}


class TracingSource(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        """As traced on an image of that shape and scale. None where there is no tracing of `name`."""

    @abstractmethod
    def has(self, name: str) -> bool:
        """Whether there is an entry for that image, even an empty one."""

    @property
    @abstractmethod
    def holds_contour_files(self) -> bool:
        """Whether these could be a results folder's contours, corrected."""

    def valid_wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        """As `wall`, but lines that are no wall are refused."""
        if wall := self.wall(name, shape, spacing):
            with _naming(f"{self.path}, {name}"):
                valid_wall(wall, spacing, shape)
        return wall


def open_tracings(path: Path) -> TracingSource:
    if path.is_dir():
        return TracingFolder(path)
    if path.is_file() and path.suffix.lower() in ANNOTATION_SUFFIXES:
        return AnnotationFile(path)
    raise InputError(f"{path}: there are no tracings; give a folder of contours or masks, or a COCO or CVAT file")


class TracingFolder(TracingSource):
    """`<name>-LI.txt` and `<name>-MA.txt`, or else a binary mask `<name>.png`. Letter case does not matter."""

    @cached_property
    def _files(self) -> dict[str, str]:
        """Contour files by their names, and masks by their images' names, in lower case."""
        files = {}
        for folder, _, names in walk(self.path):
            below = "".join(f"{part}/" for part in folder.relative_to(self.path).parts)
            for name in (below + name for name in names):
                key = name.casefold()
                if key.endswith(".txt"):
                    files[key] = name
                elif (stem := without_image_suffix(key)) != key:
                    files[without_image_suffix(stem)] = name
                    files.setdefault(without_image_suffix(_MASK_ENDING.sub("", stem)), name)
        return files

    def has(self, name: str) -> bool:
        return any(key.casefold() in self._files for key in (name, *profile_names(name)))

    @property
    def holds_contour_files(self) -> bool:
        return not any(Path(name).suffix.lower() in IMAGE_SUFFIXES for name in self._files.values())

    def wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        pair = [self._files.get(file.casefold()) for file in profile_names(name)]
        if all(pair):
            li, ma = (read_contour(self.path / str(file)) for file in pair)
            return Wall(li, ma) if li and ma else None
        if any(pair):
            raise NoContourError(f"{self.path / str(pair[0] or pair[1])} has no partner; give both -LI.txt and -MA.txt")
        if not (file := self._files.get(name.casefold())):
            return None
        mask = read_pixels(self.path / file)
        with _naming(self.path / file):
            _require_same_size(mask.shape, shape)
            return wall_of_mask(mask, spacing)


class AnnotationFile(TracingSource):
    """A polygon around the intima-media complex, or a line each for LI and MA."""

    holds_contour_files = False

    @cached_property
    def _images(self) -> dict[str, AnnotatedImage]:
        """By path, and by every ending of a path that no other image shares."""
        endings = []
        for image in read_annotations(self.path):
            parts = without_image_suffix(image.name.replace("\\", "/")).casefold().split("/")
            endings += [("/".join(parts[first:]), first, image) for first in range(len(parts))]
        counts = Counter(ending for ending, _, _ in endings)
        return {ending: image for ending, first, image in endings if counts[ending] == 1 or not first}

    def _image(self, name: str) -> AnnotatedImage | None:
        """CVAT puts the images of a COCO export into a folder that the file does not name."""
        return self._images.get(name.casefold()) or self._images.get(name.casefold().removeprefix("default/"))

    def has(self, name: str) -> bool:
        return self._image(name) is not None

    def wall(self, name: str, shape: ImageShape, spacing: Spacing) -> Wall | None:
        if not (image := self._image(name)):
            return None
        with _naming(f"{self.path}, {image.name}"):
            _require_same_size(image.shape, shape)
            return _wall_of_shapes(image.shapes, shape, spacing)


def _wall_of_shapes(shapes: Sequence[Shape], image_shape: ImageShape, spacing: Spacing) -> Wall | None:
    def labelled(meaning: str, among: Sequence[Shape]) -> list[Shape]:
        return [s for s in among if _LABELS[meaning].search(re.sub(r"[\W_]+", " ", s.label.casefold()))]

    others = {id(shape) for shape in labelled("other", shapes)}
    if not (shapes := [shape for shape in shapes if id(shape) not in others]):
        return None
    if any(shape.kind == "painted" for shape in shapes):
        raise InputError("it is painted as a run-length mask; export polygons, or PNG masks")
    if any(not np.all(np.abs(shape.points) < 2 * max(image_shape)) for shape in shapes):
        raise InputError("points lie off the image; trace it again")
    li, ma = labelled("li", shapes), labelled("ma", shapes)
    if len(li) == len(ma) == 1 and li[0] is not ma[0]:
        return Wall(Contour.from_points(*li[0].points.T), Contour.from_points(*ma[0].points.T))
    shapes = labelled("wall", shapes) or shapes
    kinds = [shape.kind for shape in shapes]
    if kinds == ["polygon"] and not (li or ma):
        return wall_of_polygon(shapes[0].points, spacing)
    if kinds == ["polyline"] * 2 and not (li or ma):
        upper, lower = sorted((Contour.from_points(*s.points.T) for s in shapes), key=lambda line: line.y.mean())
        return Wall(upper, lower)
    listed = ", ".join(f"{shape.kind} {shape.label!r}" for shape in shapes[:5])
    raise InputError(f"it has {listed}; give one polygon labelled IMC, or two lines labelled LI and MA")


def _require_same_size(traced: ImageShape, image: ImageShape) -> None:
    if tuple(traced) != tuple(image):
        raise InputError(f"it is {traced[1]}x{traced[0]} and the image {image[1]}x{image[0]}; give it at that size")


@contextmanager
def _naming(where: object) -> Iterator[None]:
    try:
        yield
    except CimtError as error:
        raise type(error)(f"{where}: {error}") from error
