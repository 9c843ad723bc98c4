"""What shows only across a whole study: shared images, a wrong scale, and work that no longer applies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from cimtnet.calibration.checks import implausible_size
from cimtnet.calibration.sources import MANIFEST, OPTION, REVIEWER
from cimtnet.results.decisions import REJECTED, Decision, are_disputed, replaced_ids, standing
from cimtnet.results.entry import Entry
from cimtnet.results.record import Record
from cimtnet.results.summary import Unapplied


def scans_of_several_patients(record: Record) -> list[list[Entry]]:
    """Each as its rows. Also the rows that were last seen to be such, and may no longer be."""
    first_patient: dict[tuple[str, int], str] = {}
    shared: dict[tuple[str, int], Entry] = {}
    for entry in record.entries():
        scan, patient = (entry.pixels, entry.pane), entry.participant.patient
        has_another = entry.pixels and patient and first_patient.setdefault(scan, patient) != patient
        if has_another or entry.shared_with or entry.rejected_for:
            shared[scan] = entry
    return [[*record.twins(entry), entry] for entry in shared.values()]


def with_other_patients(rows: Sequence[Entry], decisions: Sequence[Decision]) -> list[Entry]:
    """The rows of one scan, each knowing for which other patients it was rejected, and for whom it still counts."""
    patients = {row.listing[0] for row in rows if row.participant.patient}
    rejected_for = patients & {each.listing[0] for each in decisions if each.verdict == REJECTED}
    rows = [replace(row, rejected_for=tuple(sorted(rejected_for - {row.listing[0]}))) for row in rows]
    claims = {row.id: row for row in rows if row.participant.patient and not _is_rejected(row, decisions)}

    def rival(row: Entry) -> str:
        others = (other.id for other in claims.values() if other.participant.patient != row.participant.patient)
        return next(others, "") if row.id in claims else ""

    return [replace(row, shared_with=rival(row)) for row in rows]


def doubtful_scales(record: Record) -> tuple[set[str], list[str]]:
    """The ids of the scans that got their scale in one way and together are not the size of carotids, and why."""
    groups: dict[str, list[tuple[str, float | None, float]]] = defaultdict(list)
    seen = set()
    for entry, scan in record.scan_rows():
        if not (entry.calibration and scan.whole_mm) or scan.calibration == REVIEWER:
            continue
        source, mm_per_px = entry.calibration.source, entry.calibration.spacing.y_mm
        # One artery's size says nothing, however often it is scanned.
        artery = entry.participant.patient or entry.pixels
        for group in _groups_of(source, mm_per_px):
            is_new = (group, artery) not in seen
            seen.add((group, artery))
            groups[group].append((entry.id, scan.lumen_mm if is_new else None, scan.whole_mm if is_new else 0))
    ids: set[str] = set()
    problems = []
    for group, scans in groups.items():
        lumens_mm = [lumen_mm for _, lumen_mm, _ in scans if lumen_mm]
        doubt = implausible_size(lumens_mm, [wall_mm for *_, wall_mm in scans if wall_mm])
        if doubt and (new := {name for name, *_ in scans} - ids):
            ids |= new
            problems.append(f"The scale of {len(scans)} scans, {group}, is doubtful: {doubt}. All are flagged.")
    return ids, problems


def unapplied_work(record: Record) -> list[Unapplied]:
    """The decisions that nobody replaced or took back, and that concern no row of the tables."""
    found = {work.decision_id: work for key in record.decided_scans() for work in _unapplied_on(key, record)}
    return sorted(found.values())


def _unapplied_on(key: str, record: Record) -> Iterator[Unapplied]:
    history = list(record.history(key))
    decisions = record.decisions(Entry("", pixels=key, file_hash=key))
    replaced = replaced_ids(decisions, decisions)
    for decision in decisions:
        if decision.is_withdrawal or decision.id in replaced:
            continue
        if not any(is_listed and decision.concerns(entry) for entry, is_listed in history):
            names = [entry.id for entry, _ in history if decision.concerns(entry)] or [e.id for e, _ in history]
            yield Unapplied(names[-1] if names else "", str(decision), decision.id)


def _groups_of(source: str, mm_per_px: float) -> list[str]:
    """The widest first."""
    if source == OPTION:
        return [f"mm_per_px={mm_per_px:g}"]
    return [f"from the {source}", *([f"{mm_per_px:g} in the manifest"] if source == MANIFEST else [])]


def _is_rejected(row: Entry, decisions: Sequence[Decision]) -> bool:
    heads = standing(decisions, row, "review")
    return bool(heads) and heads[0].verdict == REJECTED and not are_disputed(heads)
