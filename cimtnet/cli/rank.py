"""Rank the settings of a sweep by validation CIMT error, over their folds and seeds.

cimtnet rank runs=runs/sweep

runs=  the folder that holds the run folders; the table is also written there as ranking.csv
"""

from collections.abc import Sequence

from cimtnet.cli.options import as_path, read_options
from cimtnet.cli.terminal import print_table
from cimtnet.io.tables import write_table
from cimtnet.runs.ranking import rank_settings


def run(arguments: Sequence[str]) -> int:
    folder = read_options("rank", arguments, {"runs": as_path})["runs"]
    rows = [
        {
            "setting": setting.name,
            "val_error_um": "" if setting.mean_um is None else setting.mean_um,
            "sd_um": "" if setting.sd_um is None else setting.sd_um,
            "folds": len(setting.errors_um),
            "seeds": setting.seeds,
            "unfinished": "; ".join(setting.unfinished),
        }
        for setting in rank_settings(folder)
    ]
    print_table(rows)
    write_table(folder / "ranking.csv", list(rows[0]), rows)
    return 0
