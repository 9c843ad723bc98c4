"""The losses of ribbon's two networks."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, smooth_l1_loss

from cimtnet.models.ribbon.network import Locate, Trace
from cimtnet.models.stage import Batch

_LOCATE_SIGMA_ROWS = 1.2
# A reader's points scatter about the interface; a phantom's truth does not.
_SIGMA_MM = {"real": 0.075, "simulated": 0.045}
_TRUSTED_WITHIN_MM = {"real": 0.375, "simulated": 0.25}
_QUADRATIC_BELOW_MM = 0.05


@dataclass(frozen=True)
class RibbonLoss:
    """The weights are for an error in mm, beside cross-entropies that weigh 1."""

    distance_weight: float = 6.0
    thickness_weight: float = 3.0

    def locate(self, network: Locate, batch: Batch) -> Tensor:
        log_probability = network.logits(batch["image"])[:, 0].log_softmax(dim=1)
        of_rows, of_no_wall = log_probability[:, :-1], log_probability[:, -1]
        rows = torch.arange(of_rows.shape[1], device=of_rows.device)[:, None]
        target = (-0.5 * ((rows - batch["row"][:, None]) / _LOCATE_SIGMA_ROWS) ** 2).softmax(dim=1)
        visible = batch["visible"]
        return -_mean(visible * (target * of_rows).sum(dim=1) + (1 - visible) * of_no_wall, batch["known"])

    def trace(self, network: Trace, batch: Batch) -> Tensor:
        logits, depths_mm, confidence = network.read(batch["image"])
        real, visible = batch["real"], batch["visible"]
        wanted_mm = batch["depths_mm"] - real * network.reader_offset_mm
        sigma_mm = torch.where(real > 0, _SIGMA_MM["real"], _SIGMA_MM["simulated"])[..., None]
        target = (-0.5 * ((network.offsets_mm - wanted_mm.detach()[:, :, None]) / sigma_mm) ** 2).softmax(dim=2)
        entropy = -(target * logits.log_softmax(dim=2)).sum(dim=2).mean(dim=1)

        error_mm = depths_mm - wanted_mm
        distance_mm = smooth_l1_loss(error_mm, torch.zeros_like(error_mm), reduction="none", beta=_QUADRATIC_BELOW_MM)
        placement = _mean(entropy + self.distance_weight * distance_mm.mean(dim=1), visible)
        # Noise along the wall averages out of CIMT; an error that the whole strip shares does not.
        thickness_mm = ((error_mm[:, 1] - error_mm[:, 0]) * visible).sum(dim=1) / visible.sum(dim=1).clamp(min=1)

        trusted_mm = torch.where(real[:, 0] > 0, _TRUSTED_WITHIN_MM["real"], _TRUSTED_WITHIN_MM["simulated"])
        close = error_mm.detach().abs().amax(dim=1) < trusted_mm
        doubt = binary_cross_entropy_with_logits(confidence[:, 0], visible * close, reduction="none")
        return placement + self.thickness_weight * thickness_mm.abs().mean() + _mean(doubt, batch["known"])


def locate_loss(network: Locate, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.locate(network, batch)


def trace_loss(network: Trace, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.trace(network, batch)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
