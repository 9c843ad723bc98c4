"""One Lightning training, on one device or several, continued from its last checkpoint if there is one."""

import logging
import math
import multiprocessing
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import torch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment

from cimtnet.datasets.checks import TracedCase
from cimtnet.io.processes import leave_with_parent
from cimtnet.networks.weights import build_networks, load_weights
from cimtnet.training.datamodule import ScanDataModule
from cimtnet.training.hardware import Hardware
from cimtnet.training.module import WallModule
from cimtnet.training.record import AtomicCheckpoints, History, Record
from cimtnet.training.settings import Recipe
from cimtnet.training.validation import ScanEvaluation


@dataclass(frozen=True)
class Fit:
    """Without `train` cases, phantoms alone teach. `start` is a file of weights; `stream` varies the seed."""

    folder: Path
    recipe: Recipe
    hardware: Hardware
    train: Sequence[TracedCase]
    val: Sequence[TracedCase]
    start: Path | None
    stream: int


class _Rank(LightningEnvironment):
    """A process that `fit` started. Lightning's own launcher would run the whole command again in each."""

    def __init__(self, rank: int, port: int) -> None:
        super().__init__()
        self._rank, self._main_port = rank, port

    @property
    def creates_processes_externally(self) -> bool:
        return True

    @property
    def main_address(self) -> str:
        return "127.0.0.1"

    @property
    def main_port(self) -> int:
        return self._main_port

    def local_rank(self) -> int:
        return self._rank

    def node_rank(self) -> int:
        return 0


def fit(job: Fit, publish: Callable[[History], None] = lambda _: None) -> History:
    """Train, leaving `best.ckpt`, `last.ckpt` and `history.csv` in the job's folder."""
    if job.hardware.devices == 1:
        return _fit_as(job, 0, 0, publish)
    port, context = LightningEnvironment().main_port, multiprocessing.get_context("spawn")
    others = [context.Process(target=_help, args=(job, rank, port)) for rank in range(1, job.hardware.devices)]
    try:
        for process in others:
            process.start()
        history = _fit_as(job, 0, port, publish)
        for process in others:
            process.join()
        return history
    finally:
        for process in others:
            process.terminate()
        if torch.distributed.is_initialized():
            torch.distributed.destroy_process_group()


def _help(job: Fit, rank: int, port: int) -> None:
    leave_with_parent()
    _fit_as(job, rank, port, lambda _: None)


def _fit_as(job: Fit, rank: int, port: int, publish: Callable[[History], None]) -> History:
    recipe, budget, hardware = job.recipe, job.recipe.budget, job.hardware
    last = job.folder / "last.ckpt"
    for name in ("pytorch_lightning", "lightning_fabric", "lightning.pytorch", "httpx", "timm"):
        logging.getLogger(name).setLevel(logging.ERROR)
    cv2.setNumThreads(0)
    torch.set_num_threads(hardware.threads)
    torch.manual_seed(recipe.seed)
    networks = build_networks(recipe.model.name, recipe.model.network, download=not (job.start or last.exists()))
    if job.start:
        load_weights(networks, job.start)

    per_step = budget.batch_size * hardware.devices
    steps = budget.steps_per_epoch or math.ceil(len(job.train) * budget.samples_per_image / per_step)
    seed = (recipe.seed, job.stream, rank)
    evaluation = ScanEvaluation(recipe, job.val)
    record = Record(job.folder, evaluation, budget.patience, publish)
    callbacks: list[Callback] = [evaluation, record]
    on_gpu = hardware.accelerator == "cuda"
    precision: Any = hardware.precision
    with warnings.catch_warnings(action="ignore"):
        trainer = Trainer(
            accelerator=hardware.accelerator,
            devices=list(range(hardware.gpu, hardware.gpu + hardware.devices)) if on_gpu else hardware.devices,
            strategy="ddp" if hardware.devices > 1 else "auto",
            precision=precision,
            plugins=[AtomicCheckpoints(), _Rank(rank, port)],
            max_epochs=budget.epochs,
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=sys.stdout.isatty(),
            use_distributed_sampler=False,
            default_root_dir=job.folder,
        )
        trainer.fit(
            WallModule(recipe.model, networks, recipe.model.optimiser, budget.epochs, steps, seed),
            ScanDataModule(recipe.model, job.train, budget.batch_size, steps, seed, hardware.workers),
            ckpt_path=last if last.exists() else None,
            weights_only=True,
        )
    return record.history
