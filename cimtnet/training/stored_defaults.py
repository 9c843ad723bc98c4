"""Where today's defaults would not fit stored weights, the run that holds those weights sets them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cimtnet.methods.registry import model_defaults
from cimtnet.runs.run import Run
from cimtnet.training.run_setup import has_trained
from cimtnet.training.settings import Settings


def with_stored_defaults(config: dict[str, Any], folder: Path) -> dict[str, Any]:
    """`init` gives its network's settings. A run that an earlier release began gives all of its model's."""
    settings = Settings.read(config)
    model, defaults = config["model"], model_defaults(settings.model.name)
    if has_trained(folder) and (run := Run(folder)).begun_in_format == 1:
        model = _adopt(model, run.config["model"], defaults)
    elif settings.init and (stored := Run.named(settings.init).config["model"])["name"] == model["name"]:
        model = _adopt(model, stored, {"network": {k: v for k, v in defaults["network"].items() if k != "_target_"}})
    return config | {"model": model}


def _adopt(wanted: Mapping[str, Any], stored: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Only what the user left at its default, or what merely refers to another setting."""
    adopted = dict(wanted)
    for key in defaults.keys() & wanted.keys() - {"name"}:
        if all(isinstance(section.get(key), Mapping) for section in (wanted, stored, defaults)):
            adopted[key] = _adopt(wanted[key], stored[key], defaults[key])
        elif wanted[key] == defaults[key] or str(defaults[key]).startswith("${"):
            adopted[key] = stored.get(key)
    return adopted
