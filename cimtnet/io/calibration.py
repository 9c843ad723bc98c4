"""Calibration files of the CUBS layout."""

from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Spacing


def read_cf(path: Path) -> Spacing:
    """A `<id>_CF.txt` file: one number, mm per pixel."""
    try:
        value = float(path.read_text())
        return Spacing(value, value)
    except (OSError, ValueError, InputError) as error:
        raise InputError(f"{path}: {error}; the file should hold one number, mm per pixel") from error
