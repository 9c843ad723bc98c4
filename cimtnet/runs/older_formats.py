"""Run folders of earlier releases: their config in today's keys, and which form of ribbon they hold."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from cimtnet.io.conf import read_conf
from cimtnet.methods.registry import model_class, model_defaults

_SCHEDULES = {"cosine": "cimtnet.training.schedules.warm_cosine", "steps": "cimtnet.training.schedules.staircase"}
_DENSE_UNET_SIZE = {"rows": 352, "columns": 480}


def is_older_ribbon(model: Mapping[str, Any]) -> bool:
    return model["name"] == "ribbon" and "whole_artery" in model["network"]


def method_class_of(model: Mapping[str, Any]) -> Any:
    if is_older_ribbon(model):
        return resolve_name("cimtnet.models.ribbon.older_forms:OlderRibbon")
    return model_class(model["name"])


def shared_weights(model: Mapping[str, Any]) -> tuple[str, ...] | None:
    """How the names of those weights begin that today's form of the model has too. None for all of them."""
    if not is_older_ribbon(model):
        return None
    return ("trace.", "near.") if model["network"]["whole_artery"] else ("trace.unet.",)


def upgrade_config(old: dict[str, Any]) -> dict[str, Any]:
    """What was fixed in code then is spelt out, so that the run still predicts, ranks and serves as `init`."""
    trainer = read_conf("trainer/default") | old["trainer"]
    trainer["max_epochs"] = trainer.pop("epochs")
    callbacks = read_conf("train")["callbacks"]
    if patience := trainer.pop("patience"):
        callbacks["early_stopping"] = read_conf("callbacks/early_stopping")["early_stopping"] | {"patience": patience}
    return old | {"trainer": trainer, "callbacks": callbacks, "model": _upgrade_model(old["model"])}


def _upgrade_model(old: dict[str, Any]) -> dict[str, Any]:
    defaults, optimiser = model_defaults(old["name"]), dict(old["optimiser"])
    model = old | {part: old[part] | {"_target_": defaults[part]["_target_"]} for part in ("network", "sampling")}
    model["loss"] = defaults["loss"]
    model["schedule"] = {"_target_": _SCHEDULES[optimiser.pop("schedule")]}
    model["optimiser"] = optimiser | {"_target_": "torch.optim.AdamW"}
    model["augmentation"] = _upgrade_augmentation(old["augmentation"])
    if phantoms := old["phantoms"]:
        model["phantoms"] = phantoms | {"augmentation": _upgrade_augmentation(phantoms["augmentation"])}
    if old["name"] == "ribbon":
        model["network"]["whole_artery"] = False
    if old["name"] == "dense_unet":
        model["method"] = dict(_DENSE_UNET_SIZE)
        model["sampling"]["size"] = list(_DENSE_UNET_SIZE.values())
    return model


def _upgrade_augmentation(old: dict[str, Any]) -> dict[str, Any]:
    return old | {"photometric": read_conf("photometric/default") if old["photometric"] else None}
