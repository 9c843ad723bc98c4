"""A row for each participant and visit, from the scans that can be trusted."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from cimtnet.io.tables import filled_cells, label_key
from cimtnet.results.frames import DIGITS
from cimtnet.results.record import Row

COLUMNS = (
    *(
        "patient",
        "visit",
        "cimt_mean_mm",
        "cimt_max_mm",
        "left_mean_mm",
        "right_mean_mm",
        "left_max_mm",
        "right_max_mm",
    ),
    *("lumen_mm", "plaque_max_mm", "scans_used", "scans_left_out", "reader", "protocol", "note"),
)
_ARTERY = r"[\W_]*(cca|common carotid( artery)?|carotid|side)?[\W_]*"
_SIDES = {
    "left": re.compile(f"{_ARTERY}(l|lt|left|sin|sinister){_ARTERY}"),
    "right": re.compile(f"{_ARTERY}(r|rt|right|dx|dex|dexter){_ARTERY}"),
}


@dataclass(frozen=True, slots=True)
class Reading:
    """One scan's part. `side` is "left", "right", or as typed. Without `cimt_mm`, `why_not` says why."""

    id: str
    side: str
    cimt_mm: float | None
    max_mm: float | None
    lumen_mm: float | None
    plaque_mm: float | None
    why_not: str


@dataclass
class Visit:
    patient: str
    name: str
    readings: list[Reading] = field(default_factory=list)
    conventions: set[tuple[str, str]] = field(default_factory=set)

    def by_side(self) -> dict[str, list[Reading]]:
        """Those that count. Scans of no known side count only where none has one."""
        sides = defaultdict(list)
        for reading in self.readings:
            if reading.cimt_mm is not None:
                sides[reading.side if reading.side in _SIDES else ""].append(reading)
        return {side: sides[side] for side in _SIDES if side in sides} or dict(sides)

    def row(self) -> Row:
        sides = self.by_side()
        used = {reading.id for readings in sides.values() for reading in readings}
        row: Row = {"patient": self.patient, "visit": self.name, "scans_used": len(used)}
        row |= {"scans_left_out": len(self.readings) - len(used), "note": "; ".join(self._notes(used))}
        for name, values in zip(("reader", "protocol"), zip(*self.conventions, strict=True), strict=False):
            row[name] = " and ".join(sorted(set(values)))
        numbers = {"plaque_max_mm": max((r.plaque_mm for r in self.readings if r.plaque_mm), default=None)}
        for column, measure in (("mean_mm", "cimt_mm"), ("max_mm", "max_mm"), ("lumen_mm", "lumen_mm")):
            means = {side: mean for side, readings in sides.items() if (mean := _mean(readings, measure))}
            numbers |= {f"{side}_{column}": mean for side, mean in means.items()}
            numbers[column if measure == "lumen_mm" else f"cimt_{column}"] = fmean(means.values()) if means else None
        return row | {name: round(value, DIGITS) for name, value in numbers.items() if value is not None}

    def _notes(self, used: set[str]) -> Iterator[str]:
        for reading in self.readings:
            if reading.id not in used:
                yield f"{reading.id}: {reading.why_not or f'side {reading.side!r} is not left or right'}"
            elif reading.side and reading.side not in _SIDES:
                yield f"{reading.id}: side {reading.side!r} is not left or right, and it counts as one side"


class Participants:
    def __init__(self) -> None:
        self._visits: dict[tuple[str, str], Visit] = {}
        self._first_with: dict[str, str] = {}

    @property
    def visits(self) -> list[Visit]:
        return list(self._visits.values())

    def add(self, columns: Mapping[str, str], scan: Row) -> None:
        cells = filled_cells(columns)
        patient, name = cells.get("patient", ""), cells.get("visit", "") if "patient" in cells else ""
        visit = self._visits.setdefault((label_key(patient), label_key(name)), Visit(patient, name))
        typed = cells.get("side", "")
        side = next((side for side, spellings in _SIDES.items() if spellings.fullmatch(typed.casefold())), typed)
        why_not = self._why_not(scan) if patient else "no patient is given"
        counts = {} if why_not else scan
        cimt_mm, max_mm, lumen_mm = map(counts.get, ("cimt_mm", "segment_max_mm", "lumen_mm"))
        plaque_mm = scan.get("plaque_max_mm") if patient and scan.get("trusted") else None
        visit.readings.append(Reading(scan["id"], side, cimt_mm, max_mm, lumen_mm, plaque_mm, why_not))
        if counts:
            visit.conventions.add((scan["reader"], scan["protocol"]))

    def _why_not(self, scan: Row) -> str:
        if "trusted" not in scan:
            return scan.get("review") or scan["status"]
        if not scan["trusted"] or "cimt_mm" not in scan:
            return scan["reason"].replace(";", ",")
        first = self._first_with.setdefault(scan["same_as"], scan["id"])
        return "" if first == scan["id"] else f"the same image as {first}"


def _mean(readings: Sequence[Reading], measure: str) -> float | None:
    values = [value for reading in readings if (value := getattr(reading, measure)) is not None]
    return fmean(values) if values else None
