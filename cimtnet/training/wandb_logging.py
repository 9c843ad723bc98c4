"""What is particular to wandb: one run a fold across restarts, and its tables, pictures and artifact."""

import csv
import os
import shutil
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from pytorch_lightning.loggers import WandbLogger

from cimtnet.imaging.overlay import draw_overlay
from cimtnet.io.atomic import atomic_path
from cimtnet.io.profiles import read_wall
from cimtnet.io.wandb_runs import private_settings
from cimtnet.runs.export import export_fold
from cimtnet.runs.run import LAST, Run
from cimtnet.training.building import build
from cimtnet.training.data import FoldData

# The keys of the `logger` section that are no loggers.
WANDB_OPTIONS = ("mode", "project", "entity", "pictures", "artifact")
_PICTURES = 12


def open_wandb_logger(key: str, config: Mapping[str, Any], folder: Path, settings: dict[str, Any]) -> WandbLogger:
    """A restart gets the same run again."""
    stored = folder / "wandb-id.txt"
    if not stored.exists():
        with atomic_path(stored) as partial:  # a sweep agent names the run that it expects
            partial.write_text(os.environ.pop("WANDB_RUN_ID", "") or uuid.uuid4().hex[:12])
    mode, fold = config.get("mode", "offline"), settings["fold"]
    ours = {
        "mode": mode,
        "save_dir": str(folder.resolve()),
        "group": settings["name"],
        "job_type": "summary" if fold is None else "fold",
        "name": f"{settings['setting']} {'summary' if fold is None else f'fold {fold}'}",
        "resume": "allow" if mode == "online" else None,
    }
    if mode == "offline":
        for earlier in folder.glob(f"wandb/offline-run-*-{stored.read_text()}"):
            shutil.rmtree(earlier)
    unset = {name: value for name, value in ours.items() if name not in config}
    logger = build(key, config, **unset, id=stored.read_text(), config=settings, settings=private_settings(mode))
    if mode == "offline":  # an offline run cannot be reopened, so it is written again
        for step, metrics in _curves_until_the_last_checkpoint(folder):
            logger.log_metrics(metrics, step)
    logger.experiment  # noqa: B018 (starts the run)
    return logger


def _curves_until_the_last_checkpoint(folder: Path) -> list[tuple[int, dict[str, float]]]:
    """From the CSV logger's files, of which each restart began a new one."""
    if not (folder / LAST).exists():
        return []
    end = torch.load(folder / LAST, map_location="cpu", weights_only=True, mmap=True)["global_step"]
    points: list[tuple[int, dict[str, float]]] = []
    for path in sorted(folder.glob("csv/version_*/metrics.csv"), key=lambda path: int(path.parent.name[8:])):
        rows = [row for row in csv.DictReader(path.read_text().splitlines()) if row.get("step")]
        later = [(int(row.pop("step")), {name: float(cell) for name, cell in row.items() if cell}) for row in rows]
        points = [point for point in points if not later or point[0] < later[0][0]] + later
    return [point for point in points if point[0] < end]


def log_worst_cases(logger: WandbLogger, results: Path, fold: FoldData, rows: Sequence[Mapping[str, Any]]) -> None:
    cases = {traced.id: traced for traced in fold.test}
    worst = [cases[row["id"]] for row in sorted(rows, key=lambda row: -(row["abs_bias_um"] or 0))[:_PICTURES]]
    overlays = [draw_overlay(t.scan(), read_wall(results / "contours", t.id), t.reference) for t in worst]
    logger.log_image("test/worst", [bgr[..., ::-1] for bgr in overlays], caption=[t.id for t in worst])


def log_model(logger: WandbLogger, run: Run, fold: int, metrics: dict[str, Any]) -> None:
    """As `cimtnet export` writes it, so without patient labels."""
    import wandb

    artifact = wandb.Artifact(f"model-{logger.experiment.id}", type="model", metadata=metrics)
    with TemporaryDirectory() as scratch:
        export_fold(run, fold, metrics, Path(scratch), trainable=True)
        artifact.add_dir(scratch)
        logger.experiment.log_artifact(artifact)
