"""`key=value` options for the commands that do not sweep. Paths are taken as the shell hands them over."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.io.conf import read_conf
from cimtnet.io.text import parse_number, split_list, split_paths

# Turns the typed text into a value, or raises ValueError with what it expected.
Option = Callable[[str], Any]


def read_options(
    command: str, arguments: Sequence[str], options: Mapping[str, Option], required: Sequence[str] = ()
) -> dict[str, Any]:
    """The defaults of `conf/<command>.yaml`, overridden by the user. `group.*` stands for any such key."""
    values: dict[str, Any] = {}
    typed = [f"{key}={value}" for key, value in read_conf(command).items() if value is not None]
    for argument in (*typed, *arguments):
        key, equals, text = argument.partition("=")
        convert = options.get(key) or options.get(key.partition(".")[0] + ".*")
        if not (convert and equals):
            raise InputError(f"{argument!r} is not an option; write key=value with one of {', '.join(options)}")
        try:
            values[key] = convert(text)
        except ValueError as error:
            raise InputError(f"{argument}: {error}") from error
    for key in required:
        if key not in values:
            raise InputError(f"{key}=... is missing; `cimtnet {command} --help` has examples")
    return {key: None for key in options if "*" not in key} | values


def as_path(text: str) -> Path:
    if not text:
        raise ValueError("give a path")
    return Path(text).expanduser()


def as_paths(text: str) -> list[Path]:
    if not (text and (paths := split_paths(text))):
        raise ValueError("give a path")
    return paths


def one_of(choices: Sequence[str]) -> Option:
    def convert(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return text.lower()

    return convert


def boolean(text: str) -> bool:
    return one_of(("true", "false"))(text) == "true"


def between(low: float, high: float) -> Option:
    def convert(text: str) -> float:
        if not low <= (value := parse_number(text)) <= high:
            raise ValueError(f"give a number from {low} to {high}")
        return value

    return convert


def whole(low: int, high: int) -> Option:
    def convert(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise ValueError(f"give a whole number from {low} to {high}")
        return int(text)

    return convert


def whole_numbers(text: str) -> list[int]:
    return [whole(0, 10**6)(item) for item in split_list(text)]
