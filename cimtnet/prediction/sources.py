"""What to measure: the files of an input, each with an id that no other has."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Region, Spacing
from cimtnet.datasets.cubs import Archive, as_archive
from cimtnet.io.images import IMAGE_SUFFIXES, is_dicom, without_image_suffix
from cimtnet.io.results import COLUMNS, HEADER
from cimtnet.io.tables import MISSING, column_key, read_table
from cimtnet.io.text import parse_number
from cimtnet.io.walk import walk

_MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt")
_SPACING = ("mm_per_px", "mm_per_px_x", "mm_per_px_y")
_REGION = ("left_px", "right_px", "top_px", "bottom_px")
_OWN = ("path", "id", *_SPACING, *_REGION)


@dataclass(slots=True)
class Source:
    """One input file. `spacing`, `region` and `extra` come from a manifest, `fault` from a bad row of it."""

    id: str
    path: str
    archive: Archive | None = None
    spacing: Spacing | None = None
    region: Region | None = None
    extra: dict[str, str] = field(default_factory=dict)
    fault: str = ""


def find_sources(path: Path) -> tuple[list[Source], int]:
    """From a file, a folder or a manifest. Also counts the stray files that were skipped."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder; check `input`")
    if path.is_dir():
        sources, stray = _from_folder(path)
    elif path.suffix.lower() in _MANIFEST_SUFFIXES:
        sources, stray = _from_manifest(path), 0
    else:
        sources, stray = [Source(without_image_suffix(path.name), str(path))], 0
    if not sources:
        raise InputError(f"{path}: no scans here; cimtnet reads DICOM, TIFF, PNG, JPEG and BMP")
    return sources, stray


def _from_folder(root: Path) -> tuple[list[Source], int]:
    sources: list[Source] = []
    names: list[list[str]] = []
    archives: list[Archive] = []
    stray = 0
    for folder, children, files in walk(root):
        if HEADER in files:  # overlays are not scans
            children.clear()
            continue
        if found := as_archive(folder, children):
            archives.append(found)
            children[:] = [found.images.name]
            continue
        archive = next((a for a in archives if folder.is_relative_to(a.images)), None)
        below_root, below_images = (
            "".join(f"{part}/" for part in folder.relative_to(top).parts)
            for top in (root, archive.images if archive else root)
        )
        for file in files:
            path = folder / file
            if path.suffix.lower() in IMAGE_SUFFIXES or (
                file.upper() != "DICOMDIR" and path.is_file() and is_dicom(path)
            ):
                sources.append(Source("", str(path), archive))
                names.append([without_image_suffix(below_images + file), below_images + file, below_root + file])
            else:
                stray += 1
    _give_ids(sources, names)
    return sorted(sources, key=lambda source: source.id), stray


def _give_ids(sources: list[Source], names: list[list[str]]) -> None:
    """Each takes the first of its names that no other wants, in any letter case; failing that, a number."""
    while True:
        wanted = Counter(options[0].casefold() for options in names)
        clashing = [options for options in names if wanted[options[0].casefold()] > 1 and len(options) > 1]
        if not clashing:
            break
        for options in clashing:
            del options[0]
    repeats: Counter[str] = Counter()
    for source, (name, *_) in zip(sources, names, strict=True):
        repeats[name.casefold()] += 1
        source.id = name if repeats[name.casefold()] == 1 else f"{name}~{repeats[name.casefold()]}"


def _from_manifest(manifest: Path) -> list[Source]:
    rows = read_table(manifest, "path", (*_OWN, "patient", "side"))
    home = manifest.absolute().parent
    paths = [Path(os.path.normpath(home / Path(row["path"].replace("\\", "/")).expanduser())) for row in rows]
    top = home if all(path.is_relative_to(home) for path in paths) else os.path.commonpath([p.parent for p in paths])
    sources, names = [], []
    for number, (row, path) in enumerate(zip(rows, paths, strict=True), 1):
        extra = {_passed_through(name): cell for name, cell in row.items() if name not in _OWN}
        source = Source("", str(path), extra=extra)
        try:
            if not row["path"]:
                raise ValueError("the path is empty")
            filled = {name: cell for name, cell in row.items() if cell.lower() not in MISSING}
            source.spacing, source.region = _spacing(filled), _region(filled)
        except (ValueError, InputError) as error:
            source.fault = f"{manifest}, entry {number}: {error}; mend that row"
        relative = path.relative_to(top).as_posix() if row["path"] else f"entry-{number}"
        if name := row.get("id"):
            if name.startswith("/") or "\\" in name or ".." in PurePosixPath(name).parts:
                raise InputError(f"{manifest}: the id {name!r} cannot name a file; use a plain name")
            name = PurePosixPath(name).as_posix()
        sources.append(source)
        names.append([name] if name else [without_image_suffix(relative), relative])
    _give_ids(sources, names)
    return sources


def _passed_through(name: str) -> str:
    return f"manifest_{name}" if column_key(name) in (*COLUMNS, "seconds", "profile_mm", "has_overlay") else name


def _spacing(row: dict[str, str]) -> Spacing | None:
    both, x, y = (row.get(name) for name in _SPACING)
    if not (both or x or y):
        return None
    return Spacing(parse_number(x or both or ""), parse_number(y or both or ""))


def _region(row: dict[str, str]) -> Region | None:
    left, right, top, bottom = (round(parse_number(row[name])) if row.get(name) else None for name in _REGION)
    if left is None or right is None:
        if (left, right, top, bottom) != (None,) * 4:
            raise ValueError("a region needs both left_px and right_px")
        return None
    return Region(left, right, top, bottom)
