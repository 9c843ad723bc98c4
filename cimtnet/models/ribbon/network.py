"""Ribbon's networks. Each gives a column a distribution over depth.

Without `whole_artery` they know the far wall alone, and have one reader's habit built in.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, softplus

from cimtnet.models.ribbon.strips import FAR_STRIP, NEAR_STRIP
from cimtnet.models.ribbon.unet import UNet, unit

_NO_WALL_HEAD_START = 4
_VIEW_WIDTH = 32
# Keeps the learnt habit near the scale of the other weights, so that one learning rate suits both.
_HABIT_UNIT_MM = 0.5
_USUAL_ERROR_MM, _LEAST_ERROR_MM = 0.05, 0.005


def networks(*, widths: Sequence[int], whole_artery: bool) -> nn.ModuleDict:
    stages = {"locate": Locate(widths, whole_artery), "trace": Trace(widths, whole_artery)}
    return nn.ModuleDict(stages | ({"near": Near([*widths[:2], widths[1]])} if whole_artery else {}))


class Located(NamedTuple):
    """Logits. `walls` is (batch, far and near, rows + 1, columns), with a last row that stands for "no wall".

    `bulb` is (batch, columns). `view` is (batch, 2): upside down, and a cross-section.
    """

    walls: Tensor
    bulb: Tensor | None
    view: Tensor | None


class Locate(nn.Module):
    """(batch, 1, rows, columns) to probabilities, stacked along the rows as `Overview.read` expects."""

    def __init__(self, widths: Sequence[int], whole_artery: bool) -> None:
        super().__init__()
        self.whole_artery = whole_artery
        self.unet = UNet(widths, maps=3 if whole_artery else 1)
        if whole_artery:
            self.view_features = unit(widths[-1], _VIEW_WIDTH)
            self.view = nn.Linear(2 * _VIEW_WIDTH, 2)

    def read(self, x: Tensor) -> Located:
        maps, deepest = self.unet(x)
        walls = pad(maps[:, :2] - _NO_WALL_HEAD_START, (0, 0, 0, 1))
        if not self.whole_artery:
            return Located(walls, None, None)
        features = self.view_features(deepest)
        pooled = torch.cat([features.mean(dim=(2, 3)), features.amax(dim=(2, 3))], dim=1)
        return Located(walls, maps[:, 2].logsumexp(dim=1) - 2 * _NO_WALL_HEAD_START, self.view(pooled).float())

    def forward(self, x: Tensor) -> Tensor:
        walls, bulb, view = self.read(x)
        walls = walls.softmax(dim=2)[:, :, :-1]
        if bulb is None or view is None:
            return walls
        rows = [walls[:, 0], walls[:, 1], bulb.sigmoid()[:, None], view.sigmoid()[:, :, None] + 0 * bulb[:, None]]
        return torch.cat(rows, dim=1)[:, None]


class Lines(NamedTuple):
    """`logits` over depth, their expectations in mm below the strip's middle, and a confidence logit a column.

    `error_mm` is the standard error that the network expects of the thickness around each column.
    """

    logits: Tensor
    depths_mm: Tensor
    confidence: Tensor
    error_mm: Tensor | None = None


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
    """Strips along the far wall to (batch, 4, columns): LI and MA in mm below the middle, confidence, and error.

    Phantoms and real scans teach the same two maps. `reader` is how much deeper the real scans' reader places LI and
    MA. The loss allows for it, so the network gains nothing by telling real from simulated.
    """

    offsets_mm: Tensor
    reader: Tensor

    def __init__(self, widths: Sequence[int], whole_artery: bool) -> None:
        super().__init__()
        self.whole_artery = whole_artery
        clues = 6 if whole_artery else 4
        self.unet = UNet(widths, maps=clues)
        self.judge = _judge(clues)
        if whole_artery:
            self.doubt = _judge(clues + 1, width=16)
            self.register_buffer("reader", torch.zeros(2, 1))
        else:
            self.reader = nn.Parameter(torch.zeros(2, 1))
        self.register_buffer("offsets_mm", torch.tensor(FAR_STRIP.offsets_mm).float()[:, None], persistent=False)

    @property
    def habit_mm(self) -> Tensor:
        return self.reader * _HABIT_UNIT_MM

    def move_habit(self, by_mm: Tensor) -> None:
        self.reader += by_mm / _HABIT_UNIT_MM

    def read(self, x: Tensor) -> Lines:
        maps, _ = self.unet(x)
        depths_mm, clues = _expectation(maps[:, :2], maps[:, 2:], self.offsets_mm)
        lines = Lines(maps[:, :2], depths_mm, self.judge(clues).float())
        if not self.whole_artery:
            return lines
        thickness_mm = (depths_mm[:, 1:] - depths_mm[:, :1]).detach()
        doubt = self.doubt(torch.cat([clues, thickness_mm], dim=1)).float()
        return lines._replace(error_mm=_USUAL_ERROR_MM * softplus(doubt) + _LEAST_ERROR_MM)

    def forward(self, x: Tensor) -> Tensor:
        _, depths_mm, confidence, error_mm = self.read(x)
        if error_mm is None:
            return torch.cat([depths_mm + self.habit_mm, confidence.sigmoid()], dim=1)
        return torch.cat([depths_mm, confidence.sigmoid(), error_mm], dim=1)


class Near(nn.Module):
    """Strips along the near wall to (batch, 2, columns): its LI in mm below the middle, and confidence."""

    offsets_mm: Tensor

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = UNet(widths, maps=2)
        self.judge = _judge(2)
        self.register_buffer("offsets_mm", torch.tensor(NEAR_STRIP.offsets_mm).float()[:, None], persistent=False)

    def read(self, x: Tensor) -> Lines:
        maps, _ = self.unet(x)
        depths_mm, clues = _expectation(maps[:, :1], maps[:, 1:], self.offsets_mm)
        return Lines(maps[:, :1], depths_mm, self.judge(clues).float())

    def forward(self, x: Tensor) -> Tensor:
        lines = self.read(x)
        return torch.cat([lines.depths_mm, lines.confidence.sigmoid()], dim=1)
