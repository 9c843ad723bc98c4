"""Writing a network as ONNX, for prediction without torch."""

import io
import warnings
from pathlib import Path

import numpy as np
import torch
from torch import nn

from cimtnet.core.errors import InputError
from cimtnet.io.atomic import atomic_path
from cimtnet.networks.onnx_runner import OnnxNetwork
from cimtnet.networks.torch_runner import TorchNetwork

_TOLERANCE = 0.01


def export_onnx(network: nn.Module, example: np.ndarray, path: Path) -> None:
    """`example` is one input of shape (1, rows, columns). A file that answers otherwise than torch is refused."""
    graph = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.cpu().eval(),
            (torch.from_numpy(example[None]),),
            graph,  # type: ignore[arg-type]
            input_names=["image"],
            dynamic_axes={"image": {2: "rows", 3: "columns"}},
            opset_version=17,
            dynamo=False,  # the tracing exporter is ten times quicker, and writes no source paths into the file
        )
    with atomic_path(path) as partial:
        partial.write_bytes(graph.getvalue())
        # Another image than the traced one, so that a value which tracing froze shows.
        other = np.ascontiguousarray(example[None, :, ::-1] / 2)
        if not np.allclose(OnnxNetwork(partial, 1)(other), TorchNetwork(network)(other), atol=_TOLERANCE):
            raise InputError(
                "the network answers differently as ONNX, so its measurements would be wrong; "
                "keep Python branches on the pixels' values, and randomness, out of its forward pass"
            )
