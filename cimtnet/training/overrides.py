"""From what a user types to Hydra's overrides, and to the name of a run folder."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import xxhash
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString
from hydra.errors import HydraException

from cimtnet.core.errors import InputError, first_line
from cimtnet.io.text import split_paths

_PATHS = ("out", "data.root", "data.cross_sections", "init")
_NOT_IN_NAMES = ("out", "fold", "hydra", "launcher", "logger", "trainer.accelerator", "trainer.workers")
_MAX_NAME = 100


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def parse(override: str) -> Override:
    try:
        return OverridesParser.create().parse_override(override)
    except HydraException as error:
        raise InputError(f"{override!r} is not an option ({first_line(error)}); write key=value") from error


def require_one_job(overrides: Sequence[str]) -> None:
    if any(parse(override).is_sweep_override() for override in overrides):
        raise InputError("several values make a sweep; add -m to the command, or write a list as [a,b]")


def quoted(text: object) -> str:
    return QuotedString(str(text).replace("${", "\\${"), Quote.single).with_quotes()


def as_override(typed: str, sweeping: bool = False) -> str:
    """Hydra's grammar rejects ordinary paths and names, so those get quotes."""
    key, equals, value = typed.partition("=")
    if not equals:
        if typed.startswith("~"):
            return typed
        raise InputError(f"{typed!r} is not an option; write options as key=value")
    if re.match(r"\+?trainer\.", key):  # any argument of the Trainer, whether or not conf/ has it
        key = f"++{key_of(key)}"
    if key_of(key) in _PATHS and value not in ("", "null") and not re.fullmatch(r"'.*'", value):
        return f"{key}={_quoted_paths(key_of(key), value, sweeping)}"
    try:
        parse(f"{key}={value}")
    except InputError:
        is_list = value.startswith("[") and value.endswith("]")
        items = value[1:-1].split(",") if is_list else value.split(",") if sweeping else [value]
        value = ("[{}]" if is_list else "{}").format(",".join(map(quoted, items)))
    return f"{key}={value}"


def _quoted_paths(key: str, value: str, sweeping: bool) -> str:
    """In a sweep, commas separate inputs that do not exist as typed."""
    paths = split_paths(value) if key == "data.root" else [Path(value).expanduser()]
    if len(paths) > 1:
        return f"[{','.join(map(quoted, paths))}]"
    if sweeping and key != "out" and not paths[0].exists():
        paths = [Path(part).expanduser() for part in value.split(",")]
    return ",".join(map(quoted, paths))


def overrides_of(values: Mapping[str, Any], prefix: str = "") -> list[str]:
    """From Python values. A nested dictionary sets or adds the keys of a section."""
    overrides = []
    for name, value in values.items():
        if isinstance(value, Mapping):
            overrides += overrides_of(value, f"{prefix}{name}.")
        else:
            overrides.append(f"{'++' if prefix else ''}{prefix}{name}={_literal(value)}")
    return overrides


def _literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_literal, value))}]"
    return quoted(value) if isinstance(value, str | Path) else "null" if value is None else str(value)


def setting_name(overrides: Sequence[str]) -> str:
    """A readable folder name, the same in any order of the overrides, and different for different ones."""
    named = [o.lstrip("+") for o in overrides if not any(re.match(rf"{skip}\b", key_of(o)) for skip in _NOT_IN_NAMES)]
    named.sort(key=lambda override: (key_of(override) != "experiment", override))
    exact = ",".join(named).replace("'", "").removeprefix("experiment=")
    name = re.sub(r"[^\w.,=+-]+", "_", re.sub(r"=[^,]*/", "=", exact))[:_MAX_NAME]
    return name if name == exact else f"{name}-{xxhash.xxh32_hexdigest(exact.encode())}"
