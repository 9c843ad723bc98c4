"""Data sets in the CUBS layout, found anywhere under a root."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.wall import Wall
from cimtnet.datasets.case_tables import read_case_tables
from cimtnet.io.calibration import read_cf
from cimtnet.io.images import IMAGE_SUFFIXES, read_pixels
from cimtnet.io.profiles import read_wall
from cimtnet.io.walk import walk

_TECHNICAL_CENTRES = ("Munich", "Pisa", "Porto", "Torino", "Toronto")
_LAST_CYPRUS_PATIENT = 694
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Archive:
    """One folder in the layout. `sources` maps each tracing source to its folder."""

    folder: Path
    images: Path
    calibration: Path
    sources: dict[str, Path]
    folds: Path | None

    def reference(self, chosen: str | None) -> str:
        """The source to learn from and score against: the chosen one, else Manual-A1, else the only one."""
        name = chosen or (next(iter(self.sources)) if len(self.sources) == 1 else "Manual-A1")
        if name not in self.sources:
            choices = ", ".join(self.sources) or "none; add LIMA-Profiles/<source>/"
            raise InputError(f"{self.folder}: no tracings named {name!r}; data.reference can be {choices}")
        return name


@dataclass(frozen=True)
class Case:
    """One image of a data set.

    `attributes` always has `patient`, `center` and `dataset`, and then any column of `cases.csv`.
    """

    id: str
    image: Path
    archive: Archive = field(repr=False)
    attributes: dict[str, str]

    def spacing(self) -> Spacing:
        return read_cf(self.archive.calibration / f"{self.id}_CF.txt")

    def scan(self) -> Scan:
        return Scan(read_pixels(self.image), self.spacing())

    def wall(self, source: str) -> Wall | None:
        """None where that source has not traced this image."""
        folder = self.archive.sources.get(source)
        return read_wall(folder, self.id) if folder else None


def as_archive(folder: Path, children: Sequence[str]) -> Archive | None:
    """The folder as an archive, if `images` stands beside calibrations or tracings among its subfolders."""
    named = {child.lower(): folder / child for child in children}
    tracings = named.get("lima-profiles") or named.get("segmentations")
    if "images" not in named or not (tracings or "cf" in named):
        return None
    sources = {path.name: path for path in sorted(tracings.iterdir()) if path.is_dir()} if tracings else {}
    return Archive(folder, named["images"], named.get("cf", folder / "CF"), sources, named.get("folds"))


def find_archives(root: Path) -> list[Archive]:
    archives = []
    for folder, children, _ in walk(root):
        if archive := as_archive(folder, children):
            archives.append(archive)
            children.clear()
    return archives


def find_cases(roots: Sequence[Path]) -> list[Case]:
    """The images of every archive under the roots."""
    cases = []
    for root in roots:
        archives = find_archives(root)
        if not archives:
            raise InputError(
                f"{root}: no data set here; expected a folder with images/, CF/ and LIMA-Profiles/ "
                "(`cimtnet simulate out=...` writes an example)"
            )
        cases += [case for archive in archives for case in _cases_of(archive)]
    for name, count in Counter(case.id for case in cases).items():
        if count > 1:
            paths = " and ".join(str(case.image) for case in cases if case.id == name)
            raise InputError(f"{paths} share the id {name!r}; rename or remove one")
    return cases


def _cases_of(archive: Archive) -> list[Case]:
    described = read_case_tables(archive.folder)
    cases = []
    for folder, _, files in walk(archive.images):
        for image in (folder / file for file in files if Path(file).suffix.lower() in IMAGE_SUFFIXES):
            name = image.relative_to(archive.images).with_suffix("").as_posix()
            given = described.get(name.casefold(), {})
            cases.append(Case(name, image, archive, _implied_attributes(name, archive) | given))
    table = archive.folder / "cases.csv"
    # An image that the table misses would pass as a patient of its own, and could leak across folds.
    if any("patient" in row for row in described.values()):
        missed = [case.id for case in cases if "patient" not in described.get(case.id.casefold(), {})]
        if missed:
            log.warning(
                "%s gives no patient for %d images (%s); each counts as its own.",
                table,
                len(missed),
                missed[0],
            )
    return cases


def _implied_attributes(name: str, archive: Archive) -> dict[str, str]:
    if match := re.fullmatch(r"clin_(\d{4})_[LR]", name):
        centre = "Cyprus" if int(match[1]) <= _LAST_CYPRUS_PATIENT else "Pisa"
        return {"patient": f"clin_{match[1]}", "center": centre, "dataset": "clinical"}
    if (match := re.fullmatch(r"tech_(\d{3})", name)) and 1 <= int(match[1]) <= 500:
        centre = _TECHNICAL_CENTRES[(int(match[1]) - 1) // 100]
        simulated = "yes" if centre == "Toronto" else "no"
        return {"patient": name, "center": centre, "dataset": "technical", "simulated": simulated}
    dataset = archive.folder.resolve().name
    return {"patient": name, "center": dataset, "dataset": dataset}
