"""One fold from start to finish: train, export, test once, and record."""

import logging
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from pytorch_lightning.loggers import Logger
from pytorch_lightning.loggers.logger import DummyLogger

from cimtnet.io.stored import write_json
from cimtnet.io.tables import read_table
from cimtnet.io.wandb_runs import log_table
from cimtnet.runs.run import METRICS, Run
from cimtnet.training.data import Start
from cimtnet.training.finishing import finish_fold
from cimtnet.training.fit import Fit
from cimtnet.training.history import HISTORY
from cimtnet.training.pretraining import pretrain
from cimtnet.training.ranks import Ranks
from cimtnet.training.tracking import Tracking, wandb_among
from cimtnet.training.wandb_logging import log_model, log_worst_cases

log = logging.getLogger(__name__)


def train_fold(run: Run, fit: Fit, ranks: Ranks, tracking: Tracking) -> None:
    """The caller holds the fold's folder."""
    if ranks.on_first((fit.folder / METRICS).exists):
        log.info("%s is finished already.", fit.folder)
        return
    has_all_its_weights = any(not start.only for start in fit.starts)
    if not has_all_its_weights and (pretrained := pretrain(run.folder, fit.settings, fit.hardware, ranks)):
        fit = replace(fit, starts=[Start(pretrained), *fit.starts])
    opening: Any = tracking.open(fit.folder, fit.fold.index) if ranks.is_first else nullcontext([DummyLogger()])
    with opening as loggers:
        fit.run(ranks, loggers)
        metrics = ranks.on_first(lambda: _finish_and_log(run, fit, loggers, tracking))
    ranks.on_first(lambda: write_json(fit.folder / METRICS, metrics))


def _finish_and_log(run: Run, fit: Fit, loggers: Sequence[Logger], tracking: Tracking) -> dict[str, Any]:
    metrics, rows = finish_fold(fit, run.splits.seen_by(fit.fold.index))
    scores = {f"{part}/{name}": value for part in ("val", "test") for name, value in metrics[part].items()}
    tested = {name: value for name, value in scores.items() if name.startswith("test/") and value is not None}
    for logger in loggers:
        logger.log_metrics(tested, step=_last_step(fit))
    model = fit.settings.model.name
    for logger in wandb_among(loggers):
        log_table(logger.experiment, "test/images", rows)
        logger.experiment.summary.update(scores)  # those of the chosen epoch, not of the last
        if tracking.wants("pictures") and rows:
            log_worst_cases(logger, fit.folder / "test" / model, fit.fold, [r for r in rows if r["method"] == model])
        if tracking.wants("artifact"):
            log_model(logger, run, fit.fold.index, metrics)
    return metrics


def _last_step(fit: Fit) -> int:
    return int(read_table(fit.folder / HISTORY, "step")[-1]["step"])
