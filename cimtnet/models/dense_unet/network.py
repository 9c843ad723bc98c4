"""A UNet with channel squeeze-excitation, on DenseNet-201 or any other encoder."""

import segmentation_models_pytorch as smp
from timm.layers import SEModule
from torch import Tensor, nn

from cimtnet.models.mask.network import encoder_arguments, standardise
from cimtnet.networks.segmenter import Segmenter


def networks(*, encoder: str, pretrained: bool) -> nn.ModuleDict:
    return nn.ModuleDict({"wall": DenseUNet(encoder, pretrained)})


class DenseUNet(Segmenter):
    """Rows and columns must be multiples of 32."""

    def __init__(self, encoder: str, pretrained: bool) -> None:
        super().__init__()
        self.unet = smp.Unet(classes=2, **encoder_arguments(encoder, pretrained))
        for block in self.unet.decoder.blocks:  # smp's own attention adds a spatial gate
            block.attention2 = SEModule(block.conv2[0].out_channels)

    def logits(self, x: Tensor) -> Tensor:
        """The difference of the two classes' scores, whose sigmoid is the softmax of the wall class."""
        scores = self.unet(standardise(x))
        return scores[:, 1:] - scores[:, :1]
