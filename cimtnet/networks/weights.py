"""Building a model's networks by name, and keeping their weights."""

import pickle
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import nn

from cimtnet.core.errors import InputError
from cimtnet.io.atomic import atomic_path
from cimtnet.methods.registry import model_class


def build_networks(model: str, settings: Mapping[str, Any], *, download: bool) -> nn.ModuleDict:
    """A network a stage, from `build` in the module named after the model.

    Without `download`, pretrained weights are not fetched: the caller is about to load others.
    """
    model_class(model)
    if not download and "pretrained" in settings:
        settings = {**settings, "pretrained": False}
    return nn.ModuleDict(import_module(f"cimtnet.networks.{model}").build(**settings))


def save_weights(networks: nn.Module, path: Path) -> None:
    with atomic_path(path) as partial:
        torch.save({name: value.cpu() for name, value in networks.state_dict().items()}, partial)


def load_weights(networks: nn.Module, path: Path) -> None:
    """Reads tensors only, so a stranger's file cannot run code."""
    try:
        networks.load_state_dict(torch.load(path, map_location="cpu", weights_only=True))
    except (OSError, RuntimeError, EOFError, pickle.UnpicklingError) as error:
        raise InputError(
            f"{path}: these are not plain weights that fit this model ({str(error).splitlines()[0][:150]}); "
            "use a whole run folder of the same model and network settings"
        ) from error
