"""The run folder. It holds names and plain values only, so opening a stranger's cannot run code."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import xxhash

from cimtnet.core.errors import InputError
from cimtnet.io.stored import read_json, read_versioned, write_json

FORMAT_VERSION = 1
# These say where and how fast a run trains, so a restart may change them.
_MAY_CHANGE = (
    "out",
    "fold",
    "logger",
    "data.root",
    "trainer.accelerator",
    "trainer.workers",
    "trainer.precision",
)


@dataclass(frozen=True)
class Fold:
    """Image ids."""

    train: list[str]
    val: list[str]
    test: list[str]


@dataclass(frozen=True)
class Splits:
    """`images` gives each id its `pixels` and `labels` hashes, `patient` and `dataset`.

    `locked` images are in no fold, and `excluded` ones failed the checks. `inherited` holds, for each
    fold, the pixel hashes of the images that its starting weights had already learnt from.
    """

    images: dict[str, dict[str, str]]
    folds: list[Fold]
    locked: list[str]
    excluded: dict[str, str]
    inherited: list[list[str]]

    def seen_by(self, fold: int) -> set[str]:
        """The pixel hashes of the images that a fold learnt from or chose its checkpoint on."""
        names = self.folds[fold].train + self.folds[fold].val
        return {self.images[name]["pixels"] for name in names}.union(self.inherited[fold])

    def fingerprint(self) -> str:
        """Changes with any image, tracing or calibration."""
        return xxhash.xxh3_64_hexdigest(ascii(sorted(self.images.items())).encode())


def decisive(config: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The settings that decide what a run learns, by dotted key."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if prefix + key not in _MAY_CHANGE:
            flat |= decisive(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: value}
    return flat


class Run:
    """An existing run folder. `config` is the resolved config that it was started with."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not self.exists(folder):
            raise InputError(f"{folder}: not a run folder, as it has no run.json; give the `out` of a training")
        self.config: dict[str, Any] = read_versioned(folder / "run.json", FORMAT_VERSION)["config"]

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / "run.json").is_file()

    @classmethod
    def create(cls, folder: Path, config: dict[str, Any], splits: Splits) -> "Run":
        write_json(folder / "splits.json", asdict(splits))
        write_json(folder / "run.json", {"format_version": FORMAT_VERSION, "config": config})
        return cls(folder)

    @cached_property
    def splits(self) -> Splits:
        stored = read_json(self.folder / "splits.json")
        return Splits(**stored | {"folds": [Fold(**fold) for fold in stored["folds"]]})

    def fold_folder(self, fold: int) -> Path:
        return self.folder / f"fold_{fold}"

    def finished_folds(self) -> list[int]:
        """`metrics.json` is the last file that a fold writes."""
        return [k for k in range(len(self.splits.folds)) if (self.fold_folder(k) / "metrics.json").exists()]

    def metrics(self, fold: int) -> dict[str, Any]:
        return read_json(self.fold_folder(fold) / "metrics.json")
