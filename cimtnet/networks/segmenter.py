"""Networks that give a mask: training takes their logits, and methods their probabilities."""

from torch import Tensor, nn


class Segmenter(nn.Module):
    """(batch, 1, rows, columns), from 0 to 1, to a map of the same shape."""

    def logits(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(x).float().sigmoid()


class AsSegmenter(Segmenter):
    """Any module from an image to logits."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def logits(self, x: Tensor) -> Tensor:
        return self.module(x)
