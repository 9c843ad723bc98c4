"""What a row of a manifest, or of a data set's table, says about its scan."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.participant import Participant
from cimtnet.core.scan import Region, Spacing
from cimtnet.datasets.recording import Recording
from cimtnet.io.columns import MISSING, column_key, filled_cells, participant_of
from cimtnet.io.text import is_number, parse_number
from cimtnet.loops.stiffness import BloodPressure

_SPACING = ("mm_per_px", "mm_per_px_x", "mm_per_px_y")
_REGION = ("left_px", "right_px", "top_px", "bottom_px")
_OVERRIDE = "override_scale"
# The columns that steer the measuring, and so are not copied to the results.
STEERING = ("path", "id", "pane", _OVERRIDE, *_SPACING, *_REGION)
_SCALES_WITHOUT_OUR_UNIT = re.compile(
    r"(pixel|px)_(size|spacing)(_[u\u03bcc]m)?|spacing|scale|resolution|calibration|(px|pixels)_per_.m|[u\u03bcc]m_per_(px|pixel)"
)
_MOST_PANES = 9
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


def take_manifest_row(recording: Recording, cells: Mapping[str, str], where: str) -> None:
    """`where` names the row in a message."""
    recording.columns = {name: cell for name, cell in cells.items() if name not in STEERING}
    recording.participant = participant_of(recording.columns)
    filled = {name: cell for name, cell in cells.items() if cell.lower() not in MISSING}
    try:
        if not cells["path"]:
            raise ValueError("the path is empty")
        recording.pane = _pane(filled)
        BloodPressure.of_cells(filled_cells(recording.columns))
        recording.spacing = _spacing(filled)
        recording.overrides_scale = _overrides(filled)
        recording.region = _region(filled)
    except (ValueError, InputError) as error:
        recording.fault = f"{where}: {error}; mend that row"


def take_case_row(recording: Recording, cells: Mapping[str, str]) -> None:
    """The filled cells of a data set's table count where a manifest says nothing."""
    if not recording.patient and "patient" in cells:
        side, visit = recording.participant.side, recording.participant.visit
        recording.participant = Participant(participant_of(cells).patient, side, visit)
    if not (recording.spacing or recording.fault):
        try:
            recording.spacing = _spacing(cells)
            recording.overrides_scale = _overrides(cells)
        except (ValueError, InputError) as error:
            recording.fault = f"cases.csv, {recording.name}: {error}; mend that row"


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


def _pane(row: Mapping[str, str]) -> int:
    if "pane" not in row:
        return 0
    if not (is_number(row["pane"]) and parse_number(row["pane"]) in range(1, _MOST_PANES + 1)):
        raise ValueError(f"pane is {row['pane']!r}, and not 1 for a split screen's left picture or 2 for its right")
    return int(parse_number(row["pane"]))


def _region(row: Mapping[str, str]) -> Region | None:
    left, right, top, bottom = (round(parse_number(row[name])) if row.get(name) else None for name in _REGION)
    if left is None or right is None:
        if (left, right, top, bottom) != (None,) * 4:
            raise ValueError("a region needs both left_px and right_px")
        return None
    return Region(left, right, top, bottom)
