"""The evaluation callback: the whole method on whole scans, in µm."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch.distributed as distributed
from pytorch_lightning import Callback, LightningModule, Trainer
from torch import nn

from cimtnet.core.method import Method
from cimtnet.datasets.checks import TracedCase
from cimtnet.evaluation.summary import score_row, summarise
from cimtnet.io.results import Outcome
from cimtnet.methods.registry import build_baseline, model_class
from cimtnet.networks.runner import TorchNetwork
from cimtnet.prediction.attempt import attempt
from cimtnet.training.settings import Model, Recipe


def method_in_torch(model: Model, networks: nn.ModuleDict) -> Method:
    runners = {stage: TorchNetwork(network) for stage, network in networks.items()}
    return model_class(model.name)(runners, **model.method)


def outcomes_on(method: Method, cases: Iterable[TracedCase], region: str) -> Iterator[Outcome]:
    for traced in cases:
        limits = traced.reference.limits if region == "reference" else None
        yield replace(attempt(method, traced.case.id, traced.scan(), limits, region), calibration="cf_file")


class ScanEvaluation(Callback):
    """After each epoch `scores` holds the network's validation summary, and the baselines' beside it."""

    def __init__(self, recipe: Recipe, cases: Sequence[TracedCase]) -> None:
        self.recipe, self.cases = recipe, cases
        self.scores: dict[str, Any] = {}
        self._baselines: dict[str, Any] | None = None

    def state_dict(self) -> dict[str, Any]:
        return {"baselines": self._baselines}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._baselines = state["baselines"]

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not self.cases:
            return
        networks = module.networks
        assert isinstance(networks, nn.ModuleDict)
        if trainer.world_size > 1:  # each process has its own BatchNorm statistics, and the first one's are saved
            for buffer in networks.buffers():
                distributed.broadcast(buffer, 0)
        if self._baselines is None:
            self._baselines = {}
            for name in self.recipe.baselines:
                self._baselines |= self._summary(trainer, build_baseline(name), f"val/{name}/")
        method = method_in_torch(self.recipe.model, networks.eval())
        self.scores = self._summary(trainer, method, "val/") | self._baselines
        networks.train()

    def _summary(self, trainer: Trainer, method: Method, prefix: str) -> dict[str, Any]:
        share = self.cases[trainer.global_rank :: trainer.world_size]
        rows = list(map(score_row, outcomes_on(method, share, self.recipe.region), share))
        if trainer.world_size > 1:
            shares: list[Any] = [None] * trainer.world_size
            distributed.all_gather_object(shares, rows)
            rows = [row for rows in shares for row in rows]
        return {prefix + name: value for name, value in summarise(rows).items()}
