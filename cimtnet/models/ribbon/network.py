"""The two small UNets of ribbon. Each gives a column a distribution over depth."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pad

from cimtnet.models.ribbon.method import STRIP_OFFSETS_MM

# Keeps the learnt offsets near the scale of the other weights, so that one learning rate suits both.
_OFFSET_UNIT_MM = 0.5


def networks(*, widths: Sequence[int]) -> nn.ModuleDict:
    return nn.ModuleDict({"locate": Locate(widths), "trace": Trace(widths)})


def _unit(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _UNet(nn.Module):
    """Works on pairs of rows, which halves the cost, and gives `maps` maps at the input's size.

    Widths that are multiples of 16 fill the vector registers that ONNX Runtime uses.
    """

    def __init__(self, widths: Sequence[int], maps: int) -> None:
        super().__init__()
        self.maps = maps
        first, last = widths[0], widths[-1]
        stem = nn.Conv2d(1, first, (6, 3), (2, 1), (2, 1), bias=False)
        self.stem = nn.Sequential(stem, nn.BatchNorm2d(first), nn.ReLU(inplace=True), _unit(first, first))
        self.down = nn.ModuleList(nn.Sequential(_unit(a, b, stride=2), _unit(b, b)) for a, b in pairwise(widths))
        self.context = _unit(last, last, dilation=2)
        self.reduce = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(_unit(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(first, 2 * maps, (3, 1), padding=(1, 0))

    def forward(self, x: Tensor) -> Tensor:
        skips = [self.stem(x)]
        for level in self.down:
            skips.append(level(skips[-1]))
        y = skips.pop()
        y = y + self.context(y)
        for reduce, level in zip(reversed(self.reduce), reversed(self.up), strict=True):
            y = level(interpolate(reduce(y), scale_factor=2) + skips.pop())
        paired = self.head(y).float().reshape(x.shape[0], self.maps, 2, -1, x.shape[3])
        return paired.transpose(2, 3).reshape(x.shape[0], self.maps, -1, x.shape[3])


class Locate(nn.Module):
    """(batch, 1, rows, columns) to the probability of the wall's middle; a column without a wall sums to 0."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = _UNet(widths, maps=1)

    def logits(self, x: Tensor) -> Tensor:
        """With one more row, last, that stands for "no wall"."""
        return pad(self.unet(x) - 4, (0, 0, 0, 1))

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(x).softmax(dim=2)[:, :, :-1]


class Trace(nn.Module):
    """(batch, 1, 96, columns) strips to (batch, 3, columns): LI and MA in mm below the middle, and confidence.

    Phantoms and real scans teach the same two maps. A reader's habit of placing LI or MA a little higher
    or lower is two learnt constants, so the network gains nothing by telling real from simulated.
    """

    offsets_mm: Tensor

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.unet = _UNet(widths, maps=4)
        self.judge = nn.Sequential(nn.Conv1d(4, 8, 5, padding=2), nn.ReLU(), nn.Conv1d(8, 1, 3, padding=1))
        self.reader = nn.Parameter(torch.zeros(2, 1))
        self.register_buffer("offsets_mm", torch.tensor(STRIP_OFFSETS_MM).float()[:, None], persistent=False)

    @property
    def reader_offset_mm(self) -> Tensor:
        return self.reader * _OFFSET_UNIT_MM

    def read(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The logits over depth, their expectations before the reader's offset, and the confidence logit."""
        logits, evidence = self.unet(x).split(2, dim=1)
        probability = logits.softmax(dim=2)
        depths_mm = (probability * self.offsets_mm).sum(dim=2)
        weights = probability.detach()
        spread_mm = (weights * (self.offsets_mm - depths_mm.detach()[:, :, None]).abs()).sum(dim=2)
        clues = torch.cat([(weights * evidence).sum(dim=2), (10 * spread_mm).log1p()], dim=1)
        return logits, depths_mm, self.judge(clues).float()

    def forward(self, x: Tensor) -> Tensor:
        _, depths_mm, confidence = self.read(x)
        return torch.cat([depths_mm + self.reader_offset_mm, confidence.sigmoid()], dim=1)
