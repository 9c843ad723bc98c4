"""Trying a training's settings once, in a temporary folder, before anything is written."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from pytorch_lightning import Trainer

from cimtnet.core.errors import InputError
from cimtnet.evaluation.summary import summarise
from cimtnet.io.conf import require_same_kinds
from cimtnet.methods.registry import model_defaults
from cimtnet.training.augment import Augmenter
from cimtnet.training.batches import Batches
from cimtnet.training.building import blaming
from cimtnet.training.finishing import export_networks
from cimtnet.training.fit import Fit
from cimtnet.training.module import WallModule
from cimtnet.training.schedules import describe_schedule
from cimtnet.training.settings import Settings
from cimtnet.training.trainer import build_trainer

_SAMPLES = 2  # the fewest that batch normalisation accepts
_ANY_STEPS = 100


def rehearse(fit: Fit) -> None:
    """Build every part, take one step, and export a network that no test of ours has exported."""
    model, defaults = fit.settings.model, model_defaults(fit.settings.model.name)
    require_same_kinds({key: defaults[key] for key in ("method", "optimiser")}, model.model_dump())
    with TemporaryDirectory() as scratch:
        _check_monitors(build_trainer(fit.settings, fit.hardware, fit.fold, Path(scratch), [], ""), fit.settings)
        module = fit.module(download=not fit.starts)
        with blaming("model.method"):
            module.method()
        _take_a_step(module, fit)
        if model.network != defaults["network"]:
            with blaming("model.network, as ONNX,"):
                export_networks(fit.module(download=False), fit.fold.train[0], Path(scratch))


def _take_a_step(module: WallModule, fit: Fit) -> None:
    model = fit.settings.model
    optimiser = module.build_optimiser(clipped=False)
    if model.schedule:
        describe_schedule(model.schedule, optimiser, _ANY_STEPS, _ANY_STEPS)
    if model.phantoms:
        Augmenter(model.phantoms.augmentation)
    with blaming("model.sampling or model.augmentation"):
        batches = Batches(model.model_copy(update={"phantoms": None}), fit.fold.train, _SAMPLES, 1, [0])[0]
    torch.set_num_threads(fit.hardware.threads)
    mixed = fit.hardware.precision == "bf16-mixed" and fit.hardware.accelerator == "cpu"
    with blaming("model.network with model.loss"):
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            loss = torch.stack(list(module.losses(batches).values())).sum()
        loss.backward()
    with blaming("model.optimiser"):
        optimiser.step(lambda: loss)  # type: ignore[arg-type, return-value]


def _check_monitors(trainer: Trainer, settings: Settings) -> None:
    """Only where every callback is Lightning's: a user's own may log anything."""
    if not all(config["_target_"].startswith("pytorch_lightning.") for config in settings.callbacks.values() if config):
        return
    logged = [f"val/{measure}" for measure in summarise([])]
    for callback in trainer.callbacks:  # type: ignore[attr-defined]
        monitor = getattr(callback, "monitor", None)
        if monitor and monitor not in logged and not monitor.startswith(("train/", "epoch", "step")):
            raise InputError(f"no metric {monitor!r} is logged; let the callback monitor one of {', '.join(logged)}")
