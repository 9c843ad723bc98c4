"""One Lightning training, continued from its last checkpoint if there is one."""

import shutil
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities.exceptions import MisconfigurationException, SIGTERMException
from torch.multiprocessing import ProcessExitedException, ProcessRaisedException

from cimtnet.core.errors import InputError, Terminated, TrainingError, first_line
from cimtnet.networks.weights import load_weights
from cimtnet.runs.run import BEST, LAST
from cimtnet.training.building import build_networks
from cimtnet.training.data import FoldData, Start
from cimtnet.training.datamodule import ScanDataModule
from cimtnet.training.hardware import Hardware
from cimtnet.training.module import WallModule
from cimtnet.training.ranks import Ranks
from cimtnet.training.settings import Settings
from cimtnet.training.trainer import build_trainer

# Tells a training that stopped early from one that was killed.
_FINISHED = ".fitted"


@dataclass(frozen=True)
class Fit:
    """`starts` are the weights to begin with, each over those before. `title` names the fit on the console."""

    folder: Path
    title: str
    settings: Settings
    hardware: Hardware
    fold: FoldData
    starts: Sequence[Start] = ()

    def run(self, ranks: Ranks, loggers: Sequence[Logger]) -> None:
        """Leaves the chosen weights in `best.ckpt`, beside `last.ckpt` and `history.csv`."""
        last = self.folder / LAST
        finished, begun = ranks.on_first(lambda: ((self.folder / _FINISHED).exists(), last.exists()))
        if finished:
            return
        module = self.module(download=not (self.starts or begun))
        trainer = build_trainer(self.settings, self.hardware, self.fold, self.folder, loggers, self.title)
        with _plain_errors():
            trainer.fit(module, self._datamodule(), ckpt_path=last if begun else None, weights_only=True)
        if not self.settings.trainer.arguments.get("fast_dev_run"):
            ranks.on_first(self._mark_finished)

    def module(self, *, download: bool) -> WallModule:
        torch.manual_seed(self.settings.seed)
        networks = build_networks(self.settings.model, download=download)
        for start in self.starts:
            load_weights(networks, *start)
        return WallModule(self.settings.model.model_dump(), networks)

    def _datamodule(self) -> ScanDataModule:
        batches = self.settings.trainer
        return ScanDataModule(
            self.settings.model.model_dump(),
            self.fold,
            batch_size=batches.batch_size,
            steps_per_epoch=batches.steps_per_epoch,
            samples_per_image=batches.samples_per_image,
            workers=self.hardware.workers,
            seed=self.settings.seed,
        )

    def _mark_finished(self) -> None:
        if not (self.folder / LAST).exists():
            raise TrainingError(f"{self.folder}: the trainer's limits left no step to take; raise them")
        if not (self.folder / BEST).exists():  # it ended before its first validation
            shutil.copyfile(self.folder / LAST, self.folder / BEST)
        (self.folder / _FINISHED).touch()


@contextmanager
def _plain_errors() -> Iterator[None]:
    """Lightning ends the process on a signal, once with status 0, and wraps another process's error."""
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SIGTERMException:
        raise Terminated from None
    except SystemExit as stop:
        if not isinstance(stop.__context__, KeyboardInterrupt):
            raise
        signal.signal(signal.SIGINT, on_interrupt)
        raise KeyboardInterrupt from None
    except MisconfigurationException as error:
        raise InputError(f"{first_line(error)}; correct the trainer's settings") from error
    except ProcessExitedException as error:
        raise TrainingError(f"rank {error.error_index} died ({first_line(error)}); run the command again") from error
    except ProcessRaisedException as error:
        raise TrainingError(f"rank {error.error_index} failed: {error.msg.strip().splitlines()[-1]}") from error
