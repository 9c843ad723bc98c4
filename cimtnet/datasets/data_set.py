"""A data set: `images/`, beside its calibrations, tracings, folds and table. CUBS's layout is one."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import ClassVar

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Spacing
from cimtnet.datasets.case_tables import CASE_TABLES, read_case_tables
from cimtnet.datasets.patients import guess_patient
from cimtnet.io.cf_files import read_cf
from cimtnet.io.images import without_image_suffix
from cimtnet.io.walk import walk
from cimtnet.labels.annotation_files import ANNOTATION_SUFFIXES, subset_of
from cimtnet.labels.source import LabelFiles, TracingSource

_PROFILES = ("lima-profiles", "segmentations")
_ANNOTATION_FILES = tuple(f"annotations{suffix}" for suffix in ANNOTATION_SUFFIXES)
_MARKS = frozenset(("cf", "masks", "annotations", *_PROFILES, *_ANNOTATION_FILES, *CASE_TABLES))
# The folders of a data set that hold no scans.
LABEL_FOLDERS = frozenset(("cf", "masks", "annotations", "folds", "lima-profiles-interpolated", *_PROFILES))
_USUAL_SUBSETS = re.compile(r"(default|train|training|val|valid|validation|test)\d*", re.IGNORECASE)
_TABLE_SUFFIXES = (".csv", ".tsv", ".xls", ".xlsx", ".ods")
TECHNICAL_SET = "technical"  # of CUBS, in which each image is a patient of its own
_TECHNICAL_CENTRES = ("Munich", "Pisa", "Porto", "Torino", "Toronto")
_LAST_CYPRUS_PATIENT = 694


@dataclass(frozen=True, eq=False)
class DataSet:
    """`parts` are the folder's entries by their names in lower case. `wall_class` names the wall in its labels.

    Where a manifest's ids name the images, those are `listed`.
    """

    folder: Path
    images: Path
    parts: dict[str, Path]
    wall_class: Sequence[str] = ()
    listed: Sequence[str] | None = None
    has_label_files: ClassVar[bool] = True

    @classmethod
    def at(
        cls, folder: Path, entries: Iterable[str], wall_class: Sequence[str] = (), listed: Sequence[str] | None = None
    ) -> "DataSet | None":
        """None unless the folder has `images`, or they are `listed`, and also something that describes them."""
        parts = {name.lower(): folder / name for name in entries}
        images = folder if listed else parts.get("images")
        return cls(folder, images, parts, wall_class, listed) if images and _MARKS & parts.keys() else None

    @property
    def folds(self) -> Path | None:
        return self.parts.get("folds")

    @cached_property
    def names(self) -> Sequence[str]:
        """Of all its images."""
        if self.listed:
            return self.listed
        paths = ((folder / file).relative_to(self.images) for folder, _, files in walk(self.images) for file in files)
        return [without_image_suffix(path.as_posix()) for path in paths]

    @cached_property
    def sources(self) -> dict[str, TracingSource]:
        """The tracings, by their author's name."""
        scans = {name: [name] for name in self.names}
        return {author: LabelFiles(own, scans, self.wall_class) for author, own in self.label_paths.items()}

    @cached_property
    def label_paths(self) -> dict[str, list[Path]]:
        """The folders and files of each author."""
        paths = {folder.name: [folder] for folder in self._subfolders(*_PROFILES)}
        if masks := self.parts.get("masks"):
            readers = [folder for folder in self._subfolders("masks") if not self._is_a_subset(folder.name)]
            paths |= {folder.name: [folder] for folder in readers or [masks]}
        return paths | self._annotation_files()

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

    @property
    def described(self) -> dict[str, dict[str, str]]:
        """The filled cells of each image's row in the table."""
        return self._tables[0]

    def stated(self, name: str) -> dict[str, str]:
        """What the name of a CUBS image implies, and then what the table says."""
        return _implied_by_cubs(name) | self.described.get(name, {})

    def attributes(self, name: str) -> dict[str, str]:
        return {"patient": guess_patient(name), "center": self._name, "dataset": self._name} | self.stated(name)

    def remarks(self, authors: Iterable[str]) -> list[str]:
        """What is not used of its table, and of those authors' labels."""
        remarks = [remark for author in authors if author in self.sources for remark in self.sources[author].remarks()]
        if unused := self._tables[1]:
            remarks.append(f"{len(unused)} rows of the table in {self.folder} fit no image, such as {unused[0]}.")
        remarks += self._remarks_on_missing_patients()
        masks = self.parts.get("masks")
        if masks and "masks" not in self.sources and (loose := [p for p in masks.glob("[!.]*") if p.is_file()]):
            remarks.append(f"{len(loose)} files such as {loose[0]} lie beside readers' folders, and are not used.")
        return remarks

    def _remarks_on_missing_patients(self) -> list[str]:
        """A table that was meant to name them must not be passed over in silence."""
        if self.listed or any("patient" in self.stated(name) for name in self.names):
            return []
        if columns := sorted({column for cells in self.described.values() for column in cells}):
            return [f"The table in {self.folder} has no column patient, but {', '.join(columns)}."]
        beside = (
            path for folder in (self.folder, self.images, self.folder.parent) for path in sorted(folder.glob("*"))
        )
        tables = [str(path) for path in beside if path.suffix.lower() in _TABLE_SUFFIXES]
        return (
            [f"{', '.join(tables[:3])}: not read; a data set's table is {self.folder / 'cases.csv'}."] if tables else []
        )

    @cached_property
    def _tables(self) -> tuple[dict[str, dict[str, str]], list[str]]:
        has_a_table = any(name in CASE_TABLES or name.endswith(".xlsx") for name in self.parts)
        return read_case_tables(self.parts.values(), self.names) if has_a_table else ({}, [])

    def _annotation_files(self) -> dict[str, list[Path]]:
        """Each is an author's, but for the subsets of one export."""
        files = [self.parts[name] for name in _ANNOTATION_FILES if name in self.parts]
        files += sorted(self.parts["annotations"].glob("[!.]*")) if "annotations" in self.parts else []
        files = [file for file in files if file.suffix.lower() in ANNOTATION_SUFFIXES]
        subsets = [file for file in files if self._is_a_subset(subset_of(file) or file.stem)]
        if len(subsets) < 2:
            return {file.stem: [file] for file in files}
        return {file.stem: [file] for file in files if file not in subsets} | {"annotations": subsets}

    def _is_a_subset(self, name: str) -> bool:
        return bool(name and (_USUAL_SUBSETS.fullmatch(name) or (self.images / name).is_dir()))

    @cached_property
    def _name(self) -> str:
        return self.folder.resolve().name

    def _subfolders(self, *parts: str) -> list[Path]:
        folders = [self.parts[part] for part in parts if part in self.parts]
        return [path for folder in folders for path in sorted(folder.glob("[!.]*")) if path.is_dir()]


def _implied_by_cubs(name: str) -> dict[str, str]:
    if match := re.fullmatch(r"clin_(\d{4})_[LR]", name):
        centre = "Cyprus" if int(match[1]) <= _LAST_CYPRUS_PATIENT else "Pisa"
        return {"patient": f"clin_{match[1]}", "center": centre, "dataset": "clinical"}
    if (match := re.fullmatch(r"tech_(\d{3})", name)) and 1 <= int(match[1]) <= 500:
        centre = _TECHNICAL_CENTRES[(int(match[1]) - 1) // 100]
        return {"center": centre, "dataset": TECHNICAL_SET, "simulated": "yes" if centre == "Toronto" else "no"}
    return {}
