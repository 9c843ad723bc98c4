"""The static pages for checking a batch by eye, a card a scan, the doubtful ones first."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from cimtnet.imaging.overlay import BESIDE_MM
from cimtnet.io.pages import write_page
from cimtnet.results.explanations import explain_flags, urgency
from cimtnet.results.frame_files import overlay_name, ruler_name
from cimtnet.results.layout import file_stem
from cimtnet.results.record import Record, Row

_CARDS_A_PAGE = 500
_LEAST_CHART_MM, _HEADROOM = 1.5, 1.1


class ReviewPages:
    def __init__(self, record: Record, folder: Path) -> None:
        self._record, self._folder = record, folder
        self._cards: list[tuple[int, float, str, int]] = []
        self._counts: Counter[str] = Counter()

    def add(self, recording: str, index: int, scan: Row) -> None:
        self._cards.append((*urgency(scan), recording, index))
        self._counts[scan["status"]] += 1

    def write(self, draft: Path) -> None:
        order, starts = sorted(self._cards), range(0, len(self._cards), _CARDS_A_PAGE)
        pages = ["review.html", *(f"review-{number}.html" for number in range(2, len(starts) + 1))]
        has = {part: (self._folder / part).is_dir() for part in ("overlays", "rulers")}
        for page, start in zip(pages, starts, strict=True):
            scans = (
                self._record.derived(name).scans[index] for *_, name, index in order[start : start + _CARDS_A_PAGE]
            )
            cards = (self._card(scan, has) for scan in scans)
            write_page(draft / page, "review.html", counts=self._counts, pages=pages, page=page, cards=cards)

    def _card(self, scan: Row, has: dict[str, bool]) -> Row:
        if "profile_mm" not in scan:
            return scan
        pictures = {"overlays": overlay_name(file_stem(scan["id"], scan["frame"], scan["frames"]))}
        pictures["rulers"] = ruler_name(scan["id"])
        card = scan | {
            part: has[part] and (self._folder / name).exists() and quote(name) for part, name in pictures.items()
        }
        left_mm, _, right_mm, _ = scan["box_mm"]
        top_mm = round(max(_LEAST_CHART_MM, _HEADROOM * max(scan["profile_mm"])), 2)
        card |= {"explained": explain_flags(scan), "top_mm": top_mm, "profile": _points(scan["profile_mm"])}
        card |= {"from_mm": left_mm - BESIDE_MM, "span_mm": round(right_mm - left_mm + 2 * BESIDE_MM, 1)}
        if known := [value for value in scan.get("curve_mm", ()) if value]:
            card |= {"curve": _points(scan["curve_mm"]), "curve_range_mm": (min(known), max(known))}
        return card


def _points(values: Sequence[float | None]) -> str:
    """For an SVG polyline, against the index."""
    return " ".join([f"{index},{value}" for index, value in enumerate(values) if value is not None])
