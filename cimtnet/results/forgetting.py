"""Removing a participant who withdrew, from the record's bytes and from every derived file."""

import csv
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.participant import label_digest, label_key
from cimtnet.io.atomic import atomic_path
from cimtnet.io.columns import cell_for
from cimtnet.io.walk import walk
from cimtnet.results.decisions import REJECTED
from cimtnet.results.entry import Entry
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.layout import BACKUPS, HEADER, MEASUREMENTS, MODELS, RECORD
from cimtnet.results.record import Record
from cimtnet.results.settings import Progress
from cimtnet.results.summary import Summary

# Takes a frame's file back to its scan's id.
_FILE_OF_A_SCAN = re.compile(
    r"(?:format-\d+/)?(?:contours|overlays|masks|rulers|cubs/CF|cubs/LIMA-Profiles/[^/]+)/"
    r"(.+?)(?:@\d{4,})?(?:-LI\.txt|-MA\.txt|_CF\.txt|\.png)",
    re.DOTALL,
)
_NAMES_SHOWN = 5


@dataclass
class Plan:
    """What would go. `entries` are rows of now and of earlier, of which the `listed` ids are in the tables.

    `scans` are the keys of those that go altogether. The others stay for the participants who share them (`shared`).
    """

    patients: set[str] = field(default_factory=set)
    entries: list[Entry] = field(default_factory=list)
    listed: list[str] = field(default_factory=list)
    scans: set[str] = field(default_factory=set)
    shared: list[str] = field(default_factory=list)
    decisions: set[str] = field(default_factory=set)
    files: list[Path] = field(default_factory=list)
    # Tables of earlier releases that name them. A CSV file loses their rows, and any other goes whole.
    older_tables: list[Path] = field(default_factory=list)
    # Scans that left the tables with no patient on record, and so cannot be told to be theirs.
    of_nobody: list[str] = field(default_factory=list)


def forget(
    results: str | Path, patients: Sequence[str] = (), ids: Sequence[str] = (), *, confirm: Callable[[Plan], bool]
) -> Summary | None:
    """Remove those patients, and the scans with those ids. None if `confirm` declines; nothing is removed then."""
    with ResultsFolder.open(Path(results).expanduser()) as folder:
        record = folder.record
        folder.require_unchanged_tables()
        if not folder.is_up_to_date:  # which sets an older release's files aside, where they are then found
            folder.rebuild()
        plan = _plan_for(record, patients, ids)
        names, hashes = _names_and_hashes(plan, folder.folder, set(record.ids()) - set(plan.listed))
        plan.files = list(_files_of(names, folder.folder))
        plan.older_tables = list(_older_tables(folder.folder)) if names else []
        if not confirm(plan):
            return None
        # The record goes last, so that after a kill the same command still knows what is left to remove.
        record.write(replace(record.read(Progress), version=""))
        record.commit()
        for path in plan.older_tables:
            _remove_rows(path, names, plan.patients, hashes)
        for path in plan.files:
            _remove_file(path, folder.folder)
        folder.files.erase(names)
        record.erase(plan.patients, plan.entries, plan.scans, plan.decisions)
        record.commit()
        summary = folder.rebuild()
        record.compact()
        summary.moved.clear()
        if plan.shared and not plan.listed:
            summary.problems.append(
                f"No scan has left the tables, as theirs are now listed under another code: {_some(plan.shared)}. "
                "If that is the same person, forget that code too."
            )
        if foreign := list(_foreign_files(folder)):
            summary.notes.append(f"Check the files that cimtnet did not write yourself: {_some(foreign)}.")
        return summary


def plan_for_the_forgotten(record: Record) -> Plan:
    """For a record that was joined from one that had forgotten someone, and one that had not."""
    return _plan(record, forgotten_in(record)) if record.forgotten() else Plan()


def forgotten_in(record: Record) -> Callable[[Entry], bool]:
    """Tells the rows of a forgotten patient or image."""
    forgotten = record.forgotten()

    def is_forgotten(entry: Entry) -> bool:
        names = entry.participant.patient, entry.key, entry.file_hash
        return any(name and label_digest(name) in forgotten for name in names)

    return is_forgotten


def _plan_for(record: Record, patients: Sequence[str], ids: Sequence[str]) -> Plan:
    keys, wanted_ids = {label_key(patient): patient for patient in patients}, set(ids)
    plan = _plan(record, lambda entry: entry.participant.patient in keys or entry.id in wanted_ids)
    plan.patients = set(keys)
    forgotten, found = record.forgotten(), {entry.participant.patient for entry in plan.entries}
    for key, typed in keys.items():
        if key not in found and label_digest(key) not in forgotten:
            known = {cell_for("patient", e.columns) or e.participant.patient for e in record.entries()} - {""}
            remedy = f"its patients are such as {_some(sorted(known))}" if known else "it knows no patients, so use id="
            raise InputError(f"this folder has no patient {typed!r}; {remedy}")
    if missing := wanted_ids - {entry.id for entry in plan.entries}:
        raise InputError(f"this folder has no scan {min(missing)!r}; give ids as {MEASUREMENTS} has them")
    return plan


def _plan(record: Record, is_theirs: Callable[[Entry], bool]) -> Plan:
    plan = Plan()
    rows: dict[str, list[tuple[Entry, bool]]] = defaultdict(list)
    for entry, is_listed in record.history():
        rows[entry.key].append((entry, is_listed))
    for history in rows.values():
        if theirs := [entry for entry, _ in history if is_theirs(entry)]:
            _add_scan(plan, record, list(record.history(theirs[0].key)), is_theirs)
        elif not any(is_listed or entry.participant.patient for entry, is_listed in history):
            plan.of_nobody.append(history[-1][0].id)
    plan.listed, plan.shared = list(dict.fromkeys(plan.listed)), list(dict.fromkeys(plan.shared))
    return plan


def _add_scan(
    plan: Plan, record: Record, history: list[tuple[Entry, bool]], is_theirs: Callable[[Entry], bool]
) -> None:
    """A scan belongs to whoever it is listed for or, once it has left the tables, to whoever had it last."""
    with_patients = [(entry, is_listed) for entry, is_listed in history if entry.participant.patient]
    owners = [entry for entry, is_listed in with_patients if is_listed] or [entry for entry, _ in with_patients[-1:]]
    others = [entry for entry in owners if not is_theirs(entry)]
    # Files that could not be read are alike without being the same scan.
    stays = bool(others) or (not history[0][0].pixels and any(on and not is_theirs(entry) for entry, on in history))
    going = [(entry, is_listed) for entry, is_listed in history if not stays or is_theirs(entry)]
    plan.entries += [entry for entry, _ in going]
    plan.listed += [entry.id for entry, is_listed in going if is_listed]
    first = going[0][0]
    if stays:
        plan.shared += [f"{e.id} ({cell_for('patient', e.columns) or e.participant.patient})" for e in others]
        own = {entry.listing[0] for entry, _ in going} - {entry.listing[0] for entry in others}
        for each in record.decisions(first):
            in_another_pane = not any(each.concerns(replace(entry, rejected_for=())) for entry in others)
            was_only_theirs = each.verdict == REJECTED and any(entry.rejected_for for entry in others)
            if each.listing[0] in own and (in_another_pane or was_only_theirs):
                plan.decisions.add(each.id)
    else:
        plan.decisions |= {each.id for each in record.decisions(first)}
        plan.scans |= set(record.keys_of(first)) if first.pixels else {key for key in [first.key] if first.file_hash}


def _names_and_hashes(plan: Plan, folder: Path, staying: Collection[str]) -> tuple[set[str], set[str]]:
    """Every id that their scans have had here, but for those that others have now, and the hashes of their frames."""
    hashes = {frame for entry in plan.entries if entry.key in plan.scans for frame in entry.frame_hashes if frame}
    names = {entry.id for entry in plan.entries}
    for table in (folder / backup / MEASUREMENTS for backup in BACKUPS):
        names |= {row["id"] for row in _read(table) if _is_their_row(row, set(), plan.patients, hashes)}
    return names - set(staying), hashes


def _files_of(names: Collection[str], folder: Path) -> Iterator[Path]:
    """Also those that a person changed."""
    for parent, _, files in walk(folder):
        for path in (parent / file for file in files):
            if (named := _FILE_OF_A_SCAN.fullmatch(path.relative_to(folder).as_posix())) and named[1] in names:
                yield path


def _older_tables(folder: Path) -> Iterator[Path]:
    for backup in BACKUPS:
        yield from (path for path in sorted((folder / backup).glob("*")) if path.is_file())


def _remove_rows(path: Path, names: Collection[str], patients: Collection[str], hashes: Collection[str]) -> None:
    if path.suffix != ".csv":
        path.unlink(missing_ok=True)
    elif rows := _read(path):
        with atomic_path(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(row for row in rows if not _is_their_row(row, names, patients, hashes))


def _is_their_row(
    row: dict[str, str], names: Collection[str], patients: Collection[str], hashes: Collection[str]
) -> bool:
    patient = label_key(cell_for("patient", row).removeprefix("'"))
    return patient in patients or row.get("id", "").removeprefix("'") in names or row.get("pixels_hash") in hashes


def _read(path: Path) -> list[dict[str, str]]:
    """A table that we wrote, cell for cell."""
    if not path.exists():
        return []
    with path.open(encoding="utf-8", errors="replace", newline="") as file:
        return [{name: cell or "" for name, cell in row.items() if name} for row in csv.DictReader(file)]


def _remove_file(path: Path, folder: Path) -> None:
    """A subfolder may be named after the participant too."""
    path.unlink(missing_ok=True)
    with suppress(OSError):  # it is not empty
        for parent in path.relative_to(folder).parents[:-1]:
            (folder / parent).rmdir()


def _foreign_files(results: ResultsFolder) -> Iterator[str]:
    ours = {HEADER, RECORD, *(name for owner in results.files.owners() for name in results.files.files_of(owner))}
    for parent, children, files in walk(results.folder):
        if parent == results.folder:
            children[:] = [child for child in children if child not in (MODELS, *BACKUPS)]
        names = ((parent / file).relative_to(results.folder).as_posix() for file in files)
        yield from (name for name in names if name not in ours)


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_NAMES_SHOWN]) + (
        f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    )
