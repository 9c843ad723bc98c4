"""Tables and summaries on a terminal."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from cimtnet.results.layout import MEASUREMENTS, RECHECK
from cimtnet.results.summary import Summary

_LISTED = 5


def print_summary(summary: Summary, folder: Path, counts_to: TextIO | None = None) -> None:
    """The counts go to standard output, and all that may need doing to standard error."""
    for line in _remarks(summary, folder):
        print(line, file=sys.stderr)
    counts = {
        "with plaque": summary.with_plaque,
        "with a doubtful plaque to review": summary.with_doubtful_plaque,
        "from contours": summary.imported,
        "stray files skipped": summary.stray,
        "were done before": summary.resumed,
        "need another look": len(summary.rechecks),
        "decisions apply to no scan": len(summary.unapplied),
    }
    statuses = f"{summary.ok} ok, {summary.flagged} flagged, {summary.refused} refused"
    print("; ".join([statuses, *(f"{count} {what}" for what, count in counts.items() if count)]), file=counts_to)


def _remarks(summary: Summary, folder: Path) -> Iterator[str]:
    yield from (f"refused {refusal}" for refusal in summary.refusals)
    yield from (f"look again at {name}: {why}" for name, why in summary.rechecks[:_LISTED])
    if summary.has_newly_unapplied:
        yield from (f"no longer applies to {work.id}: {work.why}" for work in summary.unapplied[:_LISTED])
    if summary.rechecks or summary.has_newly_unapplied:
        yield f"{folder / RECHECK} lists all of these, and so does `cimtnet review`. The record still holds the work."
    yield from summary.problems
    yield from summary.notes
    if summary.spared:
        yield (
            f"{len(summary.spared)} files in {folder} were changed by someone, such as {summary.spared[0]}. They are "
            "kept, and the tables do not show them; measure changed contours with contours=... and another `out`."
        )
    if summary.moved:
        moved = (
            f"{n} {'scans in' if table == MEASUREMENTS else 'rows of'} {table}" for table, n in summary.moved.items()
        )
        yield f"The numbers have changed for {' and '.join(moved)}."


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    lines = [list(rows[0]), *([str(cell) for cell in row.values()] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
