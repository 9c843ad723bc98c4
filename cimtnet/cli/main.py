"""The `cimtnet` command."""

import sys
from collections.abc import Sequence
from importlib import import_module

from cimtnet.core.errors import CimtError

# Each is a module of this package with `run(arguments) -> exit status` and its help as the docstring.
COMMANDS = {
    "predict": "measure scans",
    "train": "train a model, or a sweep of them",
    "rank": "rank the settings of a sweep",
    "report": "compare results with a reference tracing",
    "simulate": "write phantoms with true contours",
}


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = sys.argv[1:] if arguments is None else arguments
    try:
        return import_module(f"cimtnet.cli.{name}").run(rest)
    except CimtError as error:
        print(f"cimtnet {name}: {error}", file=sys.stderr)
        return 2
