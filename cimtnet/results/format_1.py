"""Results folders of format 1, which held rows and contour files, as a record."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np

from cimtnet.core.errors import CimtError
from cimtnet.core.flags import LOW_CONFIDENCE
from cimtnet.core.measurement import measure_wall
from cimtnet.core.protocol import MANNHEIM
from cimtnet.core.scan import Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Wall
from cimtnet.io.output_folder import OutputFolder
from cimtnet.io.profiles import profile_names, read_wall
from cimtnet.io.tables import read_table
from cimtnet.io.walk import walk
from cimtnet.results.attempt import IMPORTED, Attempt
from cimtnet.results.deriving import derive
from cimtnet.results.frame_files import overlay_name
from cimtnet.results.frames import REFUSED
from cimtnet.results.layout import FORMAT_1_BACKUP, MEASUREMENTS
from cimtnet.results.packing import pack, unpack
from cimtnet.results.record import Entry, Record, Row
from cimtnet.results.tables import TABLES, TABLES_OWNER

STAMP = "format 1"
# The fingerprint of the model that "default" meant then.
DEFAULT_MODEL = "ribbon 63695370bbbf4293"
_JOURNAL = "progress.jsonl"
_LAST_OWN_COLUMN = "pixels_hash"
# A contour file is as written if it still gives its row's numbers. The ends of a sloping wall are now read thinner.
_SAME_MEAN_MM, _SAME_LENGTH_MM = 0.003, 0.001
_SEGMENT_BONUS = 1e-5


def import_into(record: Record, folder: Path) -> list[Attempt]:
    """Returns the attempts, without their tracings. Those whose contours a person changed count as imported."""
    table = read_table(folder / MEASUREMENTS, "id") if (folder / MEASUREMENTS).exists() else []
    columns = {row["id"]: _manifest_columns(row) for row in table}
    imported = []
    for position, rows in enumerate(_rows_by_file(folder, table)):
        name, packed = rows[0]["id"], [pack(_attempt(folder, row)) for row in rows]
        attempts = [unpack(each) for each in packed]
        record.add_tracings(name, STAMP, packed)
        record.show(
            Entry(name, position, "", STAMP, STAMP, columns.get(name, {})),
            derive(attempts, MANNHEIM, (), columns.get(name)).derived(),
        )
        imported += [replace(attempt, tracing=None) for attempt in attempts]
    record.set("interrupted", not table)
    return imported


def upgrade(files: OutputFolder, record: Record) -> None:
    """Format 1 kept no hashes, so each of its files is set aside before another takes its place."""
    folder = files.folder
    attempts = import_into(record, folder)
    record.commit()
    edited = {name for a in attempts if a.method == IMPORTED for name in profile_names(f"contours/{a.stem}")}
    owners = {name: a.id for a in attempts for name in [*profile_names(f"contours/{a.stem}"), overlay_name(a.stem)]}
    adopted = dict.fromkeys([*TABLES, *(path.name for path in folder.glob("review-[0-9]*.html"))], TABLES_OWNER)
    adopted |= {name: owner for name, owner in owners.items() if name not in edited}
    if record.setting("interrupted"):  # its workers had written ahead of the journal
        adopted |= {name: owner for name, owner in _files_by_name(folder) if name not in owners}
    files.adopt(adopted | {_JOURNAL: TABLES_OWNER}, FORMAT_1_BACKUP)


def _files_by_name(folder: Path) -> Iterator[tuple[str, str]]:
    for part in (part for part in ("contours", "overlays") if (folder / part).is_dir()):
        for parent, _, names in walk(folder / part):
            yield from (((parent / name).relative_to(folder).as_posix(), "") for name in names)


def _rows_by_file(folder: Path, table: list[dict[str, str]]) -> list[list[Row]]:
    """The journal has them as they were written. A fold's test results have none."""
    if not (folder / _JOURNAL).exists():
        timings = read_table(folder / "timings.csv", "id") if (folder / "timings.csv").exists() else []
        seconds = {(row["id"], row["frame"]): row["seconds"] for row in timings}
        rows = (row | {"seconds": seconds.get((row["id"], row["frame"]))} for row in table)
        return [list(frames) for _, frames in groupby(rows, lambda row: row["id"])]
    files: dict[str, list[Row]] = {row["id"]: [] for row in table}
    with (folder / _JOURNAL).open("rb") as journal, suppress(ValueError):  # a kill cuts the last line short
        for line in journal:
            _, frames = json.loads(line)
            files[frames[0]["id"]] = frames
    return [frames for frames in files.values() if frames]


def _manifest_columns(row: dict[str, str]) -> dict[str, str]:
    names = list(row)
    own = names.index(_LAST_OWN_COLUMN) + 1 if _LAST_OWN_COLUMN in names else len(names)
    return {name: row[name] for name in names[own:]}


def _attempt(folder: Path, row: Row) -> Attempt:
    scale = [float(row[name]) for name in ("mm_per_px_x", "mm_per_px_y") if row.get(name)]
    attempt = Attempt(
        **{name: row[name] for name in ("id", "method", "reason", "calibration", "fold", "region", "pixels_hash")},
        spacing=Spacing(*scale) if scale else None,
        trained_on=row["trained_on"] == "yes",
        seconds=float(row["seconds"]) if row.get("seconds") else None,
        frame=int(row["frame"]),
        frames=int(row["frames"]),
    )
    if row["status"] == REFUSED or not attempt.spacing:
        return attempt
    try:
        if not (wall := read_wall(folder / "contours", attempt.stem)):
            return replace(attempt, reason="its contour files are missing; predict again")
        measured = measure_wall(wall, attempt.spacing)
    except CimtError as error:
        return replace(attempt, method=IMPORTED, reason=str(error))
    if (
        abs(measured.cimt_mean_mm - float(row["cimt_mean_mm"])) > _SAME_MEAN_MM
        or abs(measured.length_mm - float(row["length_mm"])) > _SAME_LENGTH_MM
    ):
        return replace(attempt, method=IMPORTED, tracing=Tracing(measured.wall), reason="")
    wall = Wall(measured.wall.li, measured.wall.ma, _confidence(row, measured.wall.li.x * attempt.spacing.x_mm))
    doubts = (LOW_CONFIDENCE,) if LOW_CONFIDENCE in row["reason"] else ()
    return replace(attempt, tracing=Tracing(wall, doubts=doubts, reader=attempt.method), reason="")


def _confidence(row: Row, x_mm: np.ndarray) -> np.ndarray | None:
    """Only its mean was stored, and where it was highest."""
    if not row.get("confidence"):
        return None
    left_mm, right_mm = (float(row.get(f"segment_{end}_mm") or 0) for end in ("left", "right"))
    in_segment = (x_mm > left_mm - _SAME_LENGTH_MM) & (x_mm < right_mm + _SAME_LENGTH_MM)
    return float(row["confidence"]) + _SEGMENT_BONUS * in_segment
