"""Scoring a network's logits against a soft mask."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cimtnet.models.stage import Batch

_SURELY_BACKGROUND = -20.0


def on_known_columns(network: Any, batch: Batch, criterion: nn.Module) -> Tensor:
    """Any `criterion(logits, mask)`. An untraced column is not background, so it is made to count as right."""
    logits, known = network.logits(batch["image"]).float(), batch["known"] > 0
    if logits.shape != batch["mask"].shape:
        raise ValueError(f"images of shape {list(batch['image'].shape)} gave logits of shape {list(logits.shape)}")
    return criterion(torch.where(known, logits, _SURELY_BACKGROUND).contiguous(), batch["mask"] * known)


class BcePlusDice(nn.Module):
    def __init__(self, dice_weight: float = 1.0) -> None:
        super().__init__()
        self.dice_weight = dice_weight

    def forward(self, logits: Tensor, mask: Tensor) -> Tensor:
        probability = logits.sigmoid()
        # With squares below, Dice is best exactly at a soft target, which keeps its edges sub-pixel.
        dice = (2 * (probability * mask).sum() + 1) / (probability.square().sum() + mask.square().sum() + 1)
        return binary_cross_entropy_with_logits(logits, mask) + self.dice_weight * (1 - dice)
