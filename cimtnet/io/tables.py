"""Tables, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.io.atomic import atomic_path
from cimtnet.io.columns import column_key
from cimtnet.io.sheets import read_sheets
from cimtnet.io.text import read_text

_SEPARATORS = ",;\t|"
_TITLE_ROWS = 50
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
_END = "\x03"  # put after the last line, where only an open quote can draw it into a cell
_Lines = Iterator[tuple[int, list[str]]]
# What a spreadsheet would run as a formula. Numbers are let through.
_FORMULA = re.compile(r"'*(?![-+]?\d+[.,]?\d*([eE][-+]?\d+)?$)[-+=@\t\r]")


def read_table(path: Path, key: str, known: Collection[str] = ()) -> list[dict[str, str]]:
    """The rows below the header, which is the first row that names the column `key`. From text or `.xlsx`.

    `key` and the `known` columns match in any letter case. Other names come back as typed.
    """
    lines = _workbook_rows(path, key) if path.suffix.lower() in WORKBOOK_SUFFIXES else _text_rows(path, key)
    _, typed = next(lines)
    header = [column_key(name) if column_key(name) in (key, *known) else name for name in typed]
    for name, count in Counter(map(column_key, filter(None, header))).items():
        if count > 1:
            spellings = " and ".join(repr(each) for each in typed if column_key(each) == name)
            raise InputError(f"{path}: the column {name!r} stands twice, as {spellings}; keep one")
    rows = []
    for number, cells in lines:
        if any(cells[len(header) :]):
            raise InputError(
                f"{path}: row {number} has more cells than the header; put quotes around a value that "
                "holds the separator, such as a decimal comma"
            )
        if any(cells) and cells != typed:
            padded = (_unescape(cell) for cell in (*cells, *[""] * len(header)))
            rows.append({name: cell for name, cell in zip(header, padded, strict=False) if name})
    return rows


def _header_index(rows: Iterable[list[str]], key: str) -> int | None:
    titles = enumerate(islice(rows, _TITLE_ROWS))
    return next((index for index, cells in titles if key in map(column_key, cells)), None)


def _no_header(path: Path, key: str) -> InputError:
    return InputError(f"{path}: no column is named {key!r}; add a header row, and save the file as CSV or .xlsx")


def _workbook_rows(path: Path, key: str) -> _Lines:
    sheets = [(index, rows) for rows in read_sheets(path) if (index := _header_index(rows, key)) is not None]
    if len(sheets) > 1:
        raise InputError(f"{path}: {len(sheets)} sheets have a column {key!r}; put all rows on one")
    if not sheets:
        raise _no_header(path, key)
    index, rows = sheets[0]
    width = max(map(len, rows))
    return enumerate(([*cells, *[""] * (width - len(cells))] for cells in rows[index:]), index + 1)


def _reader(text: str, separator: str) -> Any:
    return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)


def _text_rows(path: Path, key: str) -> _Lines:
    """Numbered by the line on which each starts."""
    text = read_text(path)
    separator, skipped = _find_separator(path, text, key)
    reader = _reader(f"{text}\n{_END}", separator)
    line, width = 1, 0
    try:
        for index, cells in enumerate(reader):
            if index >= skipped and cells != [_END]:
                width = width or len(cells)
                if reader.line_num > line and any(_swallows_rows(cell, separator, width) for cell in cells):
                    raise csv.Error("a quote is never closed")
                yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: {error}; close or remove the quote there") from error


def _swallows_rows(cell: str, separator: str, width: int) -> bool:
    """A note may run over several lines, but they do not look like rows."""
    return any(line == _END or line.count(separator) >= width - 1 for line in cell.split("\n")[1:])


def _find_separator(path: Path, text: str, key: str) -> tuple[str, int]:
    """The separator, and how many rows stand above the header."""
    found = []
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            if (index := _header_index(_reader(text[: 2**20], separator), key)) is not None:
                found.append((separator, index))
    if not found:
        raise _no_header(path, key)
    return min(found, key=lambda candidate: candidate[1])


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]]) -> None:
    with table_writer(path, columns) as write:
        for row in rows:
            write(row)


@contextmanager
def table_writer(path: Path, columns: Sequence[str]) -> Iterator[Callable[[Mapping[str, object]], object]]:
    """Writes a CSV file atomically, a row a call. A missing or None cell is left empty, and text stays text."""
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(map(_escape, columns))
        yield lambda row: writer.writerow([_escape(row.get(column)) for column in columns])


def _escape(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
