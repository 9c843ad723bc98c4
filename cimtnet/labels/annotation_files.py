"""The polylines and polygons of COCO's JSON and of CVAT's XML for images."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from cimtnet.core.errors import InputError, first_line
from cimtnet.io.text import read_text

ANNOTATION_SUFFIXES = (".json", ".xml")
_COCO_SUBSET = re.compile(r"(instances|person_keypoints)_(.+)\.json")
# Both formats count from the corner of the first pixel, and we from its centre.
_CORNER_TO_CENTRE_PX = 0.5


@dataclass(frozen=True)
class Shape:
    """`kind` is "polyline", "polygon", or "painted" for a run-length mask, which has no `points`. Those are (x, y)."""

    label: str
    kind: str
    points: np.ndarray


@dataclass(frozen=True)
class AnnotatedImage:
    """`shape` is its rows and columns, as the annotator saw it. CVAT exports each `subset` to a folder of its own."""

    name: str
    shape: tuple[int, int]
    subset: str = ""
    shapes: list[Shape] = field(default_factory=list)

    @property
    def path(self) -> str:
        name = self.name.replace("\\", "/")
        return name if not self.subset or self.subset in name.split("/") else f"{self.subset}/{name}"


def subset_of(path: Path) -> str:
    """`Train` for CVAT's `instances_Train.json`, and nothing for a file with another kind of name."""
    named = _COCO_SUBSET.fullmatch(path.name)
    return named[2] if named else ""


def read_annotations(path: Path) -> list[AnnotatedImage]:
    is_coco = path.suffix.lower() == ".json"
    try:
        text = read_text(path)
        images = _from_coco(json.loads(text), subset_of(path)) if is_coco else _from_cvat(ElementTree.fromstring(text))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError, ElementTree.ParseError) as error:
        wanted = "COCO" if is_coco else "CVAT for images 1.1"
        raise InputError(f"{path}: this is not {wanted} ({first_line(error)}); export it in that format") from error
    if is_coco and not any(image.shapes for image in images):
        raise InputError(
            f"{path}: it holds no outline or line, and CVAT's COCO export leaves polylines out; "
            "export them as CVAT for images 1.1"
        )
    return images


def _shape(label: str, kind: str, numbers: Any = ()) -> Shape:
    return Shape(label, kind, np.array(numbers, float).reshape(-1, 2) - _CORNER_TO_CENTRE_PX)


def _from_coco(content: Any, subset: str) -> list[AnnotatedImage]:
    labels = {category["id"]: category["name"] for category in content["categories"]}
    images = {
        image["id"]: AnnotatedImage(str(image["file_name"]), (int(image["height"]), int(image["width"])), subset)
        for image in content["images"]
    }
    if len(images) < len(content["images"]):
        raise ValueError("two images have one id")
    for annotation in content["annotations"]:
        label, shapes = labels[annotation["category_id"]], images[annotation["image_id"]].shapes
        outlines = annotation.get("segmentation") or []
        if isinstance(outlines, dict):
            shapes.append(_shape(label, "painted"))
        else:
            shapes += [_shape(label, "polygon", outline) for outline in outlines]
        if annotation.get("keypoints") and not outlines:
            keypoints = np.reshape(annotation["keypoints"], (-1, 3))  # x, y, and 0 where not placed
            shapes.append(_shape(label, "polyline", keypoints[keypoints[:, 2] > 0, :2]))
    return list(images.values())


def _from_cvat(root: ElementTree.Element) -> list[AnnotatedImage]:
    if root.tag != "annotations" or root.find("track") is not None:
        raise ValueError("it has no <image> elements")
    images = []
    for image in root.iter("image"):
        shapes = []
        for element in image:
            label = element.get("label", "")
            if element.tag in ("polygon", "polyline", "points"):
                kind = "polygon" if element.tag == "polygon" else "polyline"
                shapes.append(_shape(label, kind, element.attrib["points"].replace(";", ",").split(",")))
            elif element.tag == "mask":
                shapes.append(_shape(label, "painted"))
        size = int(image.attrib["height"]), int(image.attrib["width"])
        images.append(AnnotatedImage(image.attrib["name"], size, image.get("subset", ""), shapes))
    return images
