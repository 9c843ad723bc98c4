"""The polylines and polygons of COCO's JSON and of CVAT's XML for images."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from cimtnet.core.errors import InputError, first_line
from cimtnet.io.text import read_text

ANNOTATION_SUFFIXES = (".json", ".xml")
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
    """`shape` is its rows and columns, as the annotator saw it."""

    name: str
    shape: tuple[int, int]
    shapes: list[Shape] = field(default_factory=list)


def read_annotations(path: Path) -> list[AnnotatedImage]:
    is_coco = path.suffix.lower() == ".json"
    try:
        text = read_text(path)
        return _from_coco(json.loads(text)) if is_coco else _from_cvat(ElementTree.fromstring(text))
    except (ValueError, KeyError, TypeError, RecursionError, ElementTree.ParseError) as error:
        wanted = "COCO" if is_coco else "CVAT for images 1.1"
        raise InputError(f"{path}: this is not {wanted} ({first_line(error)}); export it in that format") from error


def _shape(label: str, kind: str, numbers: Any = ()) -> Shape:
    return Shape(label, kind, np.array(numbers, float).reshape(-1, 2) - _CORNER_TO_CENTRE_PX)


def _from_coco(content: Any) -> list[AnnotatedImage]:
    labels = {category["id"]: category["name"] for category in content["categories"]}
    images = {i["id"]: AnnotatedImage(i["file_name"], (int(i["height"]), int(i["width"]))) for i in content["images"]}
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
        images.append(AnnotatedImage(image.attrib["name"], size, shapes))
    return images
