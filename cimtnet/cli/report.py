"""Compare results folders, and the data set's other tracings, with a reference.

cimtnet report data.root=data/cubs results=[results/du,results/calex] out=report
cimtnet report data.root=data/cubs where.dataset=technical published=true

data.root=       a data set or a manifest, or several as [a,b]
data.mm_per_px=  the scale of images that have none of their own
data.wall_class= in masks or annotations with several classes, the far wall's
data.reference=  the tracing source to compare with; by default Manual-A1, or the only one
results=         folders written by `cimtnet predict`, or another program's masks, contours or COCO or CVAT file
runs=            run folders whose training curves to add
groups=          more columns of cases.csv to group by, as [site,sex]
where.COLUMN=    keep the images with one of these values, as where.center=[Pisa,Porto]
published=       true sets the paper's Table 2 beside the results
wandb=           offline or online logs the ranking there
out=             the folder for index.html, tables/ and figures/
"""

from collections.abc import Sequence

from cimtnet.cli.options import Option, as_path, as_paths, boolean, one_of, read_options
from cimtnet.cli.terminal import print_table
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.io.conf import read_conf
from cimtnet.io.text import parse_number, split_list
from cimtnet.io.wandb_runs import MODES, check_mode, log_table, wandb_run
from cimtnet.runs.run import Run

_OPTIONS: dict[str, Option] = {
    "data.root": as_paths,
    "data.mm_per_px": parse_number,
    "data.wall_class": split_list,
    "data.reference": str,
    "results": as_paths,
    "runs": as_paths,
    "groups": split_list,
    "where.*": split_list,
    "published": boolean,
    "wandb": one_of(MODES),
    "out": as_path,
}
_SHOWN = ("Method", "Images", "Found", "Absolute bias (µm)", "Coverage (%)", "Trained on")


def run(arguments: Sequence[str]) -> int:
    options = read_options("report", arguments, _OPTIONS, required=["data.root"])
    check_mode(options["wandb"])
    cases = find_traced_recordings(options["data.root"], options["data.mm_per_px"], options["data.wall_class"] or ())
    from cimtnet.evaluation.report.write import write_report  # pandas and matplotlib are slow to import

    ranking, verdict = write_report(
        options["out"],
        cases,
        options["results"] or [],
        reference=options["data.reference"],
        runs=[Run(folder) for folder in options["runs"] or []],
        groups=options["groups"] or [],
        where={key.removeprefix("where."): value for key, value in options.items() if key.startswith("where.")},
        published=bool(options["published"]),
    )
    if options["wandb"] != "disabled":
        project = read_conf("logger/wandb")["project"]
        with wandb_run(options["out"], options["wandb"], project=project, job_type="report") as opened:
            log_table(opened, "ranking", ranking.plain_rows())
    print_table([{column: row[column] for column in _SHOWN} for row in ranking.rows])
    print(f"{verdict}\nReport: {options['out'] / 'index.html'}")
    return 0
