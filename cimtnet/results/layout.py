"""The names in a results folder."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.io.stored import read_json

FORMAT_VERSION = 3
HEADER, RECORD, MODELS = "results.json", "record.sqlite", "models"
MEASUREMENTS, PARTICIPANTS, RECHECK = "measurements.csv", "participants.csv", "recheck.csv"
TABLES = (
    MEASUREMENTS,
    PARTICIPANTS,
    RECHECK,
    "timings.csv",
    "loops.csv",
    "plaques.csv",
    "repeatability.csv",
    "review.html",
)
TABLES_OWNER = "/tables"  # no scan's id starts with a slash
# Where the files of each earlier format are set aside.
BACKUPS = tuple(f"format-{version}" for version in range(1, FORMAT_VERSION))
# What we wrote there must not be taken for scans.
OWN_FOLDERS = ("contours", "cubs", "overlays", "masks", "rulers", MODELS, *BACKUPS)


def is_results_folder(folder: Path, files: Collection[str] | None = None) -> bool:
    """Other programs write a `results.json` too. `files` spares the look at the disk."""
    if files is not None and HEADER not in files and RECORD not in files:
        return False
    if not (folder / HEADER).exists():
        return (folder / RECORD).exists()
    with suppress(InputError):
        header = read_json(folder / HEADER)
        return isinstance(header, dict) and {"format_version", "model"} <= header.keys()
    return (folder / RECORD).exists()


def file_stem(name: str, frame: int, frames: int) -> str:
    """What a frame's contours and overlay are called."""
    return name if frames == 1 else f"{name}@{frame:04d}"


def overlay_name(stem: str) -> str:
    return f"overlays/{stem}.png"


def ruler_name(name: str) -> str:
    return f"rulers/{name}.png"
