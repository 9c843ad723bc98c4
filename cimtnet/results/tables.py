"""Writing a results folder's tables from its record, one recording at a time."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.io.tables import column_key, table_writer
from cimtnet.results.frames import COLUMNS, REFUSED
from cimtnet.results.layout import MEASUREMENTS
from cimtnet.results.record import Record, Row
from cimtnet.results.review_page import ReviewPages
from cimtnet.results.rollups import write_loops, write_participants

TABLES = (MEASUREMENTS, "timings.csv", "loops.csv", "participants.csv", "review.html")
TABLES_OWNER = "/tables"  # no recording's id starts with a slash
_REASONS_KEPT = 5


@dataclass
class Totals:
    """Frames by status and by method, and the first refusals."""

    statuses: Counter[str] = field(default_factory=Counter)
    methods: Counter[str] = field(default_factory=Counter)
    refusals: list[str] = field(default_factory=list)

    def count(self, row: Row) -> None:
        self.statuses[row["status"]] += 1
        self.methods[row["method"]] += 1
        if row["status"] == REFUSED and row["frame"] == 1 and len(self.refusals) < _REASONS_KEPT:
            self.refusals.append(f"{row['id']}: {row['reason']}")


def write_tables(draft: Path, record: Record, folder: Path) -> Totals:
    """Into `draft`, for `folder`. Times stand apart, so that the same input always gives the same measurements."""
    totals, pages = Totals(), ReviewPages(record, folder)
    first, _ = next(record.shown())
    names = _names_in_results(first.columns)
    with (
        table_writer(draft / MEASUREMENTS, (*COLUMNS, *names.values())) as measurements,
        table_writer(draft / "timings.csv", ("id", "frame", "seconds")) as timings,
    ):
        for entry, derived in record.shown():
            copied = {names[name]: cell for name, cell in entry.columns.items()}
            pages.add(entry, derived)
            for row in derived.frames:
                measurements(row | copied)
                timings(row)
                totals.count(row)
    write_loops(draft, (row for _, derived in record.shown() for row in derived.frames))
    if {"patient", "side"} <= first.columns.keys():
        write_participants(
            draft, (dict(entry.columns) | row for entry, derived in record.shown() for row in derived.frames)
        )
    pages.write(draft)
    return totals


def _names_in_results(columns: Mapping[str, str]) -> dict[str, str]:
    return {name: f"manifest_{name}" if column_key(name) in COLUMNS else name for name in columns}
