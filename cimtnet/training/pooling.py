"""A run's summary over the test images of its finished folds."""

import logging
from collections import defaultdict
from typing import Any

from filelock import FileLock

from cimtnet.evaluation.summary import read_scores, summarise
from cimtnet.io.tables import write_table
from cimtnet.io.wandb_runs import log_table
from cimtnet.results.predictions import read_predictions, write_predictions
from cimtnet.runs.run import Run
from cimtnet.training.data import TrainingData
from cimtnet.training.tracking import Tracking, wandb_among

log = logging.getLogger(__name__)


def pool(run: Run, data: TrainingData, reference: str | None, tracking: Tracking) -> None:
    """Write `summary.csv`. When every fold has finished, also the pooled results, the report and a summary run."""
    with FileLock(run.folder / ".pooling.lock"):
        finished = run.finished_folds()
        rows = [row for fold in finished for row in read_scores(run.fold_folder(fold) / "scores.csv")]
        if not rows:
            return
        groups: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
        for row in rows:
            groups[row["method"], "all"].append(row)
            groups[row["method"], row["dataset"]].append(row)
        folds = f"{len(finished)} of {len(run.splits.folds)}"
        table = [{"method": m, "dataset": d, "folds": folds, **summarise(group)} for (m, d), group in groups.items()]
        write_table(run.folder / "summary.csv", list(table[0]), table)
        for row in table:
            if row["dataset"] == "all":
                log.info(
                    "%(method)s, test images of %(folds)s folds: found %(found)s/%(images)s, "
                    "CIMT absolute bias %(abs_bias_um)s µm, coverage %(coverage)s",
                    row,
                )
        if len(finished) == len(run.splits.folds) and not (run.folder / "report" / "index.html").exists():
            _log_summary(run, tracking, table, rows)
            _report(run, data, reference, list(dict.fromkeys(row["method"] for row in rows)))


def _log_summary(run: Run, tracking: Tracking, table: list[dict[str, Any]], rows: list[dict[str, Any]]) -> None:
    with tracking.open(run.folder, None) as loggers:
        for logger in wandb_among(loggers):
            log_table(logger.experiment, "test/summary", table)
            log_table(logger.experiment, "test/images", rows)
            logger.experiment.summary.update({f"test/{name}": value for name, value in table[0].items()})


def _report(run: Run, data: TrainingData, reference: str | None, methods: list[str]) -> None:
    from cimtnet.evaluation.report.write import write_report  # pandas and matplotlib are slow to import

    folders = [run.folder / "results" / method for method in methods]
    paths = {name: traced.recording.path for name, traced in data.cases.items()}
    for folder in folders:
        parts = [run.fold_folder(fold) / "test" / folder.name for fold in run.finished_folds()]
        tested = {entry.id: (entry, paths[entry.id], own) for part in parts for entry, own in read_predictions(part)}
        write_predictions(folder, folder.name, [tested[name] for name in sorted(tested)])
    cases = [traced.recording for traced in data.cases.values()]
    write_report(run.folder / "report", cases, folders, reference=reference, runs=[run])
    log.info("Report: %s", run.folder / "report" / "index.html")
