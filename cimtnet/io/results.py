"""The results folder: `measurements.csv`, `timings.csv`, `contours/` and `overlays/`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.measurement import Measurement
from cimtnet.core.method import Provenance
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Wall
from cimtnet.io.profiles import read_wall, write_wall
from cimtnet.io.stored import read_versioned, write_json
from cimtnet.io.tables import read_table, write_table

FORMAT_VERSION = 1
HEADER = "results.json"
COLUMNS = (
    *("id", "frame", "frames", "status", "reason", "method", "fold", "trained_on", "region"),
    *("cimt_mean_mm", "cimt_max_mm", "length_mm", "confidence"),
    *("segment_mean_mm", "segment_max_mm", "segment_left_mm", "segment_right_mm"),
    *("mm_per_px_x", "mm_per_px_y", "calibration", "pixels_hash"),
)
Row = Mapping[str, Any]


@dataclass(frozen=True)
class Outcome:
    """What came of one frame: a measurement, or the reason there is none.

    `region` is the help that the method had: "none", "user" or "reference". Frames count from 1.
    """

    id: str
    method: str
    measurement: Measurement | None
    reason: str = ""
    spacing: Spacing | None = None
    provenance: Provenance = field(default_factory=Provenance)
    region: str = "none"
    seconds: float | None = None
    pixels_hash: str = ""
    calibration: str = ""
    frame: int = 1
    frames: int = 1

    def row(self) -> dict[str, Any]:
        copied = (
            "id",
            "frame",
            "frames",
            "reason",
            "method",
            "region",
            "calibration",
            "pixels_hash",
            "seconds",
        )
        row = {name: getattr(self, name) for name in copied}
        row |= {"status": "refused", "fold": self.provenance.fold}
        row["trained_on"] = "yes" if self.provenance.trained_on else "no"
        if self.spacing:
            row |= {"mm_per_px_x": round(self.spacing.x_mm, 8), "mm_per_px_y": round(self.spacing.y_mm, 8)}
        if measured := self.measurement:
            numbers = {
                name: getattr(measured, name) for name in ("cimt_mean_mm", "cimt_max_mm", "length_mm", "confidence")
            }
            if measured.segment:
                numbers |= {f"segment_{name}": value for name, value in asdict(measured.segment).items()}
            row |= {name: round(value, 4) for name, value in numbers.items() if value is not None}
            flags = measured.flags
            row |= {"status": "flagged" if flags else "ok", "reason": "; ".join(flags)}
        return row


def file_stem(name: str, frame: int | str, frames: int | str) -> str:
    """What a frame's contours and overlay are called."""
    return name if int(frames) == 1 else f"{name}@{int(frame):04d}"


def write_header(folder: Path, model: str) -> None:
    write_json(folder / HEADER, {"format_version": FORMAT_VERSION, "model": model})


def read_header(folder: Path) -> dict[str, Any]:
    return read_versioned(folder / HEADER, FORMAT_VERSION)


def write_tables(folder: Path, rows: Callable[[], Iterable[Row]], extra: Sequence[str] = ()) -> None:
    """Times stand apart, so that the same input always gives the same `measurements.csv`."""
    write_table(folder / "timings.csv", ("id", "frame", "seconds"), rows())
    write_table(folder / "measurements.csv", (*COLUMNS, *extra), rows())


def write_results(folder: Path, model: str, outcomes: Sequence[Outcome]) -> None:
    write_header(folder, model)
    for outcome in outcomes:
        if outcome.measurement:
            write_wall(folder / "contours", outcome.id, outcome.measurement.wall)
    write_tables(folder, lambda: (outcome.row() for outcome in outcomes))


class Results:
    """A results folder, opened for reading. `rows` are those of its table, as text, with `seconds`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / "measurements.csv").exists():
            raise InputError(f"{folder}: it has no measurements.csv; give the `out` of a finished `cimtnet predict`")
        if (folder / HEADER).exists():
            read_header(folder)
        self.rows = read_table(folder / "measurements.csv", "id", COLUMNS)
        if missing := [name for name in ("status", "frames") if self.rows and name not in self.rows[0]]:
            raise InputError(f"{folder}: measurements.csv has lost its column {missing[0]}; predict again")
        timings = read_table(folder / "timings.csv", "id") if (folder / "timings.csv").exists() else []
        seconds = {(row["id"], row["frame"]): row["seconds"] for row in timings}
        for row in self.rows:
            row["seconds"] = seconds.get((row["id"], row["frame"]), "")


def wall_of(folder: Path, row: Row) -> Wall | None:
    """The contours that belong to a row of a results folder."""
    if row["status"] == "refused":
        return None
    stem = file_stem(row["id"], row["frame"], row["frames"])
    if not (wall := read_wall(folder / "contours", stem)):
        raise InputError(f"{folder}: the contours of {stem} are missing; copy the whole folder, or predict again")
    return wall
