"""A model's networks and samples, which `conf/model/columns.yaml` names."""

import numpy as np
from torch import Tensor, nn

from cimtnet.lightning import Example, Stage
from my_methods.method import ROWS, column_centres, shrink


class Depths(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        layers = [nn.Conv2d(1, width, (41, 5), padding="same"), nn.BatchNorm2d(width), nn.ReLU()]
        self.scores = nn.Sequential(*layers, nn.Conv2d(width, 2, (41, 5), padding="same"))

    def forward(self, image: Tensor) -> Tensor:
        """(batch, 2, columns): the likeliest rows of LI and MA."""
        return self.scores(image).argmax(dim=2).float()


def networks(width: int) -> nn.ModuleDict:
    return nn.ModuleDict({"depths": Depths(width)})


def cut(example: Example, rng: np.random.Generator) -> dict[str, np.ndarray]:
    labels = example.labels(column_centres(example.scan))
    rows = np.stack([labels.li, labels.ma]) * ROWS / example.scan.height
    return {"image": shrink(example.scan)[None], "rows": rows.clip(0, ROWS - 1), "visible": labels.visible[None]}


def loss(network: Depths, batch: dict[str, Tensor], criterion: nn.Module) -> Tensor:
    scores = network.scores(batch["image"]).transpose(1, 2)
    return (criterion(scores, batch["rows"].round().long()) * batch["visible"]).mean()


def stages() -> dict[str, Stage]:
    return {"depths": Stage(cut, loss)}
