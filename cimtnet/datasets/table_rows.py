"""What a row of a manifest, or of a data set's table, says about its scan."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Region, Spacing
from cimtnet.io.tables import MISSING, column_key, filled_cells
from cimtnet.io.text import is_number, parse_number
from cimtnet.results.loops import blood_pressure

_SPACING = ("mm_per_px", "mm_per_px_x", "mm_per_px_y")
_REGION = ("left_px", "right_px", "top_px", "bottom_px")
REVIEWER = "reviewer"  # the `source` of a scale that was measured in the editor
_OVERRIDE = "override_scale"
# The columns that steer the measuring, and so are not copied to the results.
STEERING = ("path", "id", _OVERRIDE, *_SPACING, *_REGION)
_SCALES_WITHOUT_OUR_UNIT = re.compile(
    r"(pixel|px)_(size|spacing)(_[u\u03bcc]m)?|spacing|scale|resolution|calibration|(px|pixels)_per_.m|[u\u03bcc]m_per_(px|pixel)"
)
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


@dataclass(frozen=True, slots=True)
class TableRow:
    """`columns` are a manifest's own, which go into the results. `fault` says why the row cannot be used."""

    spacing: Spacing | None = None
    overrides_scale: bool = False
    region: Region | None = None
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)
    fault: str = ""
    source: str = "manifest"

    @property
    def attributes(self) -> dict[str, str]:
        return filled_cells(self.columns)

    @classmethod
    def read(cls, cells: Mapping[str, str], where: str, *, copied: bool) -> "TableRow":
        """`where` names the row in a message. With `copied`, its other cells become `columns`."""
        columns = {name: cell for name, cell in cells.items() if name not in STEERING} if copied else {}
        filled = {name: cell for name, cell in cells.items() if cell.lower() not in MISSING}
        try:
            if cells.get("path") == "":
                raise ValueError("the path is empty")
            blood_pressure(filled_cells(columns))
            return cls(_spacing(filled), _overrides(filled), _region(filled), columns)
        except (ValueError, InputError) as error:
            return cls(columns=columns, fault=f"{where}: {error}; mend that row")


def require_clear_scale(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    """A column that looks like a scale must not be passed over for the `mm_per_px` option."""
    for row in (row for row in rows if not any(name in row for name in _SPACING)):
        for name, cell in row.items():
            if _SCALES_WITHOUT_OUR_UNIT.fullmatch(column_key(name)) and is_number(cell):
                raise InputError(
                    f"{path}: the column {name!r} looks like a scale; name it mm_per_px if it holds millimetres "
                    "per pixel, and otherwise convert it or give it another name"
                )


def _spacing(row: Mapping[str, str]) -> Spacing | None:
    both, x, y = (row.get(name) for name in _SPACING)
    if not (both or x or y):
        return None
    return Spacing(parse_number(x or both or ""), parse_number(y or both or ""))


def _overrides(row: Mapping[str, str]) -> bool:
    if (answer := row.get(_OVERRIDE, "no").lower()) not in (*_YES, *_NO):
        raise ValueError(f"{_OVERRIDE} is {answer!r}, and not yes or no")
    if answer in _YES and not _spacing(row):
        raise ValueError(f"{_OVERRIDE} needs a mm_per_px")
    return answer in _YES


def _region(row: Mapping[str, str]) -> Region | None:
    left, right, top, bottom = (round(parse_number(row[name])) if row.get(name) else None for name in _REGION)
    if left is None or right is None:
        if (left, right, top, bottom) != (None,) * 4:
            raise ValueError("a region needs both left_px and right_px")
        return None
    return Region(left, right, top, bottom)
