"""A data set: `images/`, beside its calibrations, tracings, folds and table. CUBS's layout is one."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Spacing
from cimtnet.datasets.case_tables import CASE_TABLES, read_case_tables
from cimtnet.datasets.tracing_sources import TracingFolder, TracingSource, open_tracings
from cimtnet.io.annotations import ANNOTATION_SUFFIXES
from cimtnet.io.cf_files import read_cf

_PROFILES = ("lima-profiles", "segmentations")
_ANNOTATION_FILES = tuple(f"annotations{suffix}" for suffix in ANNOTATION_SUFFIXES)
_MARKS = frozenset(("cf", "masks", "annotations", *_PROFILES, *_ANNOTATION_FILES, *CASE_TABLES))
# The folders of a data set that hold no scans.
LABEL_FOLDERS = frozenset(("cf", "masks", "annotations", "folds", "lima-profiles-interpolated", *_PROFILES))
_TECHNICAL_CENTRES = ("Munich", "Pisa", "Porto", "Torino", "Toronto")
_LAST_CYPRUS_PATIENT = 694


@dataclass(frozen=True, eq=False)
class DataSet:
    """`parts` are the folder's entries by their names in lower case."""

    folder: Path
    images: Path
    parts: dict[str, Path]
    is_traced_throughout: ClassVar[bool] = True

    @classmethod
    def at(cls, folder: Path, entries: Iterable[str], images: Path | None = None) -> "DataSet | None":
        """None unless the folder has `images`, or is given them, and also something that describes them."""
        parts = {name.lower(): folder / name for name in entries}
        images = images or parts.get("images")
        return cls(folder, images, parts) if images and _MARKS & parts.keys() else None

    @property
    def folds(self) -> Path | None:
        return self.parts.get("folds")

    @cached_property
    def sources(self) -> dict[str, TracingSource]:
        """The tracings, by their author's name."""
        sources: dict[str, TracingSource] = {}
        for folder in self._subfolders(*_PROFILES):
            sources[folder.name] = TracingFolder(folder)
        if masks := self.parts.get("masks"):
            readers = [folder for folder in self._subfolders("masks") if not (self.images / folder.name).is_dir()]
            sources |= {folder.name: TracingFolder(folder) for folder in readers or [masks]}
        files = [self.parts[name] for name in _ANNOTATION_FILES if name in self.parts]
        files += sorted(self.parts["annotations"].glob("*")) if "annotations" in self.parts else []
        return sources | {
            file.stem: open_tracings(file) for file in files if file.suffix.lower() in ANNOTATION_SUFFIXES
        }

    def reference(self, chosen: str | None) -> str:
        """The source to learn from and score against: the chosen one, else Manual-A1, else the only one."""
        name = chosen or (next(iter(self.sources)) if len(self.sources) == 1 else "Manual-A1")
        if name not in self.sources:
            choices = ", ".join(self.sources) or "none; add masks/ or LIMA-Profiles/<source>/"
            raise InputError(f"{self.folder}: no tracings named {name!r}; data.reference can be {choices}")
        return name

    def cf(self, name: str) -> Spacing | None:
        path = self.parts["cf"] / f"{name}_CF.txt" if "cf" in self.parts else None
        return read_cf(path) if path and path.exists() else None

    @cached_property
    def described(self) -> dict[str, dict[str, str]]:
        return read_case_tables(self.folder)

    def attributes(self, name: str) -> dict[str, str]:
        """What the image's name implies, and then what the table says."""
        return self._implied(name) | self.described.get(name.casefold(), {})

    def _implied(self, name: str) -> dict[str, str]:
        if match := re.fullmatch(r"clin_(\d{4})_[LR]", name):
            centre = "Cyprus" if int(match[1]) <= _LAST_CYPRUS_PATIENT else "Pisa"
            return {"patient": f"clin_{match[1]}", "center": centre, "dataset": "clinical"}
        if (match := re.fullmatch(r"tech_(\d{3})", name)) and 1 <= int(match[1]) <= 500:
            centre = _TECHNICAL_CENTRES[(int(match[1]) - 1) // 100]
            simulated = "yes" if centre == "Toronto" else "no"
            return {"patient": name, "center": centre, "dataset": "technical", "simulated": simulated}
        return {"patient": name, "center": self._name, "dataset": self._name}

    @cached_property
    def _name(self) -> str:
        return self.folder.resolve().name

    def _subfolders(self, *parts: str) -> list[Path]:
        folders = [self.parts[part] for part in parts if part in self.parts]
        return [path for folder in folders for path in sorted(folder.glob("[!.]*")) if path.is_dir()]
