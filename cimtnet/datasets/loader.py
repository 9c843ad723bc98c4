"""The one loader: from a file, a folder, a data set or a manifest to recordings, each with an id that no other has."""

import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from cimtnet.calibration.sources import MmPerPx, as_spacing
from cimtnet.core.errors import InputError
from cimtnet.core.participant import unclear_labels
from cimtnet.datasets.data_set import LABEL_FOLDERS, DataSet
from cimtnet.datasets.recording import Recording
from cimtnet.datasets.reviewed import reviewed_recordings
from cimtnet.datasets.table_rows import STEERING, require_clear_scale, take_case_row, take_manifest_row
from cimtnet.io.images import IMAGE_SUFFIXES, UNREAD_KINDS, is_dicom, without_image_suffix
from cimtnet.io.tables import WORKBOOK_SUFFIXES, read_table
from cimtnet.io.walk import walk
from cimtnet.io.who_is_who import unclear_participants
from cimtnet.results.layout import OWN_FOLDERS, is_results_folder

MANIFEST_SUFFIXES = (".csv", ".tsv", ".txt", *WORKBOOK_SUFFIXES)
_UNREAD_TABLES = (".xls", ".ods", ".numbers")
log = logging.getLogger(__name__)


def find_recordings(
    path: Path, mm_per_px: MmPerPx = None, wall_class: Sequence[str] = (), stray: list[str] | None = None
) -> list[Recording]:
    """`stray` is given the paths of a folder's files that are no scans."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder; check the path")
    if path.suffix.lower() in _UNREAD_TABLES:
        raise InputError(f"{path}: this kind of workbook cannot be read; save it as .xlsx or CSV")
    data_sets = _DataSets(wall_class)
    if path.is_dir():
        recordings = _from_folder(path, data_sets, [] if stray is None else stray)
    elif path.suffix.lower() in MANIFEST_SUFFIXES:
        recordings = _from_manifest(path, data_sets)
    else:
        recordings = [recording_of(path, mm_per_px, wall_class)]
    if not recordings:
        if path.is_file():
            raise InputError(f"{path}: it has no rows below its header; add a row for each scan")
        raise InputError(f"{path}: no scans here; cimtnet reads DICOM, pictures such as TIFF or PNG, and video")
    option = as_spacing(mm_per_px)
    for recording in recordings:
        recording.option = option
    return recordings


def find_traced_recordings(
    roots: Sequence[Path], mm_per_px: MmPerPx = None, wall_class: Sequence[str] = ()
) -> list[Recording]:
    """The recordings that belong to a data set, for training and for the report."""
    recordings = []
    for root in roots:
        found = reviewed_recordings(root) if is_results_folder(root) else find_recordings(root, mm_per_px, wall_class)
        if not (in_data_sets := [recording for recording in found if recording.data_set]):
            raise InputError(
                f"{root}: no data set here; expected images/ beside masks/, LIMA-Profiles/ or annotations "
                "(`cimtnet simulate out=...` writes an example)"
            )
        if outside := [recording.typed for recording in found if not recording.data_set]:
            log.warning("%d scans lie in no data set's images/, and are left out (%s).", len(outside), outside[0])
        recordings += in_data_sets
    for trait in (lambda r: r.id, lambda r: (r.data_set, r.name)):
        for shared, count in Counter(map(trait, recordings)).items():
            if count > 1:
                first, second, *_ = (recording for recording in recordings if trait(recording) == shared)
                raise InputError(f"{first.typed} and {second.typed} share the id {first.name!r}; rename or remove one")
    if doubt := next(
        unclear_labels((r.participant, r.attributes["patient"], r.participant.visit) for r in recordings), ""
    ):
        raise InputError(f"{' and '.join(map(str, roots))}: {doubt}")
    return recordings


def recording_of(path: Path, mm_per_px: MmPerPx = None, wall_class: Sequence[str] = ()) -> Recording:
    recording = Recording(without_image_suffix(path.name), str(path), str(path), option=as_spacing(mm_per_px))
    _place(recording, _DataSets(wall_class).around(path.parent))
    return recording


class _DataSets:
    """Finds the data set that a folder lies in, once for each."""

    def __init__(self, wall_class: Sequence[str]) -> None:
        self.wall_class = wall_class
        self._by_folder: dict[Path, DataSet | None] = {}

    def around(self, folder: Path) -> DataSet | None:
        if folder not in self._by_folder:
            whole = folder if folder.name not in ("", "..") else Path(os.path.normpath(folder.absolute()))
            found = None
            if whole.name.lower() == "images" and whole.parent.is_dir():
                found = DataSet.at(whole.parent, (path.name for path in whole.parent.iterdir()), self.wall_class)
            self._by_folder[folder] = found or (self.around(whole.parent) if whole.name else None)
            if found:
                require_clear_scale(found.folder / "cases.csv", list(found.described.values()))
        return self._by_folder[folder]


def _place(recording: Recording, data_set: DataSet | None) -> None:
    """Make the recording part of the data set whose images it lies in."""
    if not data_set:
        return
    recording.data_set = data_set
    recording.name = without_image_suffix(os.path.relpath(recording.path, data_set.images).replace(os.sep, "/"))
    take_case_row(recording, data_set.stated(recording.name))


def _from_folder(root: Path, data_sets: _DataSets, stray: list[str]) -> list[Recording]:
    recordings: list[Recording] = []
    names: list[list[str]] = []
    for folder, children, files in walk(root):
        if is_results := is_results_folder(folder, files):
            children[:] = [child for child in children if child not in OWN_FOLDERS]
        if DataSet.at(folder, [*children, *files]):
            children[:] = [child for child in children if child.lower() not in LABEL_FOLDERS]
        data_set = data_sets.around(folder)
        below_root = "".join(f"{part}/" for part in folder.relative_to(root).parts)
        for file in files:
            path = str(folder / file)
            if not _is_scan(path):
                stray += [] if is_results else [path]
                continue
            recordings.append(recording := Recording("", path, path))
            _place(recording, data_set)
            name = recording.name or without_image_suffix(below_root + file)
            names.append([name, name + file.removeprefix(without_image_suffix(file)), below_root + file])
    _give_ids(recordings, names)
    return sorted(recordings, key=lambda recording: recording.id)


def _is_scan(path: str) -> bool:
    """A kind that may hold scans and is not read counts too, so that it is refused by name."""
    file = Path(path)
    if file.suffix.lower() in IMAGE_SUFFIXES or file.suffix.lower() in UNREAD_KINDS:
        return True
    return file.name.upper() != "DICOMDIR" and file.is_file() and is_dicom(file)


def _give_ids(recordings: list[Recording], names: list[list[str]]) -> None:
    """Each takes the first of its names that no other wants, in any letter case; failing that, a number."""
    while True:
        wanted = Counter(options[0].casefold() for options in names)
        clashing = [options for options in names if wanted[options[0].casefold()] > 1 and len(options) > 1]
        if not clashing:
            break
        for options in clashing:
            del options[0]
    repeats: Counter[str] = Counter()
    for recording, (name, *_) in zip(recordings, names, strict=True):
        name = name.encode(errors="backslashreplace").decode()  # a file's name need not be valid text
        repeats[name.casefold()] += 1
        recording.id = name if repeats[name.casefold()] == 1 else f"{name}~{repeats[name.casefold()]}"


def _from_manifest(manifest: Path, data_sets: _DataSets) -> list[Recording]:
    rows = read_table(manifest, "path", (*STEERING, "patient", "side", "visit"))
    require_clear_scale(manifest, rows)
    if doubt := next(unclear_participants(rows), None):
        raise InputError(f"{manifest}: {doubt}")
    home = Path(os.path.normpath(manifest.absolute().parent))
    paths = [Path(os.path.normpath(home / Path(row["path"].replace("\\", "/")).expanduser())) for row in rows]
    top = _top_folder(home, paths)
    recordings, names = [], []
    for number, (row, path) in enumerate(zip(rows, paths, strict=True), 1):
        recordings.append(recording := Recording("", str(path), row["path"]))
        take_manifest_row(recording, row, f"{manifest.name}, entry {number}")
        _place(recording, data_sets.around(path.parent))
        relative = path.relative_to(top).as_posix() if row["path"] and top in path.parents else f"entry-{number}"
        pane = f"#{recording.pane}" if recording.pane else ""
        by_path = [without_image_suffix(relative) + pane, relative + pane]
        names.append([_plain_id(manifest, row["id"])] if row.get("id") else by_path)
    _give_ids(recordings, names)
    _place_beside(manifest, home, [recording for recording in recordings if not recording.data_set], data_sets)
    return recordings


def _place_beside(manifest: Path, home: Path, recordings: Sequence[Recording], data_sets: _DataSets) -> None:
    """Tracings that lie beside a manifest go by its ids. A manifest is no cases table, whatever it is called."""
    entries = (path.name for path in home.iterdir() if path.name != manifest.name)
    if recordings and (beside := DataSet.at(home, entries, data_sets.wall_class, [each.id for each in recordings])):
        for recording in recordings:
            recording.data_set, recording.name = beside, recording.id


def _top_folder(home: Path, paths: Sequence[Path]) -> Path:
    """Ids are paths below it. A row that names no scan, such as a total, must not change the others' ids."""
    scans = [path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES or path.is_file()]
    if all(path.is_relative_to(home) for path in scans):
        return home
    return Path(os.path.commonpath([path.parent for path in scans]))


def _plain_id(manifest: Path, name: str) -> str:
    if name.startswith("/") or "\\" in name or ".." in PurePosixPath(name).parts:
        raise InputError(f"{manifest}: the id {name!r} cannot name a file; use a plain name")
    return PurePosixPath(name).as_posix()
