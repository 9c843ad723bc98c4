"""Writing a results folder's tables from its record, one recording at a time."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.io.tables import column_key, table_writer, write_table
from cimtnet.results import loops, repeatability
from cimtnet.results.frames import COLUMNS, REFUSED
from cimtnet.results.layout import MEASUREMENTS
from cimtnet.results.participants import COLUMNS as PARTICIPANT_COLUMNS
from cimtnet.results.participants import Participants
from cimtnet.results.record import Record, Row
from cimtnet.results.review_page import ReviewPages

TABLES = (MEASUREMENTS, "timings.csv", "loops.csv", "participants.csv", "repeatability.csv", "review.html")
TABLES_OWNER = "/tables"  # no recording's id starts with a slash
_REASONS_KEPT = 5


@dataclass
class Totals:
    """Frames by status and by method, and the first refusals."""

    statuses: Counter[str] = field(default_factory=Counter)
    methods: Counter[str] = field(default_factory=Counter)
    refusals: list[str] = field(default_factory=list)
    refused_scans: int = 0

    def count(self, row: Row) -> None:
        self.statuses[row["status"]] += 1
        self.methods[row["method"]] += 1

    def count_scan(self, scan: Row) -> None:
        """A loop that only drops frames is not refused."""
        self.refused_scans += scan["status"] == REFUSED
        if scan["status"] == REFUSED and len(self.refusals) < _REASONS_KEPT:
            self.refusals.append(f"{scan['id']}: {scan['reason']}")


def write_tables(draft: Path, record: Record, folder: Path) -> Totals:
    """Into `draft`, for `folder`. Times stand apart, so that the same input always gives the same measurements."""
    totals, pages, participants = Totals(), ReviewPages(record, folder), Participants()
    first, _ = next(record.shown())
    names, loop_rows = _names_in_results(first.columns), []
    has_patients = "patient" in first.columns
    with (
        table_writer(draft / MEASUREMENTS, (*COLUMNS, *names.values())) as measurements,
        table_writer(draft / "timings.csv", ("id", "frame", "seconds")) as timings,
    ):
        for entry, derived in record.shown():
            copied = {names[name]: cell for name, cell in entry.columns.items()}
            for row in derived.frames:
                measurements(row | copied)
                timings(row)
                totals.count(row)
            for index, scan in enumerate(derived.scans):
                totals.count_scan(scan)
                pages.add(entry.id, index, scan)
                if scan["frames"] > 1:
                    loop_rows.append({name: scan.get(name) for name in loops.COLUMNS} | copied)
                if has_patients:
                    participants.add(entry.columns, scan)
    if loop_rows:
        write_table(draft / "loops.csv", (*loops.COLUMNS, *names.values()), loop_rows)
    if has_patients:
        write_table(draft / "participants.csv", PARTICIPANT_COLUMNS, (visit.row() for visit in participants.visits))
        if repeats := list(repeatability.repeatability_rows(participants.visits)):
            write_table(draft / "repeatability.csv", repeatability.COLUMNS, repeats)
    pages.write(draft)
    return totals


def _names_in_results(columns: Mapping[str, str]) -> dict[str, str]:
    return {name: f"manifest_{name}" if column_key(name) in (*COLUMNS, *loops.COLUMNS) else name for name in columns}
