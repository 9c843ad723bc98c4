"""From what a user types after `cimtnet train` to Hydra's overrides, and to the name of a run folder."""

import re
from collections.abc import Sequence

import xxhash
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString

from cimtnet.cli.options import as_path, as_paths

_PATHS = ("out", "data.root", "init")
_NOT_IN_NAMES = ("out", "fold", "hydra", "launcher", "logger", "trainer.accelerator", "trainer.workers")
_MAX_NAME = 100


def key_of(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def quoted(path: object) -> str:
    return QuotedString(str(path).replace("${", "\\${"), Quote.single).with_quotes()


def quote_paths(argument: str, sweeping: bool) -> str:
    """Hydra's grammar rejects ordinary paths. In a sweep, commas separate inputs that do not exist as typed."""
    key, _, value = argument.partition("=")
    if key not in _PATHS or value in ("", "null"):
        return argument
    paths = as_paths(value) if key == "data.root" else [as_path(value)]
    if len(paths) > 1:
        return f"{key}=[{','.join(map(quoted, paths))}]"
    if sweeping and key != "out" and not paths[0].exists():
        paths = [as_path(part) for part in value.split(",")]
    return f"{key}={','.join(map(quoted, paths))}"


def fixed_overrides(overrides: Sequence[str]) -> list[str]:
    """Those that give one value, not a sweep."""
    parser = OverridesParser.create()
    return [override for override in overrides if not parser.parse_override(override).is_sweep_override()]


def first_job(overrides: Sequence[str]) -> list[str]:
    """The overrides with the first value of each listed sweep: composing them finds a typo before any job starts."""
    parsed = zip(overrides, OverridesParser.create().parse_overrides(list(overrides)), strict=True)
    return [
        f"{override.get_key_element()}={next(iter(override.sweep_string_iterator()))}"
        if override.is_sweep_override()
        else typed
        for typed, override in parsed
        if override.is_choice_sweep() or not override.is_sweep_override()
    ]


def setting_name(overrides: Sequence[str]) -> str:
    """A readable folder name, the same in any order of the overrides, and different for different ones."""
    named = [o for o in overrides if not any(re.match(rf"{skip}\b", key_of(o)) for skip in _NOT_IN_NAMES)]
    named.sort(key=lambda override: (key_of(override) != "experiment", override))
    exact = ",".join(named).replace("'", "").removeprefix("experiment=")
    name = re.sub(r"[^\w.,=+-]+", "_", re.sub(r"=[^,]*/", "=", exact))[:_MAX_NAME]
    return name if name == exact else f"{name}-{xxhash.xxh32_hexdigest(exact.encode())}"
