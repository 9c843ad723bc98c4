"""The YAML files that ship with the package."""

from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds conf/ inside the package, a checkout beside it.
CONF_DIR = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def read_conf(name: str) -> dict[str, Any]:
    return yaml.safe_load((CONF_DIR / f"{name}.yaml").read_bytes())
