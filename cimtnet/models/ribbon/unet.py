"""The small UNet inside each of ribbon's networks."""

from collections.abc import Sequence
from itertools import pairwise

from torch import Tensor, nn
from torch.nn.functional import interpolate


def unit(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, dilation, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class UNet(nn.Module):
    """Works on pairs of rows, which halves the cost. Gives `maps` maps at the input's size, and its deepest features.

    Widths that are multiples of 16 fill the vector registers that ONNX Runtime uses.
    """

    def __init__(self, widths: Sequence[int], maps: int) -> None:
        super().__init__()
        self.maps = maps
        first, last = widths[0], widths[-1]
        stem = nn.Conv2d(1, first, (6, 3), (2, 1), (2, 1), bias=False)
        self.stem = nn.Sequential(stem, nn.BatchNorm2d(first), nn.ReLU(inplace=True), unit(first, first))
        self.down = nn.ModuleList(nn.Sequential(unit(a, b, stride=2), unit(b, b)) for a, b in pairwise(widths))
        self.context = unit(last, last, dilation=2)
        self.reduce = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in pairwise(widths))
        self.up = nn.ModuleList(unit(width, width) for width in widths[:-1])
        self.head = nn.Conv2d(first, 2 * maps, (3, 1), padding=(1, 0))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        skips = [self.stem(x)]
        for level in self.down:
            skips.append(level(skips[-1]))
        y = skips.pop()
        y = deepest = y + self.context(y)
        for reduce, level in zip(reversed(self.reduce), reversed(self.up), strict=True):
            y = level(interpolate(reduce(y), scale_factor=2) + skips.pop())
        paired = self.head(y).float().reshape(x.shape[0], self.maps, 2, -1, x.shape[3])
        return paired.transpose(2, 3).reshape(x.shape[0], self.maps, -1, x.shape[3]), deepest
