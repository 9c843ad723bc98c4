"""Samples for the two stages of ribbon."""

import numpy as np

from cimtnet.datasets.phantoms.anatomy import ripple
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.straighten import smooth
from cimtnet.models.example import Example
from cimtnet.models.ribbon.loss import locate_loss, trace_loss
from cimtnet.models.ribbon.method import (
    STRIP_COLUMN_MM,
    STRIP_OFFSETS_MM,
    cut_strip,
    locate_grid,
    normalise,
)
from cimtnet.models.stage import Sample, Stage

# About as wide as whole scans. Taught on narrow crops, the networks lean on the padding and read 15 µm thick.
_LOCATE_ROWS, _LOCATE_COLUMNS, _STRIP_COLUMNS = 144, 40, 72
_OFF_THE_WALL = 0.06


def stages() -> dict[str, Stage]:
    return {"locate": Stage(_cut_overview, locate_loss), "trace": Stage(_cut_strip, trace_loss)}


def _cut_overview(example: Example, rng: np.random.Generator) -> Sample:
    whole = locate_grid(example.scan)
    x = np.array([example.random_column(rng)])

    def around(axis: Axis, px: np.ndarray, count: int) -> Axis:
        first = axis.from_scan(px)[0] - rng.uniform(0.2, 0.8) * count
        first = np.clip(first, min(axis.count - count, 0), max(axis.count - count, 0)) + rng.uniform(-1, 1)
        return axis.part(first, count)

    grid = Grid(around(whole.rows, example.labels(x).middle, _LOCATE_ROWS), around(whole.columns, x, _LOCATE_COLUMNS))
    labels = example.labels(grid.columns.centres_px)
    row = grid.rows.from_scan(labels.middle)
    visible = labels.visible * ((row > 0) & (row < _LOCATE_ROWS - 1))
    image = normalise(grid.sample(example.scan.pixels))
    return {"image": image[None], "row": row, "visible": visible, "known": labels.known}


def _cut_strip(example: Example, rng: np.random.Generator) -> Sample:
    spacing = example.scan.spacing
    step_px = STRIP_COLUMN_MM / spacing.x_mm * rng.uniform(0.85, 1.15)
    centre = (example.random_column(rng) + example.random_column(rng)) / 2
    columns = Axis(centre - step_px * _STRIP_COLUMNS / 2, step_px, _STRIP_COLUMNS)
    labels = example.labels(columns.centres_px)
    x_mm = columns.centres_px * spacing.x_mm
    miss_mm = rng.normal(0, 0.18) + rng.uniform(0, 0.18) * ripple(rng, x_mm, 7)
    if rng.random() < _OFF_THE_WALL:
        miss_mm += rng.choice([-1, -1, 1]) * rng.uniform(4, 12)
    middle_px = smooth(labels.middle, 3) + miss_mm / spacing.y_mm
    depths_mm = (np.stack([labels.li, labels.ma]) - middle_px) * spacing.y_mm
    in_strip = (np.abs(depths_mm) < STRIP_OFFSETS_MM[-1]).all(axis=0)
    return {
        "image": cut_strip(example.scan, columns, middle_px)[None],
        "depths_mm": depths_mm,
        "visible": labels.visible * in_strip,
        "known": labels.known,
        "real": np.full((1, 1), not example.simulated),
    }
