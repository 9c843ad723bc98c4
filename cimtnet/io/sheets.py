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


def read_sheets(path: Path) -> Iterator[list[list[str]]]:
    """The rows of each visible sheet in turn."""
    import openpyxl  # slow to import

    try:
        with zipfile.ZipFile(path) as packed:
            if sum(part.file_size for part in packed.infolist()) > MAX_TEXT_BYTES:
                raise InputError(f"{path}: a workbook may unpack to {MAX_TEXT_BYTES >> 20} MiB at most; split it")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # some programs store wrong ones
                    yield [[_as_shown(cell) for cell in row] for row in sheet.iter_rows()]
    except InputError:
        raise
    except Exception as error:  # a damaged workbook raises nearly anything
        raise InputError(f"{path}: cannot be read ({first_line(error)}); save it again as .xlsx or CSV") from error


def _as_shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        padded = re.fullmatch(r"0+", cell.number_format)  # 007 is stored as 7
        return str(int(value)).zfill(len(padded[0]) if padded else 0)
    return "" if value is None else str(value).strip()
