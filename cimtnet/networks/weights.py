"""Reading the networks' weights from a checkpoint."""

import pickle
from pathlib import Path

import torch
from torch import nn

from cimtnet.core.errors import InputError, first_line

_PREFIX = "networks."


def load_weights(networks: nn.Module, path: Path, only: tuple[str, ...] | None = None) -> int | None:
    """Returns the checkpoint's epoch. Reads tensors and plain values only, so a stranger's file cannot run code.

    `only` says how the names of the weights to take begin; the others stay as they are.
    """
    try:
        checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        state = checkpoint  # a bare state dict
        if "state_dict" in checkpoint:
            state = {k.removeprefix(_PREFIX): v for k, v in checkpoint["state_dict"].items() if k.startswith(_PREFIX)}
        if only:
            own = networks.state_dict()
            # A layer that has gained outputs keeps its own weights for those.
            grown = {
                k: torch.cat([v, own[k][len(v) :]]) if v.ndim else v for k, v in state.items() if k.startswith(only)
            }
            state = own | grown
        networks.load_state_dict(state)
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path}: these are not plain weights that fit this model ({first_line(error)[:150]}); "
            "use a whole run folder of the same model and network settings"
        ) from error
    return checkpoint.get("epoch")
