"""List a folder's scans in a manifest, taking patient, side and visit from their paths.

cimtnet manifest input=scans/ pattern="{patient}/visit{visit}/*_{side}" out=manifest.csv

input=    the folder
pattern=  a scan's path below it: {column} takes part of a name, * skips part of one, **/ skips folders.
          The extension and letter case do not matter. {side} is L, R, left, right, LCCA or the like
out=      a new CSV file; open it in a spreadsheet to add mm_per_px or columns of your own
"""

import sys
from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, read_options
from cimtnet.datasets.manifest import write_manifest

_OPTIONS: dict[str, Option] = {"input": as_path, "pattern": str, "out": as_path}
_PATHS_SHOWN = 5


def run(arguments: Sequence[str]) -> int:
    options = read_options("manifest", arguments, _OPTIONS, required=["input"])
    count, unfitting = write_manifest(options["input"], options["out"], options["pattern"])
    if unfitting:
        listed = ", ".join(unfitting[:_PATHS_SHOWN])
        print(f"The pattern does not fit {len(unfitting)} paths ({listed}); fill in their rows.", file=sys.stderr)
    print(f"Listed {count} scans. Measure them with: cimtnet predict input={options['out']}")
    return 1 if unfitting else 0
