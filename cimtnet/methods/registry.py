"""The table of methods: ours, and those that other packages register. Classes are imported on first use."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.method import Method
from cimtnet.io.conf import CONF_DIR, read_conf, require_same_kinds

BASELINES = {
    "foam": "cimtnet.methods.classical.foam:Foam",
    "anisotropic": "cimtnet.methods.classical.anisotropic:Anisotropic",
    "dual_dp": "cimtnet.methods.classical.dual_dp:DualDP",
    "snakes": "cimtnet.methods.classical.snakes:Snakes",
    "dual_snakes": "cimtnet.methods.classical.dual_snakes:DualSnakes",
    "calex": "cimtnet.methods.classical.calex:Calex",
}
MODELS = {
    "ribbon": "cimtnet.models.ribbon.method:Ribbon",
    "dilated_unet": "cimtnet.models.dilated_unet.method:DilatedUNet",
    "dense_unet": "cimtnet.models.dense_unet.method:DenseUNet",
    "mask": "cimtnet.models.mask.method:Mask",
}
_OURS = {"baseline": BASELINES, "model": MODELS}


def registered(kind: str) -> dict[str, str]:
    """Each "model" or "baseline" by name, with the entry points `cimtnet.models` or `cimtnet.baselines`."""
    from importlib.metadata import entry_points  # slow, so asked only for a name that is not ours

    others = {point.name: point.value for point in entry_points(group=f"cimtnet.{kind}s")}
    return _OURS[kind] | {name: value for name, value in others.items() if name not in _OURS[kind]}


def _class_of(kind: str, name: str) -> Any:
    if not (path := _OURS[kind].get(name) or registered(kind).get(name)):
        choices = ", ".join(registered(kind))
        raise InputError(f"there is no {kind} {name!r}; choose from {choices}, or install the package that adds it")
    return resolve_name(path)


def model_class(name: str) -> Any:
    return _class_of("model", name)


def baseline_class(name: str) -> Any:
    return _class_of("baseline", name)


def conf_folder_of(model: str) -> Path:
    """Where `model/<model>.yaml` lies. Another package keeps it in `conf/`, beside its method's file."""
    return CONF_DIR if model in MODELS else Path(inspect.getfile(model_class(model))).parent / "conf"


def model_defaults(model: str) -> dict[str, Any]:
    """The `model` section of that file, as written."""
    return read_conf(f"model/{model}", conf_folder_of(model))["model"]


def with_changes(name: str, parameters: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of method `name` after a user's changes, which may name only existing ones."""
    if unknown := changes.keys() - parameters.keys():
        raise InputError(f"{name} has no parameter {min(unknown)!r}; choose from {', '.join(parameters)}")
    require_same_kinds(parameters, changes)
    return {**parameters, **changes}


def build_baseline(name: str, changes: Mapping[str, Any] | None = None) -> Method:
    """Ours take their parameters from `conf/baseline/<name>.yaml`, others from their constructor's defaults."""
    baseline = baseline_class(name)
    if name in BASELINES:
        defaults = read_conf(f"baseline/{name}")
    else:
        arguments = inspect.signature(baseline).parameters.values()
        defaults = {argument.name: argument.default for argument in arguments if argument.default is not argument.empty}
    parameters = with_changes(name, defaults, changes or {})
    method: Method = baseline(**parameters)
    method.fingerprint = f"{name} {parameters}"
    return method
