"""The DenseNet UNet, after POLITO (CUBS section 2.2.2.7)."""

from cimtnet.models.mask.method import Mask


class DenseUNet(Mask):
    name = "dense_unet"
