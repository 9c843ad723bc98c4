"""Samples for a network that segments the whole resized scan."""

from functools import partial

import numpy as np

from cimtnet.core.errors import InputError, WallNotFoundError
from cimtnet.imaging.contour_head import soft_mask
from cimtnet.models.example import Example
from cimtnet.models.mask.loss import on_known_columns
from cimtnet.models.mask.method import crop_pad_resize
from cimtnet.models.stage import Sample, Stage

# Where in a crop the wall may lie, as shares of its height.
_WALL_DEPTH = (0.1, 0.95)


def stages(*, size: list[int], crop: list[int] | None) -> dict[str, Stage]:
    """`size` is the rows and columns of the whole input, and `crop` those of a sample; None is the whole."""
    (rows, columns), (crop_rows, crop_columns) = size, crop or size
    if not (0 < crop_rows <= rows and 0 < crop_columns <= columns):
        raise InputError(f"model.sampling.crop is {crop}; give at most [{rows},{columns}]")
    cut = partial(_cut, size=(rows, columns), rows=crop_rows, columns=crop_columns)
    return {"wall": Stage(cut, on_known_columns, (rows, columns))}


def mask_sample(image: np.ndarray, mask: np.ndarray, known: np.ndarray) -> Sample:
    return {"image": image[None], "mask": mask[None], "known": known[None, None]}


def _cut(example: Example, rng: np.random.Generator, size: tuple[int, int], rows: int, columns: int) -> Sample:
    try:
        image, grid = crop_pad_resize(example.scan, size)
    except WallNotFoundError:
        blank = np.zeros((rows, columns))
        return mask_sample(blank, blank, np.ones(columns))
    x = np.array([example.random_column(rng)])
    wall_row = grid.rows.from_scan(example.labels(x).middle)[0]
    left = int(np.clip(grid.columns.from_scan(x)[0] - columns / 2, 0, size[1] - columns))
    top = int(np.clip(wall_row - rng.uniform(*_WALL_DEPTH) * rows, 0, size[0] - rows))
    labels = example.labels(grid.columns.part(left, columns).centres_px)
    mask = soft_mask(grid.rows.part(top, rows), labels.li, labels.ma) * (labels.visible > 0.5)
    return mask_sample(image[top : top + rows, left : left + columns], mask, labels.known)
