"""Rebuild a results folder's tables from its stored tracings. It needs neither the model nor the scans.

cimtnet tables results=results/mine protocol=ase

results=   the `out` of a `cimtnet predict`
protocol=  mannheim: 10 mm without plaque, 5 mm or more from the bulb
           ase: the 10 mm next to the bulb, plaque included
           whole: all the visible wall
"""

from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, one_of, read_options
from cimtnet.cli.terminal import print_summary
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.results.folder import ResultsFolder

_OPTIONS: dict[str, Option] = {"results": as_path, "protocol": one_of(list(PROTOCOLS))}


def run(arguments: Sequence[str]) -> int:
    options = read_options("tables", arguments, _OPTIONS, required=["results"])
    with ResultsFolder.open(options["results"]) as results:
        summary = results.rebuild(options["protocol"])
    print_summary(summary, options["results"])
    return 1 if summary.needs_attention else 0
