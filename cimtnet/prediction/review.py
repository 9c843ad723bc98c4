"""The pages for checking a batch by eye, doubtful scans first."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cimtnet.io.pages import write_page
from cimtnet.io.results import file_stem
from cimtnet.prediction.journal import Journal

_FRAMES_A_PAGE = 500
# Flagged rows carry a number that someone will use, so they come before the refused ones.
_ORDER = ("flagged", "refused", "ok")
_CHART_WIDTH, _CHART_HEIGHT = 240, 80


def write_review(folder: Path, journal: Journal, names: Sequence[str]) -> None:
    frames = sorted(
        (_ORDER.index(row["status"]), row.get("confidence", 1.0), name, row["frame"])
        for name in names
        for row in journal.rows_of(name)
    )
    counts = Counter(_ORDER[rank] for rank, *_ in frames)
    starts = range(0, len(frames), _FRAMES_A_PAGE)
    pages = ["review.html", *(f"review-{number}.html" for number in range(2, len(starts) + 1))]
    rows_of = lru_cache(maxsize=4)(journal.rows_of)

    def cards(start: int) -> Iterator[dict[str, Any]]:
        return (_card(rows_of(name)[frame - 1]) for *_, name, frame in frames[start : start + _FRAMES_A_PAGE])

    for page, start in zip(pages, starts, strict=True):
        write_page(folder / page, "review.html", counts=counts, pages=pages, page=page, cards=cards(start))


def _card(row: dict[str, Any]) -> dict[str, Any]:
    stem = file_stem(row["id"], row["frame"], row["frames"])
    card = row | {
        "title": stem,
        "overlay": row.get("has_overlay") and quote(f"overlays/{stem}.png", errors="replace"),
    }
    if profile := row.get("profile_mm"):
        top_mm, step = max(1.5, 1.1 * max(profile)), _CHART_WIDTH / (len(profile) - 1)
        heights = (_CHART_HEIGHT * (1 - value / top_mm) for value in profile)
        card["line"] = " ".join(f"{index * step:.0f},{height:.0f}" for index, height in enumerate(heights))
        card["one_mm"] = round(_CHART_HEIGHT * (1 - 1 / top_mm))
    return card
