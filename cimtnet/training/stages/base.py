"""A stage: how to cut a sample for one network, and that network's loss."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cimtnet.training.examples import Example
from cimtnet.training.settings import Model

Sample = dict[str, np.ndarray]
Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Stage:
    """`cut` gives arrays of fixed shapes, among them `image` (1, rows, columns). `loss` takes the network."""

    cut: Callable[[Example, np.random.Generator], Sample]
    loss: Callable[[Any, Batch], Tensor]


def build_stages(model: Model) -> dict[str, Stage]:
    return import_module(f"cimtnet.training.stages.{model.name}").build(**model.sampling)


def mask_sample(image: np.ndarray, mask: np.ndarray, known: np.ndarray) -> Sample:
    return {"image": image[None], "mask": mask[None], "known": known[None, None]}


def bce_plus_dice(network: Any, batch: Batch) -> Tensor:
    """Over the known columns only: an untraced column is not background."""
    logits, mask, known = network.logits(batch["image"]).float(), batch["mask"], batch["known"]
    entropy = binary_cross_entropy_with_logits(logits, mask, reduction="none").mean(dim=2, keepdim=True)
    probability, mask = logits.sigmoid() * known, mask * known
    # With squares below, Dice is best exactly at a soft target, which keeps its edges sub-pixel.
    dice = (2 * (probability * mask).sum() + 1) / (probability.square().sum() + mask.square().sum() + 1)
    return (entropy * known).sum() / known.sum().clamp(min=1) + 1 - dice
