"""The one LightningModule. It steps every stage's network together, so one checkpoint is a whole method."""

import math
from collections.abc import Mapping
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.optim import Optimizer

from cimtnet.core.errors import TrainingError
from cimtnet.core.method import Method
from cimtnet.core.reader_bias import AsReader, ReaderBias
from cimtnet.methods.learned import LearnedMethod
from cimtnet.methods.registry import model_class
from cimtnet.models.ribbon.network import Trace
from cimtnet.models.stage import Batch, Stage
from cimtnet.networks.building import by_stage
from cimtnet.networks.torch_runner import TorchNetwork
from cimtnet.training.building import build, build_networks, parameters_of
from cimtnet.training.data import FoldData
from cimtnet.training.datamodule import HeldOutScan
from cimtnet.training.readers import bias_against
from cimtnet.training.schedules import describe_schedule
from cimtnet.training.settings import Model

# Not at every step: reading the loss makes a GPU wait.
_CHECK_LOSS_EVERY = 20


class WallModule(LightningModule):
    """`model` is the `model` section of a config. `network` takes the place of the one that it names."""

    def __init__(self, model: Mapping[str, Any], network: nn.Module | None = None) -> None:
        super().__init__()
        self.settings = Model.read(model)
        # Plain values only, or the checkpoint would not load with `weights_only`.
        self.save_hyperparameters({"model": self.settings.model_dump(mode="json")}, logger=False)
        self.networks = build_networks(self.settings, download=True) if network is None else by_stage(network)
        stages: dict[str, Stage] = build("model.sampling", self.settings.sampling)
        self.stages = {name: stages[name] for name in self.networks}
        self.criterion = build("model.loss", self.settings.loss)
        self.networks.to(memory_format=torch.channels_last)
        self._precision, self.reader_bias = "32-true", ReaderBias()

    def method(self) -> Method:
        """The whole method around these networks, which it shares. Call `eval()` before measuring."""
        return AsReader(self._without_bias(), "", self.reader_bias)

    def _without_bias(self) -> LearnedMethod:
        runners = {stage: TorchNetwork(network, self._precision) for stage, network in self.networks.items()}
        return model_class(self.settings.name)(runners, **self.settings.method)

    def setup(self, stage: str) -> None:
        self._precision = self.trainer.precision

    def on_train_start(self) -> None:
        """The reader's bias is solved once, before their tracings can pull the lines off the interfaces."""
        taught = [network for network in self.networks.values() if isinstance(network, Trace)]
        if taught and self._fold and self.global_step == 0:
            self.eval()
            taught[0].allow_for(bias_against(self._without_bias(), self._fold.train, None))
            self.train()

    @property
    def _fold(self) -> FoldData | None:
        return getattr(getattr(self.trainer, "datamodule", None), "fold", None)

    def on_validation_epoch_start(self) -> None:
        """The reference's bias is solved on training images, so that held-out ones are scored as that reader."""
        if self.trainer.world_size > 1:  # each process has its own batch statistics, and the first one's are stored
            for buffer in self.buffers():
                torch.distributed.broadcast(buffer, 0)
        method = self._without_bias()
        if method.is_reader_free and self._fold:
            self.reader_bias = bias_against(method, self._fold.train, None)

    on_test_epoch_start = on_validation_epoch_start

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["habit"] = dict(vars(self.reader_bias))

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.reader_bias = ReaderBias(**checkpoint.get("habit", {}))

    def losses(self, batches: Mapping[str, Batch]) -> dict[str, Tensor]:
        return {
            name: stage.loss(self.networks[name], batches[name], self.criterion) for name, stage in self.stages.items()
        }

    def training_step(self, batches: dict[str, Batch], index: int) -> Tensor:
        losses = self.losses(batches)
        loss = torch.stack(list(losses.values())).sum()
        if (index % _CHECK_LOSS_EVERY == 0 or self.trainer.is_last_batch) and not loss.isfinite():
            raise TrainingError(
                f"the loss became NaN or infinite in epoch {self.current_epoch}; lower model.optimiser.lr"
            )
        self.log("train/loss", loss, prog_bar=True, on_step=True, on_epoch=True, batch_size=1)
        if len(losses) > 1:
            by_name = {f"train/{name}_loss": value for name, value in losses.items()}
            self.log_dict(by_name, on_step=True, on_epoch=True, batch_size=1)
        return loss

    def validation_step(self, held_out: HeldOutScan, index: int) -> Any:
        """The evaluation callback scores what this returns."""
        return held_out.predict(self.method())

    def test_step(self, held_out: HeldOutScan, index: int) -> Any:
        return held_out.predict(self.method())

    def build_optimiser(self, *, clipped: bool) -> Optimizer:
        config = self.settings.optimiser
        # A fused step is quicker, but Lightning cannot clip its gradients.
        if "fused" in parameters_of("model.optimiser", config) and not clipped:
            config = {"fused": True} | config
        return build("model.optimiser", config, self.parameters())

    def configure_optimizers(self) -> Any:
        trainer = self.trainer
        optimiser = self.build_optimiser(clipped=bool(trainer.gradient_clip_val))
        if self.settings.schedule is None:
            return optimiser
        total_steps = trainer.estimated_stepping_batches
        steps_per_epoch = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
        schedule = describe_schedule(self.settings.schedule, optimiser, int(total_steps), steps_per_epoch)
        return {"optimizer": optimiser, "lr_scheduler": schedule}
