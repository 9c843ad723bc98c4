"""The loggers of one fold, or of a run's summary, from the `logger` section."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pytorch_lightning.loggers import CSVLogger, Logger, WandbLogger

from cimtnet.core.errors import InputError
from cimtnet.io.wandb_runs import check_mode
from cimtnet.runs.comparing import flattened
from cimtnet.training.building import build, target_of
from cimtnet.training.trainer import in_folder
from cimtnet.training.wandb_logging import WANDB_OPTIONS, open_wandb_logger

# A folder's name can be a patient's or a study's.
_PATHS = ("out", "init", "paths")
_DATA_PATHS = ("root", "cross_sections")


def csv_logger(config: Mapping[str, Any], folder: Path) -> Logger:
    return build("logger.csv", in_folder(config["csv"], folder))


@dataclass(frozen=True)
class Tracking:
    """`config` is the run's whole config. `facts` are added to what each logger is told of it."""

    config: Mapping[str, Any]
    facts: Mapping[str, Any]

    def check(self) -> None:
        if not self.config["logger"].get("csv"):
            raise InputError("logger.csv keeps the fold's curves; leave it in")
        with TemporaryDirectory() as scratch:
            for name, config in self._loggers().items():
                if _is_wandb(name, config):
                    check_mode(config.get("mode", "offline"))
                if not isinstance(build(f"logger.{name}", in_folder(config, Path(scratch))), Logger):
                    raise InputError(f"logger.{name} is no pytorch_lightning logger; name one as its _target_")

    def wants(self, option: str) -> bool:
        return bool(self.config["logger"].get(option))

    @contextmanager
    def open(self, folder: Path, fold: int | None) -> Iterator[list[Logger]]:
        """The loggers of a fold or, with None, those that take a summary. They are closed on the way out."""
        loggers: list[Logger] = []
        exit_code = 1
        try:
            for name, config in self._loggers().items():
                config, settings = in_folder(config, folder), self._settings(fold)
                if _is_wandb(name, config):
                    if config.get("mode") != "disabled":
                        loggers.append(open_wandb_logger(f"logger.{name}", config, folder, settings))
                elif fold is not None:
                    loggers.append(build(f"logger.{name}", config))
                    if not isinstance(loggers[-1], CSVLogger):  # run.json lies beside it
                        loggers[-1].log_hyperparams(flattened(settings, without=()))
            yield loggers
            exit_code = 0
        finally:
            for logger in loggers:
                logger.finalize("failed" if exit_code else "success")
            for logger in wandb_among(loggers):  # or the next fold would land in the same run
                logger.experiment.finish(exit_code)

    def _loggers(self) -> dict[str, Any]:
        section = self.config["logger"]
        options = WANDB_OPTIONS if "wandb" in section else ()
        return {name: config for name, config in section.items() if config is not None and name not in options}

    def _settings(self, fold: int | None) -> dict[str, Any]:
        settings = {key: value for key, value in self.config.items() if key not in _PATHS}
        settings["data"] = {key: value for key, value in settings["data"].items() if key not in _DATA_PATHS}
        return settings | {"fold": fold, **self.facts}


def wandb_among(loggers: Sequence[Logger]) -> list[WandbLogger]:
    return [logger for logger in loggers if isinstance(logger, WandbLogger)]


def _is_wandb(name: str, config: Mapping[str, Any]) -> bool:
    if name in WANDB_OPTIONS:
        raise InputError(f"logger.{name} is for wandb; add logger=wandb, or leave it out")
    target = target_of(f"logger.{name}", config)
    return isinstance(target, type) and issubclass(target, WandbLogger)
