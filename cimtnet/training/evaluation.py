"""The evaluation callback: the whole method on whole scans, in µm."""

from collections.abc import Sequence
from typing import Any

import torch.distributed as distributed
from pytorch_lightning import Callback, LightningModule, Trainer

from cimtnet.evaluation.summary import VALIDATION_ERROR, score_row, summarise
from cimtnet.methods.registry import build_baseline
from cimtnet.training.datamodule import HeldOutScan

_NETWORK = ""


class ScanEvaluation(Callback):
    """Logs `val/cimt_error_um`, `val/abs_bias_um`, `val/found` and the rest, and under `test/` the same.

    The classical methods named in `baselines` are scored once, and logged beside it as `val/<name>/...`.
    """

    def __init__(self, baselines: Sequence[str] = ()) -> None:
        self.baselines = [build_baseline(name) for name in baselines]
        self._rows: dict[tuple[str, str], dict[str, Any]] = {}
        self._baseline_rows: dict[tuple[str, str], dict[str, Any]] = {}

    def on_validation_batch_end(
        self, _: Trainer, __: LightningModule, prediction: Any, held_out: Any, *___: Any
    ) -> None:
        self._score(prediction, held_out)

    def on_test_batch_end(self, _: Trainer, __: LightningModule, prediction: Any, held_out: Any, *___: Any) -> None:
        self._score(prediction, held_out)

    def _score(self, prediction: Any, held_out: HeldOutScan) -> None:
        self._rows[_NETWORK, held_out.traced.id] = score_row(prediction, held_out.traced)
        for baseline in self.baselines:
            if (key := (baseline.name, held_out.traced.id)) not in self._baseline_rows:
                self._baseline_rows[key] = score_row(held_out.predict(baseline), held_out.traced)
            self._rows[baseline.name, held_out.traced.id] = self._baseline_rows[key]

    def on_validation_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._log(trainer, module, "val")

    def on_test_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self._log(trainer, module, "test")

    def _log(self, trainer: Trainer, module: LightningModule, part: str) -> None:
        rows, self._rows = self._rows, {}
        if trainer.world_size > 1:  # by id, as the sampler repeats images to give every process as many
            shares: list[Any] = [None] * trainer.world_size
            distributed.all_gather_object(shares, rows)
            rows = {key: row for share in shares for key, row in share.items()}
        for method in sorted({method for method, _ in rows}):
            summary = summarise([row for (name, _), row in rows.items() if name == method])
            for measure, value in summary.items():
                name = "/".join(filter(None, [part, method, measure]))
                if value is not None:
                    module.log(name, float(value), prog_bar=name == VALIDATION_ERROR, sync_dist=True, batch_size=1)
