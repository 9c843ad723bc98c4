"""Samples for the two stages of the dilated UNet."""

import numpy as np

from cimtnet.imaging.contour_head import soft_mask
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.models.dilated_unet.method import (
    WALL_ROW_MM,
    WINDOW_COLUMNS,
    WINDOW_ROWS,
    WINDOW_SHIFT_ROWS,
    far_wall_rows,
    stretch_to_range,
)
from cimtnet.models.example import Example
from cimtnet.models.mask.loss import on_known_columns
from cimtnet.models.mask.samples import mask_sample
from cimtnet.models.stage import Sample, Stage


def stages() -> dict[str, Stage]:
    return {"far_wall": Stage(_cut_far_wall, on_known_columns), "wall": Stage(_cut_wall, on_known_columns)}


def _columns(example: Example, rng: np.random.Generator) -> Axis:
    return Axis(round(example.random_column(rng)) - WINDOW_COLUMNS // 2, 1, WINDOW_COLUMNS)


def _cut_far_wall(example: Example, rng: np.random.Generator) -> Sample:
    grid = Grid(far_wall_rows(example.scan), _columns(example, rng))
    labels = example.labels(grid.columns.centres_px)
    below = soft_mask(grid.rows, labels.middle, labels.middle + 10 * example.scan.height)
    return mask_sample(stretch_to_range(grid.sample(example.scan.pixels)), below * (labels.visible > 0.5), labels.known)


def _cut_wall(example: Example, rng: np.random.Generator) -> Sample:
    columns = _columns(example, rng)
    labels = example.labels(columns.centres_px)
    step_px = WALL_ROW_MM / example.scan.spacing.y_mm
    above = WINDOW_ROWS / 2 + rng.uniform(-1.3, 1.3) * WINDOW_SHIFT_ROWS
    grid = Grid(Axis(labels.middle.mean() - above * step_px, step_px, WINDOW_ROWS), columns)
    mask = soft_mask(grid.rows, labels.li, labels.ma) * (labels.visible > 0.5)
    return mask_sample(stretch_to_range(grid.sample(example.scan.pixels)), mask, labels.known)
