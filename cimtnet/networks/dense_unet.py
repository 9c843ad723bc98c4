"""A UNet on DenseNet-201 with channel squeeze-excitation."""

import segmentation_models_pytorch as smp
from timm.layers import SEModule
from torch import Tensor, nn


def build(*, encoder: str, pretrained: bool) -> dict[str, nn.Module]:
    return {"wall": DenseUNet(encoder, pretrained)}


class DenseUNet(nn.Module):
    """(batch, 1, rows, columns), multiples of 32 and from 0 to 1, to probabilities of the same shape."""

    def __init__(self, encoder: str, pretrained: bool) -> None:
        super().__init__()
        # Only None avoids the download; False does not.
        weights = pretrained or None
        self.unet = smp.Unet(f"tu-{encoder}", encoder_weights=weights, in_channels=1, classes=2)
        for block in self.unet.decoder.blocks:  # smp's own attention adds a spatial gate
            block.attention2 = SEModule(block.conv2[0].out_channels)

    def logits(self, x: Tensor) -> Tensor:
        """The difference of the two classes' scores, whose sigmoid is the softmax of the wall class."""
        scores = self.unet((x - 0.25) / 0.25)
        return scores[:, 1:] - scores[:, :1]

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(x).float().sigmoid()
