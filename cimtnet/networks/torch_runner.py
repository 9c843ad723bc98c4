"""A torch module as a function from array to array."""

import numpy as np
import torch
from torch import nn

from cimtnet.core.errors import first_line

_GPU_BATCH = 64
_HALF_TYPES = {"bf16": torch.bfloat16, "16": torch.float16}


class TorchNetwork:
    """On a GPU: batched, in the training's `precision`. On a CPU: fp32 like the export, one image at a time."""

    def __init__(self, module: nn.Module, precision: str = "32-true") -> None:
        self.module = module
        self.half_type = _HALF_TYPES.get(precision.partition("-")[0])

    def __call__(self, images: np.ndarray) -> np.ndarray:
        device = next(self.module.parameters()).device
        on_cpu = device.type == "cpu"
        mixed = not on_cpu and self.half_type is not None
        with torch.no_grad(), torch.autocast(device.type, self.half_type if mixed else None, enabled=mixed):
            batches = torch.from_numpy(images).split(1 if on_cpu else _GPU_BATCH)
            return torch.cat([self.module(batch.to(device)) for batch in batches]).float().cpu().numpy()


def why_no_gpu() -> str | None:
    """None if a GPU works. One that is older than this torch supports is found, and fails at its first sum."""
    if not torch.cuda.is_available():
        return "torch finds no CUDA device"
    try:
        torch.ones(1, device="cuda").sum().item()
    except RuntimeError as error:
        return f"torch {torch.__version__} cannot use the GPU ({first_line(error)})"
    return None
