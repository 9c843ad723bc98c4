"""Rebuild a results folder's tables from its stored tracings. It needs neither the model nor the scans.

cimtnet tables results=results/mine protocol=ase

results=   the `out` of a `cimtnet predict`
protocol=  mannheim: 10 mm without plaque, 5 mm or more from the bulb
           ase: the 10 mm next to the bulb, plaque included
           whole: all the visible wall
"""

from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, one_of, read_options
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.results.rebuilding import rebuild_tables

_OPTIONS: dict[str, Option] = {"results": as_path, "protocol": one_of(list(PROTOCOLS))}


def run(arguments: Sequence[str]) -> int:
    options = read_options("tables", arguments, _OPTIONS, required=["results"])
    totals = rebuild_tables(options["results"], PROTOCOLS.get(options["protocol"]))
    print(", ".join(f"{count} {status}" for status, count in totals.statuses.items()))
    return 0
