"""The table of methods. Classes are imported on first use."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.method import Method
from cimtnet.io.conf import read_conf, require_same_kinds

BASELINES = {
    "foam": "cimtnet.methods.classical.foam:Foam",
    "anisotropic": "cimtnet.methods.classical.anisotropic:Anisotropic",
    "dual_dp": "cimtnet.methods.classical.dual_dp:DualDP",
    "snakes": "cimtnet.methods.classical.snakes:Snakes",
    "dual_snakes": "cimtnet.methods.classical.dual_snakes:DualSnakes",
    "calex": "cimtnet.methods.classical.calex:Calex",
}
MODELS = {
    "dilated_unet": "cimtnet.methods.learned.dilated_unet:DilatedUNet",
    "dense_unet": "cimtnet.methods.learned.dense_unet:DenseUNet",
    "ribbon": "cimtnet.methods.learned.ribbon:Ribbon",
}


def model_class(name: str) -> Any:
    if name not in MODELS:
        raise InputError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    return resolve_name(MODELS[name])


def with_changes(name: str, parameters: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The parameters of method `name` after a user's changes, which may name only existing ones."""
    if unknown := changes.keys() - parameters.keys():
        raise InputError(f"{name} has no parameter {min(unknown)!r}; choose from {', '.join(parameters)}")
    require_same_kinds(parameters, changes)
    return {**parameters, **changes}


def build_baseline(name: str, changes: Mapping[str, Any] | None = None) -> Method:
    """A classical method with the parameters of `conf/baseline/<name>.yaml`."""
    if name not in BASELINES:
        raise InputError(f"there is no baseline {name!r}; choose from {', '.join(BASELINES)}")
    parameters = with_changes(name, read_conf(f"baseline/{name}"), changes or {})
    method: Method = resolve_name(BASELINES[name])(**parameters)
    method.fingerprint = f"{name} {parameters}"
    return method
