"""The run folder. It holds names and plain values only, so opening a stranger's cannot run code."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.reader_bias import ReaderBias
from cimtnet.io.stored import read_json, read_versioned, write_json
from cimtnet.runs import older_formats
from cimtnet.runs.splits import Fold, Splits

FORMAT_VERSION = 2
SHIPPED = Path(__file__).resolve().parents[1] / "shipped"
BEST, LAST, METRICS = "best.ckpt", "last.ckpt", "metrics.json"
_UNNAMED_READER = "as trained"


class Run:
    """An existing run folder. `config` is the resolved config that it was started with, in today's keys."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not self.exists(folder):
            raise InputError(f"{folder}: not a run folder, as it has no run.json; give the `out` of a training")
        header = read_versioned(folder / "run.json", FORMAT_VERSION)
        is_current = header["format_version"] == FORMAT_VERSION
        self.config: dict[str, Any] = header["config"] if is_current else older_formats.upgrade_config(header["config"])
        self.shared_weights = older_formats.shared_weights(self.config["model"])
        self.can_go_on: bool = is_current and not self.shared_weights

    @classmethod
    def named(cls, name: str | Path) -> "Run":
        """A folder as a user types it, or "default" for the shipped model."""
        return cls(SHIPPED if name == "default" else Path(name).expanduser())

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / "run.json").is_file()

    @classmethod
    def write(cls, folder: Path, config: dict[str, Any], splits: Splits) -> "Run":
        write_json(folder / "splits.json", asdict(splits))
        write_json(folder / "run.json", {"format_version": FORMAT_VERSION, "config": config})
        return cls(folder)

    @cached_property
    def splits(self) -> Splits:
        stored = read_json(self.folder / "splits.json")
        return Splits(**stored | {"folds": [Fold(**fold) for fold in stored["folds"]]})

    @property
    def method_class(self) -> Any:
        return older_formats.method_class_of(self.config["model"])

    def fold_folder(self, fold: int) -> Path:
        return self.folder / f"fold_{fold}"

    def finished_folds(self) -> list[int]:
        """`metrics.json` is the last file that a fold writes."""
        return [k for k in range(len(self.splits.folds)) if (self.fold_folder(k) / METRICS).exists()]

    def metrics(self, fold: int) -> dict[str, Any]:
        return read_json(self.fold_folder(fold) / METRICS)

    def biases(self, fold: int) -> dict[str, ReaderBias]:
        """What to add to the fold's answers for each reader. The first is the run's default."""
        stored = self.metrics(fold).get("readers", {_UNNAMED_READER: {}})
        return {reader: ReaderBias(**bias) for reader, bias in stored.items()}
