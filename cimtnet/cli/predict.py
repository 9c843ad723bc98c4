"""Measure scans, and write a table, contours, overlays and a page to review them.

cimtnet predict input=scans/ mm_per_px=0.06 out=results/mine
cimtnet predict input=manifest.csv out=results/study
cimtnet predict model=runs/du input=data/cubs out=results/du
cimtnet predict model=calex input=scan.dcm out=results/calex

input=       a file, a folder, a data set, or a manifest (CSV or .xlsx)
out=         the results folder. It keeps its model and settings, and a later command changes those that it names
model=       default, a run folder, foam, anisotropic, dual_dp, snakes, dual_snakes or calex
mm_per_px=   the calibration of files that have none of their own
ruler_mm=    instead, read each scan's scale from its ruler, whose neighbouring ticks are this far apart
region=      [left,right] or [left,right,top,bottom] in pixels, or reference (with reference=SOURCE)
contours=    tracings to measure: corrected -LI.txt and -MA.txt files, masks, or COCO or CVAT files
wall_class=  in masks with several classes, the far wall's: a number, a colour, a name, or several as [1,2]
protocol=    which wall counts: mannheim (the default), ase or whole
reader=      place the lines as one of the readers does whom the model learnt from
folds=       use these folds of a run for every scan, as [0,2]; all goes back to choosing them for each scan
method.KEY=  change one of the method's parameters
check_view=  false runs another method as published, without the shipped model's judgement of the view
overlays=    false skips the pictures;  masks=true and cubs=true add masks, and the CUBS layout
overwrite=   true lets another model, setting or input replace the tables in `out`
device=      auto, cpu, cuda or eager;  workers= how many processes

The value none takes mm_per_px, ruler_mm, region, contours or wall_class away from a folder.
"""

import json
from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, between, boolean, one_of, read_options, whole, whole_numbers
from cimtnet.cli.terminal import print_summary
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.core.scan import Region
from cimtnet.io.text import parse_number, split_list
from cimtnet.prediction.batch import predict
from cimtnet.prediction.folder_model import ALL_FOLDS
from cimtnet.prediction.models import DEVICES
from cimtnet.prediction.options import NONE
from cimtnet.results.settings import REFERENCE_REGION


def _or(word: str, convert: Option) -> Option:
    return lambda text: word if text.lower() == word else convert(text)


def _region(text: str) -> Region | str:
    if text in (NONE, REFERENCE_REGION):
        return text
    if len(split_list(text)) not in (2, 4):
        raise ValueError("give none, reference, [left,right] or [left,right,top,bottom]")
    return Region(*whole_numbers(text))


def _parameter(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text  # the method's own check then says what it expects


_OPTIONS: dict[str, Option] = {
    "input": as_path,
    "out": as_path,
    "model": str,
    "mm_per_px": _or(NONE, parse_number),
    "ruler_mm": _or(NONE, between(0.5, 50)),
    "check_view": boolean,
    "region": _region,
    "reference": str,
    "contours": _or(NONE, as_path),
    "wall_class": _or(NONE, split_list),
    "folds": _or(ALL_FOLDS, whole_numbers),
    "fold": whole_numbers,
    "method.*": _parameter,
    "protocol": one_of(list(PROTOCOLS)),
    "reader": str,
    "overlays": boolean,
    "masks": boolean,
    "cubs": boolean,
    "overwrite": boolean,
    "device": one_of(DEVICES),
    "workers": whole(1, 1024),
}


def run(arguments: Sequence[str]) -> int:
    options = read_options("predict", arguments, _OPTIONS, required=["input"])
    parameters = {key.removeprefix("method."): options.pop(key) for key in list(options) if "." in key}
    options["folds"] = options.pop("fold") or options["folds"]
    done = predict(**{key: value for key, value in options.items() if value is not None}, parameters=parameters)
    print_summary(done, options["out"])
    print(f"Table: {options['out'] / 'measurements.csv'}\nCheck by eye: {options['out'] / 'review.html'}")
    return 1 if done.refused or done.needs_attention else 0
