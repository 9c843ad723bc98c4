"""A network and a loss of your own. Neither knows of cimtnet."""

from torch import Tensor, nn
from torch.nn.functional import interpolate


def unit(inputs: int, outputs: int, stride: int = 1, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=dilation, dilation=dilation)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Net(nn.Module):
    """(batch, 1, rows, columns) images in, logits of the same shape out."""

    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.detail = unit(1, width)
        self.context = nn.Sequential(
            unit(width, width, stride=2),
            unit(width, width, stride=2),
            *(unit(width, width, dilation=dilation) for dilation in (1, 2, 4, 8)),
        )
        self.head = nn.Sequential(unit(width, width), nn.Conv2d(width, 1, 1))

    def forward(self, image: Tensor) -> Tensor:
        detail = self.detail(image)
        return self.head(detail + interpolate(self.context(detail), scale_factor=4))


class SoftDice(nn.Module):
    """Logits and a mask from 0 to 1, both (batch, 1, rows, columns)."""

    def forward(self, logits: Tensor, mask: Tensor) -> Tensor:
        probability = logits.sigmoid()
        return 1 - (2 * (probability * mask).sum() + 1) / (probability.square().sum() + mask.square().sum() + 1)
