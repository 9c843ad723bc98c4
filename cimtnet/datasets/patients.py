"""The patient of an image for which no table names one, so that its relatives stay in its fold."""

import re

from cimtnet.labels.matching import original_name

_SUBSET_FOLDER = re.compile(r"^(train|training|val|valid|validation|test)/", re.IGNORECASE)
_DERIVED = re.compile(r"([_ .-]+(frame|slice|aug|augmented|copy|flip|flipped|crop)[_ -]?\d*|@\d+)+$", re.IGNORECASE)
_VISIT = re.compile(r"(?<=\d)[/_ .-]+((v|visit|t|tp|fu)[_ -]?\d\d?|baseline|follow.?up)(?=$|[/_ .-])", re.IGNORECASE)
_SIDE = re.compile(r"(^|[/_ .-]|(?<=\d))(l|r|lt|rt|left|right|sin|dx)[_ -]?(cca)?(?=$|[/_ .-])", re.IGNORECASE)


def guess_patient(name: str) -> str:
    """`P0` for `P0_L`, `P0_v2`, `left/P0`, `P0_frame3` and Roboflow's copies of `P0`. Otherwise the name itself."""
    original = original_name(name)
    stem = _VISIT.sub("", _DERIVED.sub("", original))
    if side := _SIDE.search(stem):
        before, after = stem[: side.start()], stem[side.end() :]
        has_a_code_first = any(char.isdecimal() for char in before)
        stem = before if has_a_code_first else (before + after).strip("/_ .-")
    return name if stem == name else _SUBSET_FOLDER.sub("", stem) or name
