"""The pages for checking a batch by eye, doubtful scans first."""

from collections import Counter
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cimtnet.io.pages import write_page
from cimtnet.results.frame_files import overlay_name
from cimtnet.results.layout import file_stem
from cimtnet.results.record import Derived, Entry, Record

_FRAMES_A_PAGE = 500
# Flagged rows carry a number that someone will use, so they come before the refused ones.
_ORDER = ("flagged", "refused", "ok")
_CHART_WIDTH, _CHART_HEIGHT = 240, 80


class ReviewPages:
    def __init__(self, record: Record, folder: Path) -> None:
        self._derived, self._folder = lru_cache(maxsize=4)(record.derived), folder
        self._frames: list[tuple[int, float, str, int]] = []

    def add(self, entry: Entry, derived: Derived) -> None:
        for index, row in enumerate(derived.frames):
            self._frames.append((_ORDER.index(row["status"]), row.get("confidence", 1.0), entry.id, index))

    def write(self, draft: Path) -> None:
        frames = sorted(self._frames)
        counts = Counter(_ORDER[rank] for rank, *_ in frames)
        starts = range(0, len(frames), _FRAMES_A_PAGE)
        pages = ["review.html", *(f"review-{number}.html" for number in range(2, len(starts) + 1))]
        for page, start in zip(pages, starts, strict=True):
            rows = (self._derived(name).frames[index] for *_, name, index in frames[start : start + _FRAMES_A_PAGE])
            cards = (_card(row, self._folder) for row in rows)
            write_page(draft / page, "review.html", counts=counts, pages=pages, page=page, cards=cards)


def _card(row: dict[str, Any], folder: Path) -> dict[str, Any]:
    stem = file_stem(row["id"], row["frame"], row["frames"])
    shown = "profile_mm" in row and (folder / overlay_name(stem)).exists()
    card = row | {"title": stem, "overlay": shown and quote(overlay_name(stem))}
    if profile := row.get("profile_mm"):
        top_mm, step = max(1.5, 1.1 * max(profile)), _CHART_WIDTH / (len(profile) - 1)
        heights = (_CHART_HEIGHT * (1 - value / top_mm) for value in profile)
        card["line"] = " ".join(f"{index * step:.0f},{height:.0f}" for index, height in enumerate(heights))
        card["one_mm"] = round(_CHART_HEIGHT * (1 - 1 / top_mm))
    return card
