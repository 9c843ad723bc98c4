"""Samples and losses for the two stages of ribbon."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from cimtnet.datasets.phantoms.anatomy import ripple
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.learned.ribbon import (
    STRIP_COLUMN_MM,
    STRIP_OFFSETS_MM,
    cut_strip,
    locate_grid,
    normalise,
)
from cimtnet.networks.ribbon import Locate, Trace
from cimtnet.training.examples import Example
from cimtnet.training.stages.base import Batch, Sample, Stage

# About as wide as whole scans. Taught on narrow crops, the networks lean on the padding and read 15 µm thick.
_LOCATE_ROWS, _LOCATE_COLUMNS, _STRIP_COLUMNS = 144, 40, 72
_LOCATE_SIGMA_ROWS = 1.2
_OFF_THE_WALL = 0.06
# A reader's points scatter about the interface; a phantom's truth does not.
_SIGMA_MM = {"real": 0.075, "simulated": 0.045}
_TRUSTED_WITHIN_MM = 0.25


def build() -> dict[str, Stage]:
    return {"locate": Stage(_cut_overview, _locate_loss), "trace": Stage(_cut_strip, _trace_loss)}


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


def _locate_loss(network: Locate, batch: Batch) -> Tensor:
    log_probability = network.logits(batch["image"])[:, 0].log_softmax(dim=1)
    rows = torch.arange(_LOCATE_ROWS, device=log_probability.device)[:, None]
    target = (-0.5 * ((rows - batch["row"][:, None]) / _LOCATE_SIGMA_ROWS) ** 2).softmax(dim=1)
    visible = batch["visible"]
    likelihood = visible * (target * log_probability[:, :-1]).sum(dim=1) + (1 - visible) * log_probability[:, -1]
    return -_mean(likelihood, batch["known"])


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


def _trace_loss(network: Trace, batch: Batch) -> Tensor:
    logits, depths_mm, confidence = network.read(batch["image"])
    real, visible = batch["real"], batch["visible"]
    wanted_mm = batch["depths_mm"] - real * network.reader_offset_mm
    sigma_mm = torch.where(real > 0, _SIGMA_MM["real"], _SIGMA_MM["simulated"])[..., None]
    target = (-0.5 * ((network.offsets_mm - wanted_mm.detach()[:, :, None]) / sigma_mm) ** 2).softmax(dim=2)
    entropy = -(target * logits.log_softmax(dim=2)).sum(dim=2).mean(dim=1)
    error_mm = depths_mm - wanted_mm
    distance = smooth_l1_loss(error_mm, torch.zeros_like(error_mm), reduction="none", beta=0.05).mean(dim=1)
    # Noise along the wall averages out of CIMT; an error that the whole strip shares does not.
    thickness_mm = ((error_mm[:, 1] - error_mm[:, 0]) * visible).sum(dim=1) / visible.sum(dim=1).clamp(min=1)

    close = error_mm.detach().abs().amax(dim=1) < _TRUSTED_WITHIN_MM * (1 + 0.5 * real[:, 0])
    doubt = binary_cross_entropy_with_logits(confidence[:, 0], visible * close, reduction="none")
    return _mean(entropy + 6 * distance, visible) + 3 * thickness_mm.abs().mean() + _mean(doubt, batch["known"])


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
