"""`key=value` options for the commands that do not sweep. Paths are taken as the shell hands them over."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from cimtnet.core.errors import InputError
from cimtnet.io.conf import read_conf


def read_options(command: str, arguments: Sequence[str], text: Sequence[str] = ()) -> dict[str, Any]:
    """The flat defaults of `conf/<command>.yaml` with the user's values. Keys in `text` stay as typed."""
    options = read_conf(command)
    for argument in arguments:
        key, _, value = argument.partition("=")
        if key not in options:
            raise InputError(f"there is no option {key!r}; choose from {', '.join(options)}")
        options[key] = value if key in text else yaml.safe_load(value)
    return options


def as_path(text: str) -> Path:
    return Path(text).expanduser()


def as_paths(text: str) -> list[Path]:
    """One path, or several as `[a,b]`."""
    if text.startswith("[") and text.endswith("]") and not as_path(text).exists():
        return [as_path(item.strip()) for item in text[1:-1].split(",") if item.strip()]
    return [as_path(text)]
