"""The callback that keeps each epoch: its history, its checkpoints and whether to stop."""

import logging
from collections.abc import Callable
from pathlib import Path
from time import perf_counter
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins.io import TorchCheckpointIO

from cimtnet.io.atomic import atomic_path
from cimtnet.io.tables import write_table
from cimtnet.networks.weights import save_weights
from cimtnet.training.module import WallModule
from cimtnet.training.validation import ScanEvaluation

CHOOSES_CHECKPOINT = "val/cimt_error_um"
History = list[dict[str, Any]]
log = logging.getLogger(__name__)


def best_epoch(history: History) -> dict[str, Any]:
    """The row with the lowest validation error; the latest among equals, or without validation."""
    return min(reversed(history), key=lambda row: row.get(CHOOSES_CHECKPOINT, 0))


class AtomicCheckpoints(TorchCheckpointIO):
    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        with atomic_path(Path(path)) as partial:
            super().save_checkpoint(checkpoint, partial)


class Record(Callback):
    """Must come after `evaluation` among the callbacks. `publish` gets the whole history after each epoch."""

    def __init__(
        self,
        folder: Path,
        evaluation: ScanEvaluation,
        patience: int | None,
        publish: Callable[[History], None],
    ) -> None:
        self.folder, self.evaluation, self.patience, self.publish = folder, evaluation, patience, publish
        self.history: History = []
        self._started = self._idle_since = self._waited = 0.0

    def state_dict(self) -> dict[str, Any]:
        return {"history": self.history}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.history = state["history"]

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = self._out_of_patience()

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._started = self._idle_since = perf_counter()
        self._waited = 0.0

    def on_train_batch_start(self, *_: Any) -> None:
        self._waited += perf_counter() - self._idle_since

    def on_train_batch_end(self, *_: Any) -> None:
        self._idle_since = perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        assert isinstance(module, WallModule)
        stepping_s = self._idle_since - self._started
        row = {"epoch": trainer.current_epoch, "step": trainer.global_step, **module.epoch_losses()}
        row |= self.evaluation.scores
        row |= {
            "train/seconds": round(stepping_s, 2),
            "train/data_wait_share": round(self._waited / stepping_s, 3),
        }
        self.history.append(row)
        if trainer.is_global_zero:
            if best_epoch(self.history) is row:
                save_weights(module.networks, self.folder / "best.ckpt")
            write_table(self.folder / "history.csv", list(row), self.history)
        trainer.save_checkpoint(self.folder / "last.ckpt")
        trainer.should_stop = self._out_of_patience()
        if trainer.is_global_zero:
            self.publish(self.history)
            log.info(self._line(row, trainer.max_epochs))

    def _out_of_patience(self) -> bool:
        if not (self.patience and self.history):
            return False
        return self.history[-1]["epoch"] - best_epoch(self.history)["epoch"] >= self.patience

    def _line(self, row: dict[str, Any], epochs: int | None) -> str:
        line = f"{self.folder} epoch {row['epoch'] + 1}/{epochs}: loss {row['train/loss']:.3f}"
        if CHOOSES_CHECKPOINT in row:
            line += f", validation error {row[CHOOSES_CHECKPOINT]:.0f} µm, found {row['val/found']}/{row['val/images']}"
        return f"{line}, {perf_counter() - self._started:.0f} s"
