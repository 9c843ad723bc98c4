"""Check, correct and trace a results folder's scans in the browser. Nothing leaves this machine.

cimtnet review results=results/mine

results=  the `out` of a `cimtnet predict`
reader=   your name, under which your changes are stored; by default the page asks
blind=    true hides the model's lines and other readers', for a study of reproducibility
input=    the scans, if they have moved since they were measured, under any names
open=     false opens no browser, and only prints the address
port=     by default any free one
"""

import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from cimtnet.cli.options import Option, as_path, boolean, read_options, whole
from cimtnet.cli.terminal import print_summary

_OPTIONS: dict[str, Option] = {
    "results": as_path,
    "reader": str,
    "blind": boolean,
    "input": as_path,
    "open": boolean,
    "port": whole(0, 65535),
}


def run(arguments: Sequence[str]) -> int:
    options = read_options("review", arguments, _OPTIONS, required=["results"])
    from cimtnet.editor.server import serve  # FastAPI is slow to import

    before = signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the tables are finished then too
    try:
        with suppress(KeyboardInterrupt):
            chosen = {"blind": options["blind"], "port": options["port"], "open_browser": options["open"]}
            tell = partial(print_summary, folder=options["results"], counts_to=sys.stderr)
            serve(options["results"], options["input"], options["reader"], tell, **chosen)
    finally:
        signal.signal(signal.SIGTERM, before)
    return 0
