"""Writing a network as ONNX, for prediction without torch."""

import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cimtnet.io.atomic import atomic_path


def export_onnx(network: nn.Module, example: np.ndarray, path: Path) -> None:
    """`example` is one input of shape (1, rows, columns); the file accepts other sizes too."""
    with atomic_path(path) as partial, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(example[None]),),
            partial,
            input_names=["image"],
            dynamic_axes={"image": {2: "rows", 3: "columns"}},
            opset_version=17,
            dynamo=False,  # the tracing exporter is ten times quicker, and writes no source paths into the file
        )
