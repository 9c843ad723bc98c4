"""Delimited tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.io.atomic import atomic_path
from cimtnet.io.text import read_text

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
_SPELLINGS = {"centre": "center", "patient_id": "patient", "mm_per_pixel": "mm_per_px"}
# How R, pandas and spreadsheets write an empty cell.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
# What a spreadsheet would run as a formula. Numbers are let through.
_FORMULA = re.compile(r"'*(?![-+]?\d+[.,]?\d*([eE][-+]?\d+)?$)[-+=@\t\r]")


def column_key(name: str) -> str:
    """A column's name without differences of case and spelling."""
    key = re.sub(r"[\s_-]+", "_", name.strip().casefold().replace("/", "_per_"))
    return _SPELLINGS.get(key, key)


def read_table(path: Path, key: str, known: Collection[str] = ()) -> list[dict[str, str]]:
    """The rows below the header, which is the first row that names the column `key`.

    `key` and the `known` columns match in any letter case. Other names come back as typed.
    """
    text = read_text(path)
    separator, skipped = _find_header(path, text, key)
    reader = _rows(text, separator)
    rows = []
    try:
        typed = next(islice(reader, skipped, None))
        header = [column_key(name) if column_key(name) in (key, *known) else name for name in typed]
        for name, count in Counter(map(column_key, filter(None, header))).items():
            if count > 1:
                raise InputError(f"{path}: the column {name!r} stands twice; keep one")
        for number, cells in enumerate(reader, skipped + 2):
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path}: row {number} has more cells than the header; put quotes around a value that "
                    f"holds {separator!r}, such as a decimal comma"
                )
            if any(cells) and cells != typed:
                padded = (_unescape(cell) for cell in (*cells, *[""] * len(header)))
                rows.append({name: cell for name, cell in zip(header, padded, strict=False) if name})
    except csv.Error as error:
        raise InputError(f"{path}: {error} after row {len(rows) + skipped + 1}; check its quotes") from error
    return rows


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    return ([cell.strip() for cell in cells] for cells in reader)


def _find_header(path: Path, text: str, key: str) -> tuple[str, int]:
    """The separator, and how many rows stand above the header."""
    found = []
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            for index, cells in enumerate(islice(_rows(text[: 2**20], separator), _TITLE_ROWS)):
                if key in map(column_key, cells):
                    found.append((index, separator))
                    break
    if not found:
        raise InputError(f"{path}: no column is named {key!r}; add a header row and save the file as CSV")
    index, separator = min(found, key=lambda candidate: candidate[0])
    return separator, index


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    """Write a CSV file atomically. A missing or None cell is left empty, and text stays text."""
    with (
        atomic_path(path) as partial,
        partial.open("w", newline="", encoding="utf-8", errors="replace") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(map(_escape, columns))
        writer.writerows([_escape(row.get(column)) for column in columns] for row in rows)


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
