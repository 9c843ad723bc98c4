"""The small UNet inside each of ribbon's networks."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn.functional import interpolate


def unit(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Seen(NamedTuple):
    """The maps, and the features at the top and at the bottom of the UNet."""

    maps: Tensor
    finest: Tensor
    deepest: Tensor


class UNet(nn.Module):
    """Works on pairs of rows, which halves the cost. Gives `maps` maps with the input's rows.

    With `column_pairs`, it reads two columns for each that it gives. `dilations` widen what its deepest level sees.
    Widths that are multiples of 16 fill the vector registers that ONNX Runtime uses.
    """

    def __init__(
        self, widths: Sequence[int], maps: int, *, column_pairs: bool = False, dilations: Sequence[int] = ()
    ) -> None:
        super().__init__()
        self.maps = maps
        first, last = widths[0], widths[-1]
        stem = nn.Conv2d(1, first, (6, 3 + column_pairs), (2, 1 + column_pairs), (2, 1), bias=False)
        self.stem = nn.Sequential(stem, nn.BatchNorm2d(first), nn.ReLU(inplace=True), unit(first, first))
        self.down = nn.ModuleList(nn.Sequential(unit(a, b, stride=2), unit(b, b)) for a, b in pairwise(widths))
        self.context = unit(last, last, dilation=2)
        self.wider = nn.ModuleList(unit(last, last, dilation=dilation) for dilation in dilations)
        self.reduce = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(unit(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(first, 2 * maps, (3, 1), padding=(1, 0))

    def forward(self, x: Tensor) -> Seen:
        skips = [self.stem(x)]
        for level in self.down:
            skips.append(level(skips[-1]))
        y = skips.pop()
        for context in (self.context, *self.wider):
            y = y + context(y)
        deepest = y
        for reduce, level in zip(reversed(self.reduce), reversed(self.up), strict=True):
            y = level(interpolate(reduce(y), scale_factor=2) + skips.pop())
        paired = self.head(y).float().reshape(x.shape[0], self.maps, 2, -1, y.shape[3])
        return Seen(paired.transpose(2, 3).reshape(x.shape[0], self.maps, -1, y.shape[3]), y, deepest)
