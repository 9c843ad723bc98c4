"""Samples for the stages of ribbon."""

import numpy as np

from cimtnet.core.tracing import FAR
from cimtnet.imaging.grid import Axis
from cimtnet.imaging.straighten import smooth
from cimtnet.models.example import Example, Labels
from cimtnet.models.ribbon.loss import near_loss, trace_loss, vessel_loss
from cimtnet.models.ribbon.strips import FAR_STRIP, NEAR_STRIP, Strip
from cimtnet.models.ribbon.vessel_samples import cut_overview
from cimtnet.models.stage import Sample, Stage
from cimtnet.phantoms.shapes import ripple

# About as wide as whole scans. Taught on narrow crops, the networks lean on the padding and read 15 µm thick.
_FAR_COLUMNS, _NEAR_COLUMNS = 64, 24
_OFF_THE_WALL = 0.06
_USUAL_LUMEN_MM = 6.0
_DRAWN_ON_THE_WALL_MM, _DRAWN_CLEAR_OF_THE_WALL_MM = 0.7, 1.2


def stages() -> dict[str, Stage]:
    return {
        "vessel": Stage(cut_overview, vessel_loss),
        "trace": Stage(_cut_far_strip, trace_loss),
        "near": Stage(_cut_near_strip, near_loss),
    }


def _cut_far_strip(example: Example, rng: np.random.Generator) -> Sample:
    columns = _columns(example, FAR_STRIP, _FAR_COLUMNS, rng)
    labels = example.labels(columns.centres_px)
    sample = _cut(example, FAR_STRIP, columns, labels, labels.middle, np.stack([labels.li, labels.ma]), rng)
    from_wall_mm = _drawn_lines_from_wall_mm(example, columns.centres_px, labels)
    drawn = from_wall_mm < _DRAWN_ON_THE_WALL_MM
    return sample | {
        "real": np.full((1, 1), not example.simulated),
        "stretch": np.full((1, 1), example.depth_stretch),
        "plain": ~example.on_plaque(columns.centres_px, FAR),
        "drawn": drawn,
        "drawn_known": sample["on_wall"] * (drawn | (from_wall_mm > _DRAWN_CLEAR_OF_THE_WALL_MM)),
    }


def _drawn_lines_from_wall_mm(example: Example, x: np.ndarray, wall: Labels) -> np.ndarray:
    """For each column, how far the nearest one lies outside the wall."""
    apart_px = np.full(len(x), np.inf)
    for line in example.drawn:
        depth_px = np.interp(x, line.x, line.y, np.inf, np.inf)
        apart_px = np.minimum(apart_px, np.maximum(wall.li - depth_px, depth_px - wall.ma))
    return apart_px * example.scan.spacing.y_mm


def _cut_near_strip(example: Example, rng: np.random.Generator) -> Sample:
    columns = _columns(example, NEAR_STRIP, _NEAR_COLUMNS, rng)
    labels = example.near_labels(columns.centres_px)
    course = labels.li
    if not example.near_wall:  # it teaches nothing, but the batch's statistics should be those of near walls
        course = example.labels(columns.centres_px).li - _USUAL_LUMEN_MM / example.scan.spacing.y_mm
    return _cut(example, NEAR_STRIP, columns, labels, course, labels.li[None], rng)


def _columns(example: Example, strip: Strip, count: int, rng: np.random.Generator) -> Axis:
    step_px = strip.column_mm / example.scan.spacing.x_mm * rng.uniform(0.85, 1.15)
    centre = (example.random_column(rng) + example.random_column(rng)) / 2
    return Axis(centre - step_px * count / 2, step_px, count)


def _cut(
    example: Example,
    strip: Strip,
    columns: Axis,
    labels: Labels,
    course_px: np.ndarray,
    lines_px: np.ndarray,
    rng: np.random.Generator,
) -> Sample:
    """The strip misses the wall's course by about as much as the first network does, and now and then wholly."""
    spacing = example.scan.spacing
    miss_mm = rng.normal(0, 0.17) + rng.uniform(0, 0.18) * ripple(rng, columns.centres_px * spacing.x_mm, 7)
    if rng.random() < _OFF_THE_WALL:
        miss_mm += rng.choice([-1, -1, 1]) * rng.uniform(4, 12)
    middle_px = smooth(course_px, rng.uniform(0.8, 1.6) / strip.column_mm) + miss_mm / spacing.y_mm
    depths_mm = (lines_px - middle_px) * spacing.y_mm
    in_strip = (np.abs(depths_mm) < strip.offsets_mm[-1]).all(axis=0)
    return {
        "image": strip.cut(example.scan, columns, middle_px)[None],
        "depths_mm": depths_mm,
        "visible": labels.visible * in_strip,
        "known": labels.known,
        "on_wall": in_strip * labels.known * (example.wall is not None),
    }
