"""Samples for the DenseNet UNet."""

from functools import partial

import numpy as np

from cimtnet.core.errors import InputError, WallNotFoundError
from cimtnet.imaging.contour_head import soft_mask
from cimtnet.methods.learned.dense_unet import COLUMNS, ROWS, crop_pad_resize
from cimtnet.training.examples import Example
from cimtnet.training.stages.base import Sample, Stage, bce_plus_dice, mask_sample


def build(*, crop: list[int]) -> dict[str, Stage]:
    rows, columns = crop
    if rows % 32 or columns % 32 or not (0 < rows <= ROWS and 0 < columns <= COLUMNS):
        raise InputError(f"model.sampling.crop is {crop}; give multiples of 32, at most [{ROWS},{COLUMNS}]")
    return {"wall": Stage(partial(_cut, rows=rows, columns=columns), bce_plus_dice)}


def _cut(example: Example, rng: np.random.Generator, rows: int, columns: int) -> Sample:
    try:
        image, grid = crop_pad_resize(example.scan)
    except WallNotFoundError:
        blank = np.zeros((rows, columns))
        return mask_sample(blank, blank, np.ones(columns))
    x = np.array([example.random_column(rng)])
    left = int(np.clip(grid.columns.from_scan(x)[0] - columns / 2, 0, COLUMNS - columns))
    top = int(np.clip(grid.rows.from_scan(example.labels(x).middle)[0] - rng.uniform(0.1, 0.95) * rows, 0, ROWS - rows))
    labels = example.labels(grid.columns.part(left, columns).centres_px)
    mask = soft_mask(grid.rows.part(top, rows), labels.li, labels.ma) * (labels.visible > 0.5)
    return mask_sample(image[top : top + rows, left : left + columns], mask, labels.known)
