"""Tables of one row a loop and one row a participant. Flagged frames count; the rows say how many."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from statistics import fmean, median, pstdev
from typing import Any

from cimtnet.io.tables import MISSING, write_table
from cimtnet.results.record import Row

_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right", "lt": "left", "rt": "right"}
_STATUSES = ("ok", "flagged", "refused")


def _files(rows: Iterable[Row]) -> Iterator[tuple[Row, Counter[str], list[float]]]:
    """For each file: its first row, its frames by status, and their thicknesses."""
    for _, group in groupby(rows, lambda row: row["id"]):
        frames = list(group)
        values = [row["cimt_mean_mm"] for row in frames if row["status"] != "refused"]
        yield frames[0], Counter(row["status"] for row in frames), values


def write_loops(folder: Path, rows: Iterable[Row]) -> None:
    measures: dict[str, Any] = {
        "cimt_median_mm": median,
        "cimt_min_mm": min,
        "cimt_max_mm": max,
        "cimt_sd_mm": pstdev,
    }
    loops = [
        {"id": first["id"], "frames": first["frames"], **{status: counts[status] for status in _STATUSES}}
        | {name: round(measure(values), 4) for name, measure in measures.items() if values}
        for first, counts, values in _files(row for row in rows if row["frames"] > 1)
    ]
    if loops:
        write_table(folder / "loops.csv", ("id", "frames", *_STATUSES, *measures), loops)


def write_participants(folder: Path, rows: Iterable[Row]) -> None:
    """A side is the mean of its files, a loop counting as its median. A participant is the mean of the sides."""
    sides: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    as_first_typed: dict[str, str] = {}
    for first, counts, values in _files(row for row in rows if row["patient"].lower() not in MISSING):
        patient = as_first_typed.setdefault(first["patient"].casefold(), first["patient"])
        totals[patient] += counts
        if values:
            sides[patient][_SIDES.get(first["side"].casefold().rstrip("."), "other")].append(median(values))

    def participant(patient: str) -> dict[str, Any]:
        means = {side: fmean(values) for side, values in sides[patient].items()}
        row: dict[str, Any] = {f"{side}_mean_mm": round(mean, 4) for side, mean in means.items()}
        row |= {"patient": patient, "cimt_mean_mm": round(fmean(means.values()), 4) if means else None}
        return row | {status: totals[patient][status] for status in _STATUSES}

    columns = ("patient", "cimt_mean_mm", "left_mean_mm", "right_mean_mm", "other_mean_mm", *_STATUSES)
    write_table(folder / "participants.csv", columns, map(participant, totals))
