"""The names in a results folder."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.io.stored import read_json, read_versioned

FORMAT_VERSION = 2
HEADER, RECORD, MEASUREMENTS = "results.json", "record.sqlite", "measurements.csv"
FORMAT_1_BACKUP = "format-1"
# What we wrote there must not be taken for scans.
OWN_FOLDERS = ("contours", "cubs", "overlays", "masks", "rulers", FORMAT_1_BACKUP)


def is_results_folder(folder: Path, files: Collection[str] | None = None) -> bool:
    """Other programs write a `results.json` too. `files` spares the look at the disk."""
    if files is not None and HEADER not in files:
        return False
    with suppress(InputError):
        header = read_json(folder / HEADER)
        return isinstance(header, dict) and {"format_version", "model"} <= header.keys()
    return False


def read_header(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / HEADER, FORMAT_VERSION)


def file_stem(name: str, frame: int, frames: int) -> str:
    """What a frame's contours and overlay are called."""
    return name if frames == 1 else f"{name}@{frame:04d}"
