"""Random changes to an example. Contours move as points, through the same matrix as the pixels."""

from dataclasses import replace
from typing import Any

import albumentations
import cv2
import numpy as np

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan
from cimtnet.core.tracing import Bulb
from cimtnet.core.wall import Contour, Wall
from cimtnet.models.example import Example
from cimtnet.models.painting import paint_disease
from cimtnet.phantoms.screen import draw_bold_marks, draw_lines
from cimtnet.training.building import build
from cimtnet.training.settings import Augmentation, Target


class Augmenter:
    def __init__(self, settings: Augmentation) -> None:
        self.settings = settings
        transforms = [_photometric(name, config) for name, config in (settings.photometric or {}).items() if config]
        self._photometric = albumentations.Compose(transforms) if transforms else None

    def __call__(self, example: Example, rng: np.random.Generator) -> Example:
        settings = self.settings
        if settings.painted_disease and example.wall and not example.simulated:
            example = paint_disease(example, rng, settings.painted_disease)
        stretch = np.exp(rng.uniform(*np.log(settings.depth_stretch))) if rng.random() < settings.stretch_share else 1.0
        example = replace(_moved(example, self._draw_matrix(example, stretch, rng)), depth_stretch=stretch)
        if settings.drawn_lines and rng.random() < settings.drawn_lines:
            example = replace(example, drawn=draw_lines(rng, example.scan, example.wall))
        elif settings.bold_marks and example.wall and rng.random() < settings.bold_marks:
            example = replace(example, drawn=draw_bold_marks(rng, example.scan, example.wall))
        if not self._photometric:
            return example
        # Seeded for each sample; left alone, every loader worker would repeat the same draws.
        self._photometric.set_random_seed(int(rng.integers(2**31)))
        return replace(example, scan=Scan(self._photometric(image=example.scan.pixels)["image"], example.scan.spacing))

    def _draw_matrix(self, example: Example, stretch: float, rng: np.random.Generator) -> np.ndarray:
        settings, scan = self.settings, example.scan
        angle, shear = np.radians(rng.triangular(-1, 0, 1, 2) * (settings.rotation_deg, settings.shear_deg))
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        in_mm = rotation @ [[1, np.tan(shear)], [0, 1]] @ np.diag([rng.choice([-1, 1]), stretch])
        spacing = np.array([scan.spacing.x_mm, scan.spacing.y_mm])
        linear = in_mm * spacing / spacing[:, None]
        centre = np.array([(scan.width - 1) / 2, example.wall.ma.y.mean() if example.wall else scan.height / 2])
        shift = rng.uniform(-settings.shift_mm, settings.shift_mm, 2) / spacing
        return np.column_stack([linear, centre + shift - linear @ centre])


def _photometric(name: str, config: Target) -> Any:
    key = f"model.augmentation.photometric.{name}"
    if not _changes_grey_values_only(transform := build(key, config)):
        raise InputError(
            f"{key} may move pixels, and the contours would not follow; name one of albumentations' pixel-level "
            "transforms, and set rotation, shear, shift and stretch in model.augmentation"
        )
    return transform


def _changes_grey_values_only(transform: Any) -> bool:
    if isinstance(transform, albumentations.BaseCompose):
        return all(map(_changes_grey_values_only, transform.transforms))
    return isinstance(transform, albumentations.ImageOnlyTransform)


def _moved(example: Example, matrix: np.ndarray) -> Example:
    scan, wall, bulb = example.scan, example.wall, example.bulb
    if bulb and wall:
        start_px, _ = matrix @ [bulb.start_px, np.interp(bulb.start_px, wall.li.x, wall.li.y), 1]
        bulb = Bulb(start_px, on_left=bulb.on_left != (matrix[0, 0] < 0))
    return replace(
        example,
        scan=Scan(cv2.warpAffine(scan.pixels, matrix, (scan.width, scan.height), flags=cv2.INTER_LINEAR), scan.spacing),
        wall=wall and _move(wall, matrix),
        near_wall=example.near_wall and _move(example.near_wall, matrix),
        lumen=example.lumen and _move(example.lumen, matrix),
        plaques=tuple(replace(plaque, lines=_move(plaque.lines, matrix)) for plaque in example.plaques),
        bulb=bulb,
    )


def _move(wall: Wall, matrix: np.ndarray) -> Wall:
    def move(contour: Contour) -> tuple[Contour, np.ndarray]:
        x, y = matrix @ [contour.x, contour.y, np.ones(len(contour.x))]
        x, order = np.unique(x, return_index=True)
        return Contour(x, y[order]), order

    (li, order), (ma, _) = move(wall.li), move(wall.ma)
    return Wall(li, ma, None if wall.confidence is None else wall.confidence[order])
