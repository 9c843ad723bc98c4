"""The architectures of segmentation_models_pytorch, on its encoders and on timm's."""

from difflib import get_close_matches

import segmentation_models_pytorch as smp
import timm
from torch import Tensor, nn

from cimtnet.core.errors import InputError

# Roughly the mean and the deviation of a scan's grey values, on a scale from 0 to 1.
_GREY_MEAN = _GREY_DEVIATION = 0.25


def standardise(image: Tensor) -> Tensor:
    return (image - _GREY_MEAN) / _GREY_DEVIATION


def encoder_arguments(encoder: str, pretrained: bool) -> dict[str, object]:
    """smp's arguments for a grey-scale encoder. A name that both libraries know is timm's."""
    name = encoder.removeprefix("tu-")
    # Only None avoids the download; False does not.
    if timm.is_model(name) and ":" not in name:  # a colon would name a place to download code or settings from
        return {"encoder_name": f"tu-{name}", "encoder_weights": pretrained or None, "in_channels": 1}
    if encoder in smp.encoders.get_encoder_names():
        return {"encoder_name": encoder, "encoder_weights": "imagenet" if pretrained else None, "in_channels": 1}
    near = get_close_matches(name, {*timm.list_models(), *smp.encoders.get_encoder_names()}, cutoff=0)
    raise InputError(f"neither timm nor smp has an encoder {encoder!r}; the nearest are {', '.join(near)}")


class SmpNetwork(nn.Module):
    """(batch, 1, rows, columns), multiples of 32 and from 0 to 1, to logits of the same shape."""

    def __init__(self, architecture: str = "Unet", encoder: str = "resnet18", pretrained: bool = True) -> None:
        super().__init__()
        self.smp = smp.create_model(architecture, classes=1, **encoder_arguments(encoder, pretrained))

    def forward(self, image: Tensor) -> Tensor:
        return self.smp(standardise(image))
