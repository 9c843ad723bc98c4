"""What a table's columns mean, however they are spelt."""

import re
from collections.abc import Mapping
from functools import lru_cache

from cimtnet.core.participant import Participant

# How R, pandas and spreadsheets write an empty cell.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null")
# What people type for a patient whom they cannot name, or as a ditto mark.
_NOBODY = re.compile(r"[\W_]*(unknown|none|missing|ditto)?[\W_]*", re.IGNORECASE)
_SPELLINGS = {
    "centre": "center",
    **dict.fromkeys(("systolic", "systolic_bp", "systolic_mmhg", "sbp_mmhg"), "sbp"),
    **dict.fromkeys(("diastolic", "diastolic_bp", "diastolic_mmhg", "dbp_mmhg"), "dbp"),
    **dict.fromkeys(("patient_id", "participant", "participant_id", "subject", "subject_id"), "patient"),
    **dict.fromkeys(("mm_per_pixel", "cf", "calibration_factor", "pixel_size_mm", "pixel_spacing_mm"), "mm_per_px"),
}
_CODE = r"[_.]*(id|no|nr|num|number|code|name|label|#)\.?"
# These stand in where a table has no column of the plain name. They keep their own names in the results.
_STAND_INS = {
    "patient": re.compile(rf"(patient|participant|subject|person|pat|pt|subj){_CODE}|u?subjid|pid|ptid"),
    "side": re.compile(r"laterality|(artery|carotid|cca|body|neck)_?side"),
    "visit": re.compile(rf"((study_?)?visit|time_?point|session|wave|redcap_event|vis)({_CODE})?"),
}


@lru_cache(maxsize=256)
def column_key(name: str) -> str:
    """A column's name without differences of case and spelling."""
    key = re.sub(r"[\s_()\[\]-]+", "_", name.casefold().replace("/", "_per_")).strip("_")
    return _SPELLINGS.get(key, key)


def filled_cells(row: Mapping[str, str]) -> dict[str, str]:
    """By `column_key`."""
    return {column_key(name): cell for name, cell in row.items() if cell.lower() not in MISSING}


@lru_cache(maxsize=64)
def columns_for(meaning: str, names: tuple[str, ...]) -> list[str]:
    """Those that hold the "patient", "side" or "visit". If there are several, it is unclear which is meant."""
    plain = [name for name in names if column_key(name) == meaning]
    return plain or [name for name in names if _STAND_INS[meaning].fullmatch(column_key(name))]


def cell_for(meaning: str, row: Mapping[str, str]) -> str:
    """The row's "patient", "side" or "visit", as typed."""
    names = columns_for(meaning, tuple(row))
    cell = row[names[0]] if names else ""
    is_nobody = meaning == "patient" and _NOBODY.fullmatch(cell)
    return "" if cell.lower() in MISSING or is_nobody else cell


def participant_of(row: Mapping[str, str]) -> Participant:
    return Participant.typed_as(cell_for("patient", row), cell_for("side", row), cell_for("visit", row))
