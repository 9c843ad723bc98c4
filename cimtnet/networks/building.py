"""Building a model's networks from the `network` section of its config."""

import inspect
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from torch import nn

from cimtnet.core.errors import InputError
from cimtnet.methods.registry import model_defaults
from cimtnet.networks.segmenter import AsSegmenter


def by_stage(network: nn.Module) -> nn.ModuleDict:
    """A `ModuleDict` has a network for each stage. Any other module maps an image to the logits of the wall."""
    if not isinstance(network, nn.Module):
        raise InputError(f"model.network gives a {type(network).__name__}; name a torch.nn.Module")
    return network if isinstance(network, nn.ModuleDict) else nn.ModuleDict({"wall": AsSegmenter(network)})


def is_models_own(model: str, network: Mapping[str, Any]) -> bool:
    """Whether the config names the network that came with the model, and not a user's."""
    return network.get("_target_") == model_defaults(model)["network"]["_target_"]


def rebuild_networks(model: str, network: Mapping[str, Any]) -> nn.ModuleDict:
    """The model's own networks, untrained and with nothing downloaded, for weights that are about to be loaded.

    The config may be a stranger's, so it gives only plain arguments, and never chooses the code that runs.
    """
    if not is_models_own(model, network):
        raise InputError(
            f"the network {network.get('_target_')} is not part of {model}, and code that a run folder names is "
            "never run; use device=cpu"
        )
    build = resolve_name(network["_target_"])
    arguments = {name: value for name, value in network.items() if name != "_target_"}
    if "pretrained" in inspect.signature(build).parameters:
        arguments["pretrained"] = False
    return by_stage(build(**arguments))
