"""Write a small copy of a run that predicts without torch, without its network's source and without patient labels.

cimtnet export run=runs/mine out=model
cimtnet predict model=model input=scans/ mm_per_px=0.06

run=        a run folder
out=        a new or empty folder
folds=      only these folds, as [0,2]; by default every finished one
trainable=  true adds the torch weights, which init= and a GPU need
"""

from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, boolean, read_options, whole_numbers
from cimtnet.runs.export import export

_OPTIONS: dict[str, Option] = {"run": str, "out": as_path, "folds": whole_numbers, "trainable": boolean}


def run(arguments: Sequence[str]) -> int:
    options = read_options("export", arguments, _OPTIONS, required=["run"])
    folder = export(**options)
    print(f"Measure with: cimtnet predict model={folder} input=...")
    return 0
