"""Writing a results folder's tables from its record, one scan at a time."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from cimtnet.core.plaque import PRESENT
from cimtnet.io.columns import cell_for, column_key, columns_for
from cimtnet.io.tables import table_writer, write_table
from cimtnet.results import participants, repeatability
from cimtnet.results.cross_checks import unapplied_work
from cimtnet.results.entry import Entry
from cimtnet.results.layout import MEASUREMENTS, PARTICIPANTS, RECHECK
from cimtnet.results.record import Record
from cimtnet.results.review_page import ReviewPages
from cimtnet.results.rows import FRAME_COLUMNS, LOOP_COLUMNS, PLAQUE_COLUMNS, ScanRow, rounded
from cimtnet.results.settings import Settings
from cimtnet.results.summary import Recheck, Summary


class _ManifestColumns:
    """The manifests' columns as the tables show them. A patient or a visit is always spelt as it was first."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        typed: dict[str, None] = {}
        self.patients_with_visits: set[str] = set()
        for entry in entries:
            typed |= dict.fromkeys(entry.columns)
            if entry.participant.visit:
                self.patients_with_visits.add(entry.participant.patient)
        taken = {*FRAME_COLUMNS, *LOOP_COLUMNS}
        self.names = {name: f"manifest_{name}" if column_key(name) in taken else name for name in typed}
        self.has_patients = bool(columns_for("patient", tuple(typed)))
        self._spellings: dict[tuple[str, str], str] = {}

    def spelling(self, entry: Entry, meaning: str) -> str:
        """Of its "patient" or its "visit"."""
        key = getattr(entry.participant, meaning)
        return self._spellings.setdefault((meaning, key), cell_for(meaning, entry.columns) or key)

    def cells(self, entry: Entry) -> Mapping[str, str]:
        cells = dict(entry.columns)
        for meaning in ("patient", "visit") if cells else ():
            if cell_for(meaning, cells):
                cells[columns_for(meaning, tuple(cells))[0]] = self.spelling(entry, meaning)
        return {self.names[name]: cell for name, cell in cells.items()}


def write_tables(draft: Path, record: Record, folder: Path) -> Summary:
    """Into `draft`, for `folder`. Times stand apart, so that the same input always gives the same measurements."""
    summary, pages, columns = Summary(), ReviewPages(record, folder), _ManifestColumns(record.entries())
    people = participants.Participants(columns.patients_with_visits)
    loop_rows: list[dict[str, Any]] = []
    plaque_rows: list[dict[str, Any]] = []
    with (
        table_writer(draft / MEASUREMENTS, (*FRAME_COLUMNS, *columns.names.values())) as measurements,
        table_writer(draft / "timings.csv", ("id", "frame", "seconds")) as timings,
    ):
        for entry, scan, frames in record.rows():
            copied = columns.cells(entry)
            for frame in frames:
                measurements({**vars(frame), **copied})
                timings(vars(frame))
            summary.count(scan)
            pages.add(scan)
            if scan.loop:
                cells = vars(scan) | vars(scan.loop)
                loop_rows.append({name: cells[name] for name in LOOP_COLUMNS} | dict(copied))
            plaque_rows += [{**copied, **row} for row in _plaque_rows(scan)]
            if columns.has_patients:
                people.add(entry, scan, columns.spelling(entry, "patient"), columns.spelling(entry, "visit"))
    if loop_rows:
        write_table(draft / "loops.csv", (*LOOP_COLUMNS, *columns.names.values()), loop_rows)
    if plaque_rows:
        copied_names = (name for name in columns.names.values() if name not in PLAQUE_COLUMNS)
        write_table(draft / "plaques.csv", (*PLAQUE_COLUMNS, *copied_names), plaque_rows)
    if columns.has_patients:
        _write_participants(draft, people, record.read(Settings).protocol)
        summary.note_unnamed(people.unnamed)
    summary.unapplied = unapplied_work(record)
    told = dict(summary.rechecks)
    untold = [Recheck(work.id, work.why) for work in summary.unapplied if work.decision not in told.get(work.id, "")]
    if rechecks := [*summary.rechecks, *untold]:
        write_table(draft / RECHECK, Recheck._fields, (recheck._asdict() for recheck in rechecks))
    pages.write(draft)
    return summary


def _plaque_rows(scan: ScanRow) -> Iterator[dict[str, Any]]:
    for plaque in scan.plaques:
        cells = {name: rounded(value, 2) if isinstance(value, float) else value for name, value in vars(plaque).items()}
        yield {"id": scan.id, "counts": "yes" if plaque.verdict == scan.plaque == PRESENT else "no", **cells}


def _write_participants(draft: Path, people: participants.Participants, protocol: str) -> None:
    visits = list(people.visits.values())
    write_table(draft / PARTICIPANTS, participants.COLUMNS, (vars(visit.row(protocol)) for visit in visits))
    if repeats := list(repeatability.repeatability_rows(visits)):
        write_table(draft / "repeatability.csv", repeatability.COLUMNS, repeats)
