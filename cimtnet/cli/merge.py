"""Join the work of readers who had copies of one results folder, and list where they disagree.

cimtnet merge results=[ann,bob] out=both

results=  the copies, which stay as they are
out=      a new or empty folder

A scan on which the copies disagree is flagged, and counts for nobody until someone settles it in `cimtnet review`.
"""

from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, as_paths, read_options
from cimtnet.cli.terminal import print_summary
from cimtnet.results.merging import merge

_OPTIONS: dict[str, Option] = {"results": as_paths, "out": as_path}


def run(arguments: Sequence[str]) -> int:
    options = read_options("merge", arguments, _OPTIONS, required=["results", "out"])
    summary = merge(options["results"], options["out"])
    print_summary(summary, options["out"])
    print(f"Go on with: cimtnet review results={options['out']}")
    return 1 if summary.needs_attention else 0
