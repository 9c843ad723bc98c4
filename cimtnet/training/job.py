"""One composed config in, one trained run folder out."""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from filelock import FileLock, Timeout
from pytorch_lightning.loggers.logger import DummyLogger

from cimtnet.core.errors import InputError, TrainingError
from cimtnet.methods.registry import model_class
from cimtnet.runs.ranking import LAUNCHES
from cimtnet.runs.run import Run
from cimtnet.training.data import TrainingData, prepare_data
from cimtnet.training.finishing import code_version, require_known_reader
from cimtnet.training.fit import Fit
from cimtnet.training.fold import train_fold
from cimtnet.training.hardware import Hardware, choose_hardware
from cimtnet.training.pooling import pool
from cimtnet.training.ranks import Ranks
from cimtnet.training.rehearsal import rehearse
from cimtnet.training.run_setup import has_trained, open_or_create, require_same
from cimtnet.training.settings import Settings
from cimtnet.training.stored_defaults import with_stored_defaults
from cimtnet.training.tracking import Tracking
from cimtnet.training.trainer import check_trainer, quietly

log = logging.getLogger(__name__)


def run_job(config: dict[str, Any], folder: Path, jobs: int = 1) -> Run | None:
    """Train the chosen folds, as one of `jobs` on this machine. A `fast_dev_run` leaves no run folder."""
    config = with_stored_defaults(config)
    settings = Settings.read(config)
    check_trainer(settings.trainer.arguments)
    with quietly():
        Tracking(config, {}).check()
        data = prepare_data(settings.data, _starting_run(settings))
        hardware = choose_hardware(settings.trainer, light=not model_class(settings.model.name).heavy, jobs=jobs)
        indices = range(len(data.splits.folds)) if settings.fold is None else [settings.fold]
        first = _fit_of(folder, indices[0], settings, hardware, data)
        require_known_reader(settings, data)
        if not has_trained(folder):
            rehearse(first)
        log.info("Training on %s.", hardware)
        ranks = Ranks(hardware)
        if settings.trainer.arguments.get("fast_dev_run"):
            with TemporaryDirectory() as scratch:
                replace(first, folder=Path(scratch)).run(ranks, [DummyLogger()])
            log.info("The fast_dev_run passed. It keeps nothing.")
            return None
        run = ranks.on_first(lambda: open_or_create(folder, config, data))
        with _own_gpu(hardware, jobs, folder) as hardware:
            _train_folds(run, config, [_fit_of(folder, k, settings, hardware, data) for k in indices], data, ranks)
        return run


def _starting_run(settings: Settings) -> Run | None:
    init = Run.named(settings.init) if settings.init else None
    if init and init.config["model"]["name"] != settings.model.name:
        raise InputError(f"init is a {init.config['model']['name']} model, not {settings.model.name}; match `model`")
    return init


def _fit_of(folder: Path, index: int, settings: Settings, hardware: Hardware, data: TrainingData) -> Fit:
    fold_folder = folder / f"fold_{index}"
    return Fit(fold_folder, str(fold_folder), settings, hardware, data.fold(index), data.starts[index])


def _train_folds(run: Run, config: dict[str, Any], fits: list[Fit], data: TrainingData, ranks: Ranks) -> None:
    """A fold that gives no model stops no other."""
    setting = (
        re.sub(r",?\b(data\.root|data\.cross_sections|init)=[^,]*", "", run.folder.resolve().name).strip(",")
        or config["name"]
    )
    facts = {"setting": setting, "code_version": code_version(), "data_fingerprint": run.splits.fingerprint()}
    tracking = Tracking(config, facts)
    failures = []
    for fit in fits:
        try:
            with ranks.claim(fit.folder):
                # Until this claim, another job could still give the folder other settings.
                ranks.on_first(lambda: require_same(Run(run.folder), config, data))
                train_fold(run, fit, ranks, tracking)
        except TrainingError as error:
            failures.append(f"fold {fit.fold.index}: {error}")
        else:
            ranks.on_first(partial(pool, run, data, fit.settings.data.reference, tracking))
    if failures:
        raise TrainingError("\n".join(failures))


@contextmanager
def _own_gpu(hardware: Hardware, jobs: int, folder: Path) -> Iterator[Hardware]:
    """Parallel jobs take the GPUs in turn, each the first free place."""
    if hardware.accelerator != "cuda" or jobs == 1:
        yield hardware
        return
    sweep = folder if (folder / LAUNCHES).exists() else folder.parent
    for place in count():
        lock = FileLock(sweep / LAUNCHES / f"gpu-{place}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            continue
        try:
            yield replace(hardware, devices=[place % torch.cuda.device_count()])
        finally:
            lock.release()
        return
