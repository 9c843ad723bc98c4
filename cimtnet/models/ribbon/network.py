"""Ribbon's networks. The first maps the vessel, and the other two give each column a distribution over depth."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from cimtnet.core.reader_bias import ReaderBias
from cimtnet.models.ribbon.strips import FAR_STRIP, NEAR_STRIP
from cimtnet.models.ribbon.unet import UNet, unit
from cimtnet.models.ribbon.vessel_map import MAPS

# Most of a picture is none of what the maps mark, so they start from "no".
_RARE_LOGIT = -4
_VIEW_WIDTH = 32
_USUAL_ERROR_MM, _LEAST_ERROR_MM = 0.05, 0.005


def networks(*, widths: Sequence[int]) -> nn.ModuleDict:
    return nn.ModuleDict({"vessel": Vessel(widths), "trace": Trace(widths), "near": Near([*widths[:2], widths[1]])})


class Vessel(nn.Module):
    """(batch, 1, rows, 2 * columns) to probabilities, stacked along the rows as `VesselMap.read` expects."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(widths, maps=len(MAPS), column_pairs=True, dilations=[1, 3])
        self.view_features = unit(widths[-1], _VIEW_WIDTH)
        self.view = nn.Linear(2 * _VIEW_WIDTH, 2)

    def read(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Logits: (batch, `MAPS`, rows, columns), and (batch, 2) for upside down and for a cross-section."""
        seen = self.unet(x)
        features = self.view_features(seen.deepest)
        pooled = torch.cat([features.mean(dim=(2, 3)), features.amax(dim=(2, 3))], dim=1)
        return seen.maps + _RARE_LOGIT, self.view(pooled).float()

    def forward(self, x: Tensor) -> Tensor:
        maps, view = self.read(x)
        stacked = maps.flatten(1, 2)
        return torch.cat([stacked, view[:, :, None] + 0 * stacked[:, :1]], dim=1).sigmoid()


class Lines(NamedTuple):
    """`logits` over depth, their expectations in mm below the strip's middle, and a confidence logit a column."""

    logits: Tensor
    depths_mm: Tensor
    confidence: Tensor


class FarLines(NamedTuple):
    """For each column: the standard error to expect of the thickness, and the logit of a burnt-in line on the wall."""

    lines: Lines
    error_mm: Tensor
    drawn: Tensor


def _expectation(logits: Tensor, evidence: Tensor, offsets_mm: Tensor) -> tuple[Tensor, Tensor]:
    """Each line's depth, and the clues to judge it by: the evidence on the line, and how widely it is spread."""
    probability = logits.softmax(dim=2)
    depths_mm = (probability * offsets_mm).sum(dim=2)
    weights = probability.detach()
    spread_mm = (weights * (offsets_mm - depths_mm.detach()[:, :, None]).abs()).sum(dim=2)
    on_the_lines = [(weights * maps).sum(dim=2) for maps in evidence.split(logits.shape[1], dim=1)]
    return depths_mm, torch.cat([*on_the_lines, (10 * spread_mm).log1p()], dim=1)


def _judge(clues: int, width: int = 8) -> nn.Module:
    return nn.Sequential(nn.Conv1d(clues, width, 5, padding=2), nn.ReLU(), nn.Conv1d(width, 1, 3, padding=1))


class Trace(nn.Module):
    """Strips along the far wall to (batch, 5, columns): LI and MA in mm below the middle, confidence, error, drawn.

    Phantoms and real scans teach the same two maps. `reader` is how many mm deeper the real scans' reader places LI
    and MA. The loss allows for it, so the network gains nothing by telling real from simulated.
    """

    offsets_mm: Tensor
    reader: Tensor

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        clues = 6
        self.unet = UNet(widths, maps=clues)
        self.judge = _judge(clues)
        self.doubt = _judge(clues + 1, width=16)
        self.drawn = nn.Conv2d(widths[0], 1, 1)
        self.register_buffer("reader", torch.zeros(2, 1))
        self.register_buffer("offsets_mm", torch.tensor(FAR_STRIP.offsets_mm).float()[:, None], persistent=False)

    def allow_for(self, bias: ReaderBias) -> None:
        self.reader.copy_(torch.tensor([[bias.li_mm], [bias.ma_mm]]))

    def read(self, x: Tensor) -> FarLines:
        maps, finest, _ = self.unet(x)
        depths_mm, clues = _expectation(maps[:, :2], maps[:, 2:], self.offsets_mm)
        thickness_mm = (depths_mm[:, 1:] - depths_mm[:, :1]).detach()
        doubt = self.doubt(torch.cat([clues, thickness_mm], dim=1)).float()
        return FarLines(
            Lines(maps[:, :2], depths_mm, self.judge(clues).float()),
            error_mm=_USUAL_ERROR_MM * softplus(doubt) + _LEAST_ERROR_MM,
            drawn=self.drawn(finest).float().amax(dim=2) + _RARE_LOGIT,
        )

    def forward(self, x: Tensor) -> Tensor:
        lines, error_mm, drawn = self.read(x)
        return torch.cat([lines.depths_mm, lines.confidence.sigmoid(), error_mm, drawn.sigmoid()], dim=1)


class Near(nn.Module):
    """Strips along the near wall to (batch, 2, columns): its LI in mm below the middle, and confidence."""

    offsets_mm: Tensor

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(widths, maps=2)
        self.judge = _judge(2)
        self.register_buffer("offsets_mm", torch.tensor(NEAR_STRIP.offsets_mm).float()[:, None], persistent=False)

    def read(self, x: Tensor) -> Lines:
        maps = self.unet(x).maps
        depths_mm, clues = _expectation(maps[:, :1], maps[:, 1:], self.offsets_mm)
        return Lines(maps[:, :1], depths_mm, self.judge(clues).float())

    def forward(self, x: Tensor) -> Tensor:
        lines = self.read(x)
        return torch.cat([lines.depths_mm, lines.confidence.sigmoid()], dim=1)
