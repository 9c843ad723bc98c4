"""Measure scans, and write a table, contours, overlays and a page to review them.

cimtnet predict input=scans/ mm_per_px=0.06 out=results/mine
cimtnet predict input=manifest.csv out=results/study
cimtnet predict model=runs/du input=data/cubs out=results/du
cimtnet predict model=calex input=scan.dcm out=results/calex

input=       a file, a folder, a data set, or a manifest (CSV or .xlsx)
out=         the results folder; the same command again continues in it
model=       default, a run folder, foam, anisotropic, dual_dp, snakes, dual_snakes or calex
mm_per_px=   the calibration of files that have none of their own
ruler_mm=    instead, read each scan's scale from its ruler, whose neighbouring ticks are this far apart
region=      [left,right] or [left,right,top,bottom] in pixels, or reference (with reference=SOURCE)
contours=    tracings to measure: corrected -LI.txt and -MA.txt files, masks, or a COCO or CVAT file
protocol=    which wall counts: mannheim, ase or whole; by default that of `out`, or else mannheim
reader=      answer in the habit of one of the readers whom the model learnt from
folds=       use these folds of a run for every scan, as [0,2]
method.KEY=  change one of the method's parameters
check_view=  false runs another method as published, without the shipped model's judgement of the view
overlays=    false skips the pictures;  masks=true and cubs=true add masks, and the CUBS layout
overwrite=   true lets another model or input replace the tables in `out`
device=      auto, cpu, cuda or eager;  workers= how many processes
"""

import json
import sys
from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, between, boolean, one_of, read_options, whole, whole_numbers
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.core.scan import Region
from cimtnet.io.text import parse_number, split_list
from cimtnet.prediction.batch import predict
from cimtnet.prediction.models import DEVICES


def _region(text: str) -> Region | str | None:
    if text in ("none", "reference"):
        return None if text == "none" else text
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
    "mm_per_px": parse_number,
    "ruler_mm": between(0.5, 50),
    "check_view": boolean,
    "region": _region,
    "reference": str,
    "contours": as_path,
    "folds": whole_numbers,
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
    for refusal in done.refusals:
        print(f"refused {refusal}", file=sys.stderr)
    if done.spared:
        print(
            f"{len(done.spared)} files in {options['out']} were changed by someone, such as {done.spared[0]}. They are "
            "kept, and the tables do not show them; measure changed contours with contours=... and another `out`.",
            file=sys.stderr,
        )
    if done.changed_convention:
        print(
            f"{options['out']} held results of cimtnet 0.1.0, whose tables are kept in format-1/. Every scan was "
            "measured again, about 0.14 mm thicker; reader=cyprus overwrite=true goes back to the old convention.",
            file=sys.stderr,
        )
    notes = {"from contours": done.imported, "stray files skipped": done.stray, "files were done before": done.resumed}
    counts = f"{done.ok} ok, {done.flagged} flagged, {done.refused} refused"
    print("; ".join([counts, *(f"{count} {what}" for what, count in notes.items() if count)]))
    print(f"Table: {options['out'] / 'measurements.csv'}\nCheck by eye: {options['out'] / 'review.html'}")
    return 1 if done.refused_scans else 0
