"""The losses of ribbon's networks."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import avg_pool1d, binary_cross_entropy_with_logits, smooth_l1_loss

from cimtnet.models.ribbon.network import Lines, Locate, Near, Trace
from cimtnet.models.stage import Batch

_LOCATE_SIGMA_ROWS = 1.2
_NEAR_WEIGHT, _BULB_WEIGHT, _VIEW_WEIGHT, _ERROR_WEIGHT = 0.5, 3.0, 0.7, 0.15
# A reader's points scatter about the interface; a phantom's truth does not.
_SIGMA_MM = {"real": 0.075, "simulated": 0.045, "near": 0.08}
_TRUSTED_WITHIN_MM = {"real": 0.375, "simulated": 0.25, "near": 0.4}
_QUADRATIC_BELOW_MM = 0.05
# A whole tracing may lie this far from its reader's habit without teaching the network to follow it.
_SLIP_MM = 0.04
_HABIT_RATE = 0.05
_READER_ERROR_MM = 0.085  # over 10 mm, on scans that augmentation stretches
_SEGMENT_COLUMNS, _KEPT_CONFIDENCE = 21, 0.7


@dataclass(frozen=True)
class RibbonLoss:
    """The weights are for an error in mm, beside cross-entropies that weigh 1."""

    distance_weight: float = 6.0
    thickness_weight: float = 9.0

    def locate(self, network: Locate, batch: Batch) -> Tensor:
        walls, bulb, view = network.read(batch["image"])
        log_probability, count = walls.log_softmax(dim=2), walls.shape[1]
        of_rows, of_no_wall = log_probability[:, :, :-1], log_probability[:, :, -1]
        rows = torch.arange(of_rows.shape[2], device=of_rows.device)[:, None]
        target = (-0.5 * ((rows - batch["rows"][:, :count, None]) / _LOCATE_SIGMA_ROWS) ** 2).softmax(dim=2)
        visible, known = batch["visible"][:, :count], batch["known"]
        entropy = -(visible * (target * of_rows).sum(dim=2) + (1 - visible) * of_no_wall)
        loss = _mean(entropy[:, 0], known[:, 0])
        if bulb is None or view is None:
            return loss
        loss += _NEAR_WEIGHT * _mean(entropy[:, 1], known[:, 1])
        loss += _BULB_WEIGHT * _mean(
            binary_cross_entropy_with_logits(bulb, batch["bulb"], reduction="none"), known[:, 0]
        )
        return loss + _VIEW_WEIGHT * 2 * binary_cross_entropy_with_logits(view, batch["view"])

    def trace(self, network: Trace, batch: Batch) -> Tensor:
        lines, real, visible = network.read(batch["image"]), batch["real"], batch["visible"]
        wanted_mm = batch["depths_mm"] - real * _readers_offset_mm(network, lines, batch)
        sigma_mm = torch.where(real > 0, _SIGMA_MM["real"], _SIGMA_MM["simulated"])[..., None]
        trusted_mm = torch.where(real[:, 0] > 0, _TRUSTED_WITHIN_MM["real"], _TRUSTED_WITHIN_MM["simulated"])
        loss = self._lines(lines, network.offsets_mm, wanted_mm, sigma_mm, trusted_mm, batch)
        # Noise along the wall averages out of CIMT; an error that the whole strip shares does not.
        thickness_mm = _along(_thickness(lines.depths_mm - wanted_mm), visible)
        loss += self.thickness_weight * thickness_mm.abs().mean()
        if lines.error_mm is not None:
            actual_mm = _thickness(lines.depths_mm - batch["depths_mm"] + real * network.habit_mm).detach()
            loss += _ERROR_WEIGHT * _surprise(lines.error_mm[:, 0], actual_mm, lines.confidence[:, 0], batch)
        return loss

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


def locate_loss(network: Locate, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.locate(network, batch)


def trace_loss(network: Trace, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.trace(network, batch)


def near_loss(network: Near, batch: Batch, criterion: RibbonLoss) -> Tensor:
    return criterion.near(network, batch)


def _readers_offset_mm(network: Trace, lines: Lines, batch: Batch) -> Tensor:
    """The reader's habit, which follows the real scans' mean difference, and each tracing's own slip."""
    if not network.whole_artery:
        return network.habit_mm
    with torch.no_grad():
        visible = batch["visible"][:, None]
        slips_mm = _along(batch["depths_mm"] - lines.depths_mm, visible)[..., None] - network.habit_mm
        counts = batch["real"] * (visible.sum(dim=2, keepdim=True) > 0)
        if network.training:
            pull_mm = (slips_mm.clamp(-3 * _SLIP_MM, 3 * _SLIP_MM) * counts).sum(dim=0) / counts.sum().clamp(min=1)
            network.move_habit(_HABIT_RATE * pull_mm)
        return network.habit_mm + slips_mm.clamp(-_SLIP_MM, _SLIP_MM)


def _surprise(expected_mm: Tensor, actual_mm: Tensor, confidence: Tensor, batch: Batch) -> Tensor:
    """The Gaussian negative log-likelihood of the thickness error over each 10 mm of the columns that would be kept."""
    kept = (confidence.detach().sigmoid() > _KEPT_CONFIDENCE) * batch["on_wall"]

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
