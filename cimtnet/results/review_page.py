"""The static pages for checking a batch by eye, a card a scan, the doubtful ones first."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cimtnet.imaging.overlay import BESIDE_MM
from cimtnet.io.pages import write_page
from cimtnet.results.explanations import explain_flags, urgency
from cimtnet.results.layout import file_stem, overlay_name, ruler_name
from cimtnet.results.record import Record
from cimtnet.results.rows import ScanRow

_CARDS_A_PAGE = 500
_LEAST_CHART_MM, _HEADROOM = 1.5, 1.1


class ReviewPages:
    def __init__(self, record: Record, folder: Path) -> None:
        self._record, self._folder = record, folder
        self._cards: list[tuple[int, float, str]] = []
        self._counts: Counter[str] = Counter()
        self._has = {part: (folder / part).is_dir() for part in ("overlays", "rulers")}

    def add(self, scan: ScanRow) -> None:
        self._cards.append((*urgency(scan), scan.id))
        self._counts[scan.status] += 1

    def write(self, draft: Path) -> None:
        order = [name for *_, name in sorted(self._cards)]
        starts = range(0, max(len(order), 1), _CARDS_A_PAGE)
        pages = ["review.html", *(f"review-{number}.html" for number in range(2, len(starts) + 1))]
        for page, start in zip(pages, starts, strict=True):
            scans = map(self._record.scan_row, order[start : start + _CARDS_A_PAGE])
            cards = ((scan, self._drawing(scan)) for scan in scans)
            write_page(draft / page, "review.html", counts=self._counts, pages=pages, page=page, cards=cards)

    def _drawing(self, scan: ScanRow) -> dict[str, Any] | None:
        if not (sketch := scan.sketch):
            return None
        left_mm, right_mm = sketch.overlay_mm
        lumens_mm = [value for value in sketch.curve_mm if value]
        return {
            "overlay": self._link(overlay_name(file_stem(scan.id, scan.frame, scan.frames))),
            "ruler": self._link(ruler_name(scan.id)),
            "explained": explain_flags(scan) if scan.flags else [],
            "top_mm": round(max(_LEAST_CHART_MM, _HEADROOM * max(sketch.profile_mm)), 2),
            "from_mm": left_mm - BESIDE_MM,
            "span_mm": round(right_mm - left_mm + 2 * BESIDE_MM, 1),
            "wall_from_mm": round(sketch.box_mm[0] - left_mm + BESIDE_MM, 1),
            "wall_mm": sketch.box_mm[2] - sketch.box_mm[0],
            "profile": _points(sketch.profile_mm),
            "curve": _points(sketch.curve_mm),
            "curve_range_mm": (min(lumens_mm), max(lumens_mm)) if lumens_mm else None,
        }

    def _link(self, name: str) -> str:
        is_there = self._has[name.partition("/")[0]] and (self._folder / name).exists()
        return quote(name) if is_there else ""


def _points(values: Sequence[float | None]) -> str:
    """For an SVG polyline, against the index."""
    return " ".join([f"{index},{value}" for index, value in enumerate(values) if value is not None])
