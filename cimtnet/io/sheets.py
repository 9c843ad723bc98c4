"""The cells of an Excel workbook, as the text that its user sees."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError, first_line
from cimtnet.io.text import MAX_TEXT_BYTES

_LEAST_ROUNDED = 1e15  # a spreadsheet keeps 15 digits


def read_sheets(path: Path) -> Iterator[list[list[str]]]:
    """The rows of each visible sheet in turn."""
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(path) as packed:
            if sum(part.file_size for part in packed.infolist()) > MAX_TEXT_BYTES:
                raise InputError(f"{path}: a workbook may unpack to {MAX_TEXT_BYTES >> 20} MiB at most; split it")
            sheets = [part for part in packed.namelist() if "worksheets/" in part]
            # Only the slower way of loading knows of merged cells.
            has_merged_cells = any(b"mergeCell" in packed.read(part) for part in sheets)
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for sheet in openpyxl.load_workbook(file, read_only=not has_merged_cells, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    yield _with_merged_cells(sheet) if has_merged_cells else _streamed(sheet)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook raises nearly anything
        raise InputError(f"{path}: cannot be read ({first_line(error)}); save it again as .xlsx or CSV") from error


def _streamed(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # some programs store wrong ones
    return [[_as_shown(cell) for cell in row] for row in sheet.iter_rows()]


def _with_merged_cells(sheet: Any) -> list[list[str]]:
    """A cell that spans several rows holds for each of them."""
    rows = [[_as_shown(cell) for cell in row] for row in sheet.iter_rows()]
    for merged in sheet.merged_cells.ranges:
        first, column = merged.min_row - 1, merged.min_col - 1
        for row in rows[first + 1 : merged.max_row]:
            row[column] = rows[first][column]
    return rows


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value >= _LEAST_ROUNDED:
        return f"{value:.5E}"
    if type(value) in (int, float) and value == int(value):
        padded = re.fullmatch(r"0+", cell.number_format)  # 007 is stored as 7
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return "" if value is None else str(value).strip()
