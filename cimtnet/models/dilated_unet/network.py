"""The dilated UNet: 4,617,825 parameters at the published widths."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from cimtnet.networks.segmenter import Segmenter

_POOLS = ((2, 1), (2, 1), (2, 2), (2, 2), (2, 2))


def networks(*, widths: Sequence[int], bottleneck: int, dropout: float) -> nn.ModuleDict:
    return nn.ModuleDict({stage: DilatedUNet(widths, bottleneck, dropout) for stage in ("far_wall", "wall")})


def _unit(inputs: int, outputs: int, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, padding=dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.ReLU(inplace=True), nn.BatchNorm2d(outputs))


class _DecoderLevel(nn.Module):
    def __init__(self, inputs: int, width: int, dropout: float) -> None:
        super().__init__()
        self.reduce = nn.Sequential(nn.Conv2d(inputs, width, 3, padding=1), nn.ReLU(inplace=True))
        self.merge = nn.Sequential(
            nn.BatchNorm2d(2 * width), _unit(2 * width, width), _unit(width, width), nn.Dropout(dropout)
        )

    def forward(self, enlarged: Tensor, skip: Tensor) -> Tensor:
        return self.merge(torch.cat([self.reduce(enlarged), skip], dim=1))


class DilatedUNet(Segmenter):
    """For windows of 512 rows and 128 columns."""

    def __init__(self, widths: Sequence[int], bottleneck: int, dropout: float) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            nn.Sequential(_unit(inputs, width), _unit(width, width))
            for inputs, width in zip([1, *widths[:-1]], widths, strict=True)
        )
        self.dropout = nn.Dropout(dropout)
        self.bottleneck = nn.ModuleList(
            _unit(widths[-1] if dilation == 1 else bottleneck, bottleneck, dilation) for dilation in range(1, 7)
        )
        self.decoder = nn.ModuleList(
            _DecoderLevel(inputs, width, dropout)
            for inputs, width in zip([bottleneck, *widths[:0:-1]], widths[::-1], strict=True)
        )
        self.head = nn.Conv2d(widths[0], 1, 1)

    def logits(self, x: Tensor) -> Tensor:
        skips = []
        for level, pool in zip(self.encoder, _POOLS, strict=True):
            skips.append(level(x))
            x = self.dropout(max_pool2d(skips[-1], pool))
        scales = [x]
        for unit in self.bottleneck:
            scales.append(unit(scales[-1]))
        x = sum(scales[2:], scales[1])
        for level, pool in zip(self.decoder, _POOLS[::-1], strict=True):
            x = level(interpolate(x, scale_factor=pool), skips.pop())
        return self.head(x)
