"""Joining copies of one results folder, on which several readers have worked."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.participant import label_digest
from cimtnet.core.scan import Spacing
from cimtnet.io.atomic import atomic_folder
from cimtnet.io.output_folder import OutputFolder, digest_of
from cimtnet.results import forgetting
from cimtnet.results.decisions import are_disputed, scale_set, standing
from cimtnet.results.entry import Entry, path_from
from cimtnet.results.folder import ResultsFolder, read_record
from cimtnet.results.layout import MODELS, TABLES_OWNER
from cimtnet.results.record import Record
from cimtnet.results.settings import Settings
from cimtnet.results.summary import Recheck, Summary

_MUST_AGREE = ("protocol", "check_view", "mm_per_px", "ruler_mm", "region", "reference")


@dataclass(frozen=True)
class _Copy:
    folder: Path
    record: Record


_Version = tuple[_Copy, Entry]


def merge(results: Sequence[str | Path], out: str | Path) -> Summary:
    """Write a new folder with all the work of those, which stay as they are."""
    folders, target = [Path(each).expanduser() for each in results], Path(out).expanduser()
    if len({folder.resolve() for folder in folders}) < max(len(folders), 2):
        raise InputError("give two or more different folders, as in results=[ann,bob]")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{target} is not empty; choose a new or empty `out`")
    with ExitStack() as opened:
        copies = [_Copy(folder, opened.enter_context(read_record(folder))) for folder in folders]
        settings = _common_settings(copies, target.resolve())
        draft = opened.enter_context(atomic_folder(target))
        merged = opened.enter_context(ResultsFolder.open(draft, for_a_batch=True))
        merged.begin_batch(settings)
        for copy in copies:
            merged.record.take_from(copy.record)
            if (copy.folder / MODELS).is_dir():
                shutil.copytree(copy.folder / MODELS, draft / MODELS, dirs_exist_ok=True)
        notes = _list_scans(copies, merged)
        notes += _leave_out_the_forgotten(merged.record)
        notes += _borrow_pictures(copies, merged)
        summary = merged.rebuild()
        summary.notes += notes
        summary.rechecks += _disputed_blind_readings(merged.record)
        summary.has_newly_unapplied = False
        return summary


def _common_settings(copies: Sequence[_Copy], target: Path) -> Settings:
    first, *others = ((copy.folder, copy.record.read(Settings)) for copy in copies)
    folder, settings = first
    for other_folder, other in others:
        differing = [name for name in _MUST_AGREE if getattr(other, name) != getattr(settings, name)]
        if other.model.fingerprint != settings.model.fingerprint:
            differing.insert(0, "model or reader")
        if differing:
            command = "tables" if differing[0] == "protocol" else "predict overwrite=true"
            raise InputError(
                f"{folder} and {other_folder} differ in their {differing[0]}; give one of them the other's with "
                f"`cimtnet {command}`, and merge again"
            )
    folder, own = next(((folder, each) for folder, each in (first, *others) if each.model.kept), first)
    model = own.model
    if model.source.startswith("./"):
        model = replace(
            model, source=f"./{path_from(target, folder.resolve() / model.source).decode(errors='replace')}"
        )
    return replace(settings, model=model)


def _list_scans(copies: Sequence[_Copy], merged: ResultsFolder) -> list[str]:
    """Every scan that any copy lists, in the order in which they first come."""
    record, notes = merged.record, []
    left = {copy.folder: {(e.key, e.pane) for e, listed in copy.record.history() if not listed} for copy in copies}
    taken: Counter[str] = Counter()
    renamed, in_some = [], []
    is_forgotten = forgetting.forgotten_in(record)
    for position, versions in enumerate(_same_rows(copies)):
        entry = _one_version(versions, record, merged.folder)
        lacking = [copy.folder for copy in copies if all(copy is not own for own, _ in versions)]
        if dropped := [folder for folder in lacking if (entry.key, entry.pane) in left[folder]]:
            entry = _in_dispute(entry, f"{dropped[0].name} has taken this row out of its input")
        in_some += [entry.id] if lacking and not is_forgotten(entry) else []
        renamed += [entry.id] if len({each.id for _, each in versions}) > 1 else []
        taken[entry.id.casefold()] += 1
        if (count := taken[entry.id.casefold()]) > 1:
            entry = _in_dispute(
                replace(entry, id=f"{entry.id}~{count}"), f"the copies have different images as {entry.id}"
            )
        record.put(entry, position)
    for copy in copies:
        for entry, _ in copy.record.history():
            record.put(entry, None)
    if renamed:
        notes.append(
            f"{len(renamed)} scans have other names in other copies, and keep their first, such as {renamed[0]}."
        )
    if in_some:
        notes.append(f"{len(in_some)} scans are in some copies only, such as {in_some[0]}. They are all included.")
    return notes


def _same_rows(copies: Sequence[_Copy]) -> list[list[_Version]]:
    """Each row's versions. A scan that is listed twice is paired by its ids first."""
    rows: list[list[_Version]] = []
    of_scan: dict[tuple[str, int], list[list[_Version]]] = defaultdict(list)
    by_id: dict[tuple[str, int, str], list[_Version]] = {}
    for copy in copies:
        entries = list(copy.record.entries())
        own_ids = {entry.id for entry in entries}
        for entry in entries:
            scan = entry.pixels or entry.id, entry.pane
            free = (row for row in of_scan[scan] if row[-1][0] is not copy and row[0][1].id not in own_ids)
            if not (row := by_id.get((*scan, entry.id)) or next(free, [])):
                rows.append(row)
                of_scan[scan].append(row)
            row.append((copy, entry))
            by_id[*scan, entry.id] = row
    return rows


def _one_version(versions: Sequence[_Version], record: Record, folder: Path) -> Entry:
    """The first, with the tracings that were made at the scale now in force, and a path at which its file lies."""
    (first_copy, entry), *others = versions
    spacing = scale_set(record.decisions(entry), entry)
    entry = replace(entry, prediction=_prediction_at_its_scale(versions, record))
    files = [each.file(home) for copy, each in versions if each.path for home in (copy.folder, folder)]
    if files:
        entry = replace(entry, path=path_from(folder.resolve(), next(filter(Path.is_file, files), files[0])))
    for copy, other in others:
        facts = {
            "participant, side or visit": other.participant != entry.participant,
            "scale": not spacing and not _have_one_scale(entry, other),
            "region": other.region != entry.region,
            "other manifest columns": any(
                entry.columns.get(name, cell) != cell for name, cell in other.columns.items()
            ),
        }
        if differing := next((fact for fact, differs in facts.items() if differs), None):
            return _in_dispute(entry, f"{first_copy.folder.name} and {copy.folder.name} differ in its {differing}")
        entry = replace(entry, columns=entry.columns | other.columns)
    return entry


def _prediction_at_its_scale(versions: Sequence[_Version], record: Record) -> str:
    """A model's lines depend on the scale that it was told, so those of the nearest one serve."""
    entry = versions[0][1]
    if not (spacing := _scale_in(record, entry)):
        return entry.prediction
    if record.has_tracings(key := entry.cache_key(spacing, record.read(Settings))):
        return key
    traced = [(own.y_mm, each) for copy, each in versions if each.prediction and (own := _scale_in(copy.record, each))]
    return min(traced, key=lambda pair: abs(pair[0] - spacing.y_mm), default=(0, entry))[1].prediction


def _scale_in(record: Record, entry: Entry) -> Spacing | None:
    return scale_set(record.decisions(entry), entry) or (entry.calibration.spacing if entry.calibration else None)


def _have_one_scale(a: Entry, b: Entry) -> bool:
    if not (a.calibration and b.calibration):
        return a.calibration == b.calibration
    return a.calibration.spacing == b.calibration.spacing


def _in_dispute(entry: Entry, what: str) -> Entry:
    return replace(entry, differs_between_copies=f"{what}; measure the right manifest into this folder")


def _leave_out_the_forgotten(record: Record) -> list[str]:
    plan = forgetting.plan_for_the_forgotten(record)
    if not plan.entries and not plan.scans:
        return []
    forgotten = record.forgotten()
    of_others = {
        e.id for e in plan.entries if e.participant.patient and label_digest(e.participant.patient) not in forgotten
    }
    record.erase((), plan.entries, plan.scans, plan.decisions)
    record.commit()
    record.compact()
    notes = [
        f"{len(plan.listed)} scans are left out, as their participant was forgotten in one copy. "
        "The other copies still hold them; use `cimtnet forget` there too."
    ]
    if disputed := sorted(of_others.intersection(plan.listed)):
        notes.append(
            f"Of those, another copy lists {', '.join(disputed)} for someone else. If that is right, merge copies "
            "from before the `forget`, and forget in the merged folder."
        )
    return notes


def _borrow_pictures(copies: Sequence[_Copy], merged: ResultsFolder) -> list[str]:
    """The scans may be out of reach, so the overlays come along. Those that no longer fit are then drawn again."""
    merged.record.commit()
    changed = []
    for copy in copies:
        theirs = OutputFolder(copy.folder, copy.record.database)
        for owner in theirs.owners() - {TABLES_OWNER}:
            for file in theirs.files_of(owner).values():
                if digest_of(copy.folder / file.name) not in (file.digest, None):
                    changed.append(copy.folder / file.name)
    for entry in merged.record.entries():
        merged.borrow(entry, [OutputFolder(copy.folder, copy.record.database) for copy in copies])
    if not changed:
        return []
    return [f"{len(changed)} files that someone changed, such as {changed[0]}, are not merged; see contours= for that."]


def _disputed_blind_readings(record: Record) -> Iterator[Recheck]:
    """They are in no table, and the report uses neither."""
    for entry in record.entries():
        decisions = record.decisions(entry)
        for blind_round in sorted({each.round for each in decisions if each.round}):
            if are_disputed(heads := standing(decisions, entry, "review", blind_round)):
                yield Recheck(entry.id, f"{heads[0]} in two copies, so neither reading is used; trace it again")
