"""The calibration files of the CUBS layout: one number, mm per pixel."""

from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Spacing
from cimtnet.io.text import parse_number, read_text


def read_cf(path: Path) -> Spacing:
    text = read_text(path).strip().strip("\"';,")
    try:
        return Spacing(*[parse_number(text)] * 2)
    except ValueError as error:
        raise InputError(f"{path}: {text[:30]!r} is not one number; write mm per pixel alone") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
