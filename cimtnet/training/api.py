"""Training from Python, with the settings of the command."""

from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from cimtnet.runs.run import Run
from cimtnet.training.composing import ConfigSource, find_users_modules, plain_config, run_folder
from cimtnet.training.console import log_to_console
from cimtnet.training.data import FoldData, prepare_data
from cimtnet.training.job import run_job
from cimtnet.training.overrides import as_override, overrides_of, require_one_job
from cimtnet.training.settings import Data


def train(*overrides: str, config_dir: str | Path | None = None, **settings: Any) -> Run | None:
    """All that `cimtnet train` does, but for sweeps. Returns the run folder, or None after a `fast_dev_run`.

    Settings are the command's own words, or keywords with a dictionary for a section:
    `train("model.optimiser.lr=1e-3", experiment="ribbon", data={"root": "scans"}, out="runs/mine")`.
    """
    typed = [*map(as_override, overrides), *overrides_of(settings)]
    config = _compose(typed, config_dir)
    log_to_console()
    return run_job(plain_config(config), run_folder(config, typed))


def model_config(name: str, *overrides: str, config_dir: str | Path | None = None) -> dict[str, Any]:
    """The `model` section for `model=<name>`, after overrides such as "model.optimiser.lr=1e-3"."""
    return plain_config(_compose([f"model={name}", *map(as_override, overrides)], config_dir))["model"]


def load_fold(root: str | Path | list[str | Path], fold: int = 0, **settings: Any) -> FoldData:
    """One fold of a data set, checked and split as the command does. `settings` are the other `data.*` keys."""
    config = plain_config(_compose(overrides_of({"data": {"root": root, **settings}}), None))
    return prepare_data(Data.read(config["data"])).fold(fold)


def _compose(overrides: list[str], config_dir: str | Path | None) -> DictConfig:
    source = ConfigSource(extra=Path(config_dir).expanduser() if config_dir else None)
    find_users_modules(source)
    require_one_job(overrides)
    return source.compose(overrides)
