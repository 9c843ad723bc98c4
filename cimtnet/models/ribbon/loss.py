"""The losses of ribbon's networks."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits, smooth_l1_loss

from cimtnet.models.ribbon.network import Lines, Near, Trace, Vessel
from cimtnet.models.ribbon.vessel_map import MAPS
from cimtnet.models.stage import Batch

# What covers few cells weighs more.
_MAP_WEIGHTS = {"lumen": 20.0, "wall": 30.0, "plaque": 90.0, "bulb": 15.0}
_NEAR_WEIGHT, _VIEW_WEIGHT, _ERROR_WEIGHT, _DRAWN_WEIGHT = 0.5, 1.4, 0.15, 1.0
# A reader's points scatter about the interface; a phantom's truth does not.
_SIGMA_MM = {"real": 0.075, "simulated": 0.045, "near": 0.08}
_TRUSTED_WITHIN_MM = {"real": 0.375, "simulated": 0.25, "near": 0.4}
_QUADRATIC_BELOW_MM = 0.05
# A whole tracing may lie this far from its reader's bias without teaching the network to follow it.
_SLIP_MM = 0.04
_READER_ERROR_MM = 0.085  # over 10 mm, on scans that augmentation stretches
_SEGMENT_COLUMNS, _KEPT_CONFIDENCE = 21, 0.7


@dataclass(frozen=True)
class RibbonLoss:
    """The weights are for an error in mm, beside cross-entropies that weigh 1."""

    distance_weight: float = 6.0
    thickness_weight: float = 9.0

    def vessel(self, network: Vessel, batch: Batch) -> Tensor:
        maps, view = network.read(batch["image"])
        entropy = binary_cross_entropy_with_logits(maps, batch["maps"], reduction="none") * batch["known"]
        loss = entropy.mean(dim=(0, 2, 3)) @ entropy.new_tensor([_MAP_WEIGHTS[name] for name in MAPS])
        return loss + _VIEW_WEIGHT * binary_cross_entropy_with_logits(view, batch["view"])

    def trace(self, network: Trace, batch: Batch) -> Tensor:
        lines, error_mm, drawn = network.read(batch["image"])
        real, plain = batch["real"], batch["visible"] * batch["plain"]
        # A reader's bias is a share of the echo's width, so it is stretched with the picture.
        stretch = real * batch["stretch"]
        wanted_mm = batch["depths_mm"] - stretch * _readers_offset_mm(network, lines, batch)
        sigma_mm = torch.where(real > 0, _SIGMA_MM["real"], _SIGMA_MM["simulated"])[..., None]
        trusted_mm = torch.where(real[:, 0] > 0, _TRUSTED_WITHIN_MM["real"], _TRUSTED_WITHIN_MM["simulated"])
        loss = self._lines(lines, network.offsets_mm, wanted_mm, sigma_mm, trusted_mm, batch)
        # Noise along the wall averages out of CIMT; an error that the whole strip shares does not.
        thickness_mm = _along(_thickness(lines.depths_mm - wanted_mm), plain)
        loss += self.thickness_weight * thickness_mm.abs().mean()
        actual_mm = _thickness(lines.depths_mm - batch["depths_mm"] + stretch * network.reader).detach()
        loss += _ERROR_WEIGHT * _surprise(error_mm[:, 0], actual_mm, lines.confidence[:, 0], batch)
        on_the_wall = binary_cross_entropy_with_logits(drawn[:, 0], batch["drawn"], reduction="none")
        return loss + _DRAWN_WEIGHT * _mean(on_the_wall, batch["drawn_known"])

    def near(self, network: Near, batch: Batch) -> Tensor:
        lines, limits = network.read(batch["image"]), (_SIGMA_MM["near"], _TRUSTED_WITHIN_MM["near"])
        return _NEAR_WEIGHT * self._lines(lines, network.offsets_mm, batch["depths_mm"], *limits, batch)

    def _lines(
        self,
        lines: Lines,
        offsets_mm: Tensor,
        wanted_mm: Tensor,
        sigma_mm: Tensor | float,
        trusted_mm: Tensor | float,
        batch: Batch,
    ) -> Tensor:
        """Placing the lines, and knowing where they are visible and close."""
        target = (-0.5 * ((offsets_mm - wanted_mm.detach()[:, :, None]) / sigma_mm) ** 2).softmax(dim=2)
        entropy = -(target * lines.logits.log_softmax(dim=2)).sum(dim=2).mean(dim=1)
        error_mm = lines.depths_mm - wanted_mm
        distance_mm = smooth_l1_loss(error_mm, torch.zeros_like(error_mm), reduction="none", beta=_QUADRATIC_BELOW_MM)
        placement = _mean(entropy + self.distance_weight * distance_mm.mean(dim=1), batch["visible"])
        close = error_mm.detach().abs().amax(dim=1) < trusted_mm
        doubt = binary_cross_entropy_with_logits(lines.confidence[:, 0], batch["visible"] * close, reduction="none")
        return placement + _mean(doubt, batch["known"])


def vessel_loss(network: Vessel, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.vessel(network, batch)


def trace_loss(network: Trace, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.trace(network, batch)


def near_loss(network: Near, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.near(network, batch)


def _readers_offset_mm(network: Trace, lines: Lines, batch: Batch) -> Tensor:
    """Before stretching: the reader's bias, and each tracing's slip from it."""
    plain = (batch["visible"] * batch["plain"])[:, None]
    offsets_mm = _along(batch["depths_mm"] - lines.depths_mm.detach(), plain)[..., None] / batch["stretch"]
    return network.reader + (offsets_mm - network.reader).clamp(-_SLIP_MM, _SLIP_MM)


def _surprise(expected_mm: Tensor, actual_mm: Tensor, confidence: Tensor, batch: Batch) -> Tensor:
    """The Gaussian negative log-likelihood of the thickness error over each 10 mm of the columns that would be kept."""
    kept = (confidence.detach().sigmoid() > _KEPT_CONFIDENCE) * batch["on_wall"] * batch["plain"]

    def over_segments(values: Tensor) -> Tensor:
        return avg_pool1d((values * kept)[:, None].float(), _SEGMENT_COLUMNS, 1)[:, 0]

    share = over_segments(torch.ones_like(kept))
    expected, actual = (over_segments(values) / share.clamp(min=0.01) for values in (expected_mm, actual_mm))
    variance = expected.clamp(min=0.005) ** 2 + batch["real"][:, 0] * _READER_ERROR_MM**2
    return _mean(0.5 * (actual**2 / variance + (variance / 0.01**2).log()), share * (share > 0.3))


def _thickness(depths_mm: Tensor) -> Tensor:
    return depths_mm[:, 1] - depths_mm[:, 0]


def _along(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean over the columns."""
    return (values * weights).sum(dim=-1) / weights.sum(dim=-1).clamp(min=1)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return (values * weights).sum() / weights.sum().clamp(min=1)
