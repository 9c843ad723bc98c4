"""The one LightningModule. It steps every stage's network together, so one checkpoint is a whole method."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn

from cimtnet.core.errors import TrainingError
from cimtnet.training.settings import Model, Optimiser
from cimtnet.training.stages.base import Batch, build_stages

_WARM_UP_SHARE = 0.05
# The authors' schedule for the dilated UNet: down a hundredfold, in five steps, by epoch 50.
_EPOCHS_A_STEP, _STEPS_DOWN, _TOTAL_DROP = 10, 5, 0.01
_CHECK_EVERY = 20


class WallModule(LightningModule):
    def __init__(
        self,
        model: Model,
        networks: nn.ModuleDict,
        optimiser: Optimiser,
        epochs: int,
        steps: int,
        seed: Sequence[int],
    ) -> None:
        super().__init__()
        self.networks, self.stages = networks.to(memory_format=torch.channels_last), build_stages(model)
        self.optimiser, self.epochs, self.steps, self.seed = optimiser, epochs, steps, seed
        self._losses: list[Tensor] = []

    def on_train_epoch_start(self) -> None:
        self._losses.clear()
        torch.manual_seed(int(np.random.default_rng([*self.seed, self.current_epoch]).integers(2**31)))

    def training_step(self, batches: dict[str, Batch], index: int) -> Tensor:
        losses = torch.stack([stage.loss(self.networks[name], batches[name]) for name, stage in self.stages.items()])
        self._losses.append(losses.detach())
        # Not at every step: reading the loss makes a GPU wait.
        if (index % _CHECK_EVERY == 0 or index == self.steps - 1) and not torch.stack(self._losses).isfinite().all():
            raise TrainingError(
                f"the loss became NaN or infinite in epoch {self.current_epoch}; lower model.optimiser.lr"
            )
        return losses.sum()

    def epoch_losses(self) -> dict[str, float]:
        means = torch.stack(self._losses).mean(dim=0).tolist()
        by_stage = {f"train/{name}_loss": round(mean, 5) for name, mean in zip(self.stages, means, strict=True)}
        return {"train/loss": round(sum(means), 5), **by_stage}

    def configure_optimizers(self) -> Any:
        settings = self.optimiser
        optimiser = torch.optim.AdamW(self.parameters(), settings.lr, weight_decay=settings.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: self._lr_factor(step))
        return {"optimizer": optimiser, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}

    def _lr_factor(self, step: int) -> float:
        if self.optimiser.schedule == "steps":
            return _TOTAL_DROP ** (min(step // self.steps // _EPOCHS_A_STEP, _STEPS_DOWN) / _STEPS_DOWN)
        done = (step + 0.5) / (self.epochs * self.steps)
        return min(done / _WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * done)) / 2
