"""The callback that keeps a fold's `history.csv`, and tells on the console how the training goes."""

from pathlib import Path
from time import perf_counter
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from cimtnet.evaluation.summary import VALIDATION_ERROR
from cimtnet.io.tables import write_table

HISTORY = "history.csv"
_SIGN_OF_LIFE_S = 20
_DIGITS = 5


class History(Callback):
    """A row an epoch, of what was logged. `title` starts each line on the console."""

    def __init__(self, folder: Path, title: str) -> None:
        self.folder, self.title = folder, title
        self.rows: list[dict[str, Any]] = []
        self._validated = False
        self._epoch_started = self._step_started = self._last_said = self._last_event = 0.0
        self._stepping_s = self._waiting_s = 0.0

    def state_dict(self) -> dict[str, Any]:
        return {"rows": self.rows}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rows = state["rows"]

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        self._epoch_started = self._last_said = self._last_event = perf_counter()
        self._stepping_s = self._waiting_s = 0.0
        self._validated = False

    def on_train_batch_start(self, *_: Any) -> None:
        self._step_started = perf_counter()
        self._waiting_s += self._step_started - self._last_event

    def on_train_batch_end(self, trainer: Trainer, module: LightningModule, _: Any, __: Any, index: int) -> None:
        self._last_event = perf_counter()
        self._stepping_s += self._last_event - self._step_started
        if self._last_event - self._last_said > _SIGN_OF_LIFE_S and not trainer.progress_bar_callback:
            self._say(trainer, f"step {index + 1}/{trainer.num_training_batches}")

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._validated, self._last_event = True, perf_counter()

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        row: dict[str, Any] = {"epoch": trainer.current_epoch, "step": trainer.global_step}
        for name, value in trainer.callback_metrics.items():
            if not name.endswith(("_step", "_epoch")) and (self._validated or not name.startswith("val/")):
                number = round(float(value), _DIGITS) if name.startswith("train/") else float(f"{float(value):.7g}")
                row[name] = int(number) if number.is_integer() else number
        seconds = self._stepping_s + self._waiting_s
        row |= {"train/seconds": round(seconds, 2), "train/data_wait_share": round(self._waiting_s / seconds, 3)}
        self.rows.append(row)
        if trainer.is_global_zero:
            columns = list(dict.fromkeys(name for row in self.rows for name in row))
            write_table(self.folder / HISTORY, columns, self.rows)
        line = f"loss {row['train/loss']:.3f}"
        if VALIDATION_ERROR in row:
            line += f", validation error {row[VALIDATION_ERROR]:.0f} µm, found {row['val/found']}/{row['val/images']}"
        self._say(trainer, f"{line}, {perf_counter() - self._epoch_started:.0f} s")

    def _say(self, trainer: Trainer, text: str) -> None:
        self._last_said = perf_counter()
        epochs = f"/{trainer.max_epochs}" if trainer.max_epochs not in (None, -1) else ""
        trainer.lightning_module.print(f"{self.title} epoch {trainer.current_epoch + 1}{epochs}: {text}", flush=True)
