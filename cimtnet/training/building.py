"""From the user's own config to objects, with whatever goes wrong told in one line."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from hydra.errors import InstantiationException
from hydra.utils import get_object, instantiate
from torch import nn

from cimtnet.core.errors import CimtError, InputError, first_line
from cimtnet.networks.building import by_stage, is_models_own, rebuild_networks
from cimtnet.training.settings import Model


@contextmanager
def blaming(key: str) -> Iterator[None]:
    """Turn any failure into a refusal of the setting `key`."""
    try:
        yield
    except Exception as error:  # the user's code, or a library's, may raise anything
        cause = error.__cause__ if isinstance(error, InstantiationException) and error.__cause__ else error
        if isinstance(cause, CimtError):
            raise cause from None
        raise InputError(f"{key} cannot be used ({first_line(cause)}); correct that setting") from error


def target_of(key: str, config: Mapping[str, Any]) -> Any:
    """The class or function that a section names."""
    if not (isinstance(config, Mapping) and "_target_" in config):
        raise InputError(f"{key} is {config!r}, which names no class; add {key}._target_=module.Class")
    with blaming(key):
        return get_object(config["_target_"])


def parameters_of(key: str, config: Mapping[str, Any]) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(target_of(key, config)).parameters


def build(key: str, config: Mapping[str, Any], /, *arguments: Any, **named: Any) -> Any:
    target_of(key, config)
    with blaming(key):
        return instantiate(config, _convert_="all", _partial_=True)(*arguments, **named)


def build_networks(model: Model, *, download: bool) -> nn.ModuleDict:
    """Without `download`, pretrained weights are not fetched: the caller is about to load others."""
    if not download and is_models_own(model.name, model.network):
        with blaming("model.network"):
            return rebuild_networks(model.name, model.network)
    return by_stage(build("model.network", model.network))
