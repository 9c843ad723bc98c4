"""Reading the networks' weights from a checkpoint."""

import pickle
from pathlib import Path

import torch
from torch import nn

from cimtnet.core.errors import InputError, first_line

_PREFIX = "networks."


def load_weights(networks: nn.Module, path: Path) -> int | None:
    """Returns the checkpoint's epoch. Reads tensors and plain values only, so a stranger's file cannot run code."""
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        if "state_dict" in checkpoint:
            state = checkpoint["state_dict"]
            networks.load_state_dict({k.removeprefix(_PREFIX): v for k, v in state.items() if k.startswith(_PREFIX)})
        else:  # a bare state dict
            networks.load_state_dict(checkpoint)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path}: these are not plain weights that fit this model ({first_line(error)[:150]}); "
            "use a whole run folder of the same model and network settings"
        ) from error
    return checkpoint.get("epoch")
