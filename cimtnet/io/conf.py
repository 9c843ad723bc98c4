"""The YAML files that ship with the package."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from cimtnet.core.errors import InputError

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ inside the package, a checkout beside it.
CONF_DIR = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def read_conf(name: str, folder: Path = CONF_DIR) -> dict[str, Any]:
    return yaml.safe_load((folder / f"{name}.yaml").read_bytes())


def require_same_kinds(defaults: Mapping[str, Any], values: Mapping[str, Any]) -> None:
    """Refuse text where a number belongs, a number where a list does, and the like."""
    for key, value in values.items():
        default = defaults.get(key)
        if isinstance(default, Mapping) and isinstance(value, Mapping):
            require_same_kinds(default, value)
        elif default is not None and type(value) not in (type(default), *([int] * (type(default) is float))):
            raise InputError(f"{key} is {value!r}; give a value like {default!r}")
