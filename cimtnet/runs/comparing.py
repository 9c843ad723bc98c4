"""Telling whether two configs train the same model."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

# These say where a run trains and what it shows, not what it learns.
CIRCUMSTANCES = (
    *("out", "fold", "paths", "logger", "data.root", "callbacks.learning_rate"),
    *("data.allow_overlap", "data.trust_labels"),
    *("trainer.accelerator", "trainer.workers", "trainer.log_every_n_steps", "trainer.profiler"),
    *("trainer.enable_progress_bar", "trainer.enable_model_summary", "trainer.num_sanity_val_steps"),
)
# A run may go on where the hardware has another precision. Each fold records its own.
_MAY_CHANGE_ON_RESTART = (*CIRCUMSTANCES, "trainer.precision")


def flattened(config: Mapping[str, Any], without: Collection[str], prefix: str = "") -> dict[str, Any]:
    """The settings by dotted key. One that is null counts as absent."""
    flat: dict[str, Any] = {}
    for name, value in config.items():
        key = f"{prefix}{name}"
        if key not in without and value is not None:
            flat |= flattened(value, without, f"{key}.") if isinstance(value, Mapping) else {key: value}
    return flat


def config_changes(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    """What stands against going on with a run."""
    before, now = flattened(stored, _MAY_CHANGE_ON_RESTART), flattened(wanted, _MAY_CHANGE_ON_RESTART)
    for key in sorted(before.keys() | now.keys()):
        if before.get(key) != now.get(key):
            yield f"{key}: was {before.get(key)}, now {now.get(key)}"
