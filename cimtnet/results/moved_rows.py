"""How many of a table's rows no longer have the numbers that a user last saw there."""

import csv
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from cimtnet.core.participant import label_key
from cimtnet.results.layout import MEASUREMENTS, PARTICIPANTS

_NUMBERS = {
    MEASUREMENTS: ("cimt_mean_mm", "cimt_max_mm", "segment_mean_mm", "lumen_mm", "plaque_max_mm"),
    PARTICIPANTS: ("cimt_mean_mm", "left_mean_mm", "right_mean_mm", "lumen_mm", "plaque_max_mm"),
}


def moved_rows(before: Path, after: Path) -> dict[str, int]:
    """By table, for the tables in these two folders. In `measurements.csv`, a loop's frames count as one."""
    moved = {}
    for table, numbers in _NUMBERS.items():
        if (before / table).exists() and (after / table).exists():
            in_both = [name for name in numbers if name in next(_rows(before / table), ())]
            old, new = (Counter(_fingerprints(folder / table, in_both)) for folder in (before, after))
            still_there = {subject for subject, _ in new}
            # A participant's row that has gone was joined with another, or split.
            gone = old - new
            moved[table] = sum(count for (of, _), count in gone.items() if of in still_there or table == PARTICIPANTS)
    return {table: count for table, count in moved.items() if count}


def _fingerprints(path: Path, numbers: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Hashes of whom or what each row is about, whatever it is called, and of its numbers."""
    if path.name == PARTICIPANTS:
        for row in _rows(path):
            yield hash(label_key(row["patient"])), hash(tuple(row[name] for name in numbers))
        return
    for _, rows in groupby(_rows(path), lambda row: row["id"]):
        frames = list(rows)
        if any(hashes := tuple(frame["pixels_hash"] for frame in frames)):
            yield hash(hashes), hash(tuple(frame[name] for frame in frames for name in numbers))


def _rows(path: Path) -> Iterator[dict[str, str]]:
    """Of a table that we wrote."""
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)
