"""A torch module as a function from array to array."""

import numpy as np
import torch
from torch import nn

_GPU_BATCH = 64


class TorchNetwork:
    """On a GPU: batched, in mixed precision. On a CPU: fp32, one image at a time."""

    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def __call__(self, images: np.ndarray) -> np.ndarray:
        device = next(self.module.parameters()).device
        on_gpu = device.type == "cuda"
        with torch.no_grad(), torch.autocast(device.type, torch.float16, enabled=on_gpu):
            batches = torch.from_numpy(images).split(_GPU_BATCH if on_gpu else 1)
            return torch.cat([self.module(batch.to(device)) for batch in batches]).float().cpu().numpy()
