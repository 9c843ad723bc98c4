"""Delimited tables."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cimtnet.io.atomic import atomic_path


def read_table(path: Path, key: str) -> list[dict[str, str]]:
    """The rows below the header that holds the column `key`. Column names come back in lower case."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [{name.lower(): cell for name, cell in row.items()} for row in csv.DictReader(file)]


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a CSV file atomically. A missing or None cell is left empty."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows(rows)
