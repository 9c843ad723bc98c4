"""Lightning's Trainer for one fit, from the `trainer` and `callbacks` sections."""

import inspect
import logging
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from hydra.utils import instantiate
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import ModelCheckpoint, ProgressBar, StochasticWeightAveraging
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.warnings import PossibleUserWarning

from cimtnet.core.errors import InputError
from cimtnet.runs.run import BEST, LAST
from cimtnet.training.building import blaming, build
from cimtnet.training.checkpoints import FoldCheckpoints, KeepFinalWeights
from cimtnet.training.data import FoldData
from cimtnet.training.evaluation import ScanEvaluation
from cimtnet.training.hardware import Hardware
from cimtnet.training.history import History
from cimtnet.training.settings import Settings

# Stands in the config for the fold's folder, which is known only when that fold starts.
FOLD_FOLDER = "<fold>"
_SET_BY_US = {
    "logger": "use logger=...",
    "callbacks": "use +callbacks.NAME._target_=...",
    "default_root_dir": "use out=...",
    "enable_checkpointing": "a fold needs its checkpoints",
    "barebones": "a fold needs its checkpoints",
    "use_distributed_sampler": "each process draws its own samples",
}
_CHECKPOINT_FILES = {"best_checkpoint": BEST, "last_checkpoint": LAST}
_CHATTY_LOGS = ("pytorch_lightning", "lightning_fabric", "lightning.pytorch", "httpx", "timm")
_EXPECTED_WARNINGS = (
    "Checkpoint directory|The dirpath has changed|SWA is currently only|.*LeafSpec|You requested to overfit"
    "|Be aware that when|.*sync_dist=True"
)


def build_trainer(
    settings: Settings, hardware: Hardware, fold: FoldData, folder: Path, loggers: Sequence[Logger], title: str
) -> Trainer:
    with blaming("trainer"):
        arguments = instantiate(in_folder(settings.trainer.arguments, folder), _convert_="all")
    if not fold.val:
        arguments["limit_val_batches"] = 0
    validates = arguments.get("limit_val_batches") != 0
    configured = _build_callbacks(in_folder(settings.callbacks, folder), folder, validates)
    callbacks = [
        _PrepareProcess(hardware.threads, (settings.seed, fold.index)),
        ScanEvaluation(settings.baselines),
        History(folder, title),
        *configured.values(),
    ]
    # Averaged weights exist only at the end, so validation never gets to choose them.
    if not validates or any(isinstance(callback, StochasticWeightAveraging) for callback in callbacks):
        callbacks.append(KeepFinalWeights(folder))
    if arguments["enable_progress_bar"] is None:
        arguments["enable_progress_bar"] = sys.stdout.isatty() or any(isinstance(c, ProgressBar) for c in callbacks)
    own_plugins = arguments.get("plugins") or []
    arguments |= hardware.trainer_arguments()
    arguments["plugins"] += own_plugins if isinstance(own_plugins, list) else [own_plugins]
    arguments["plugins"].append(FoldCheckpoints(configured.get("best_checkpoint")))
    with blaming("trainer"):
        return Trainer(
            **arguments,
            callbacks=callbacks,
            logger=list(loggers),
            default_root_dir=folder,
            use_distributed_sampler=False,
        )


def in_folder(value: Any, folder: Path) -> Any:
    """A part of the config, with `${paths.output_dir}` filled in."""
    if isinstance(value, Mapping):
        return {key: in_folder(item, folder) for key, item in value.items()}
    if isinstance(value, list):
        return [in_folder(item, folder) for item in value]
    if isinstance(value, str) and FOLD_FOLDER in value:
        return value.replace(FOLD_FOLDER, str(folder.resolve()).replace("${", "\\${"))
    return value


def check_trainer(arguments: Mapping[str, Any]) -> None:
    known = inspect.signature(Trainer).parameters
    for name in arguments:
        if name in _SET_BY_US:
            raise InputError(f"trainer.{name} cannot be set; {_SET_BY_US[name]}")
        if name not in known:
            near = get_close_matches(name, [*known, "batch_size", "steps_per_epoch", "workers"], cutoff=0)
            raise InputError(f"there is no option 'trainer.{name}'; the nearest are {', '.join(near)}")
    epochs = arguments.get("max_epochs")
    if epochs is not None and not (isinstance(epochs, int) and (epochs > 0 or epochs == -1)):
        raise InputError(f"trainer.max_epochs is {epochs!r}; give a whole number above 0")


def _build_callbacks(configs: dict[str, Any], folder: Path, validates: bool) -> dict[str, Any]:
    """`last_checkpoint` comes last, so that it stores the others' state after the epoch."""
    callbacks = {}
    for name, config in configs.items():
        if config is not None and name not in _CHECKPOINT_FILES:
            callbacks[name] = build(f"callbacks.{name}", config)
            if not isinstance(callbacks[name], Callback):
                raise InputError(f"callbacks.{name} is no pytorch_lightning.Callback; name one as its _target_")
    for name, file in _CHECKPOINT_FILES.items():
        config = configs.get(name)
        if not config or config.keys() & {"dirpath", "filename", "save_top_k"}:
            raise InputError(f"callbacks.{name} keeps the fold's {file}; leave it, and add another for other files")
        if validates or not config.get("monitor"):
            where = {"dirpath": folder.resolve(), "filename": Path(file).stem, "enable_version_counter": False}
            callbacks[name] = build(f"callbacks.{name}", config, **where)
            if not isinstance(callbacks[name], ModelCheckpoint):
                raise InputError(f"callbacks.{name} is no ModelCheckpoint; name one as its _target_")
    return callbacks


class _PrepareProcess(Callback):
    """Runs in each process of the fit. Seeding every epoch makes a resumed training equal an unbroken one."""

    def __init__(self, threads: int, seed: tuple[int, int]) -> None:
        self.threads, self.seed = threads, seed

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        _hush()
        cv2.setNumThreads(0)
        torch.set_num_threads(self.threads)

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        rng = np.random.default_rng([*self.seed, trainer.global_rank, trainer.current_epoch])
        torch.manual_seed(int(rng.integers(2**31)))


@contextmanager
def quietly() -> Iterator[None]:
    """Without the libraries' advice on what we chose on purpose. Warnings about a user's settings still show."""
    levels = {name: logging.getLogger(name).level for name in _CHATTY_LOGS}
    try:
        with warnings.catch_warnings():
            _hush()
            yield
    finally:
        for name, level in levels.items():
            logging.getLogger(name).setLevel(level)


def _hush() -> None:
    for name in _CHATTY_LOGS:
        logging.getLogger(name).setLevel(logging.WARNING)
    logging.getLogger("pytorch_lightning.profilers").setLevel(logging.INFO)  # a profiler reports through the log
    logging.getLogger("pytorch_lightning.callbacks.model_summary").setLevel(logging.INFO)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    warnings.filterwarnings("ignore", _EXPECTED_WARNINGS)
