"""Where today's defaults would not fit the weights of `init`, its run sets them."""

from typing import Any

from cimtnet.methods.registry import model_defaults
from cimtnet.runs.run import Run
from cimtnet.training.settings import Settings


def with_stored_defaults(config: dict[str, Any]) -> dict[str, Any]:
    """`init` gives those of its network's settings that the user left at their defaults."""
    settings, model = Settings.read(config), config["model"]
    if not settings.init or (stored := Run.named(settings.init).config["model"])["name"] != model["name"]:
        return config
    network, defaults = dict(model["network"]), model_defaults(model["name"])["network"]
    for key in defaults.keys() & network.keys() - {"_target_"}:
        if network[key] == defaults[key] or str(defaults[key]).startswith("${"):
            network[key] = stored["network"].get(key)
    return config | {"model": model | {"network": network}}
