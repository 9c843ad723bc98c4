"""Rulers in a batch: as each scan's scale, or as a check on one scale that is given for all."""

from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from cimtnet.core.errors import CimtError, InputError
from cimtnet.datasets.panes import Pane, find_panes
from cimtnet.datasets.recording import Recording
from cimtnet.imaging.ruler import Ruler, find_ruler
from cimtnet.processes import cores, process_pool, shared_by_pool

_SAMPLED_FILES = 10
_PLAINLY, _MOST = 0.05, 0.75
_REMEDY = "so one mm_per_px does not fit all; give ruler_mm=... instead, or each scan's own scale in a manifest"


def ruler_of(pixels: np.ndarray, panes: Sequence[Pane], index: int) -> Ruler | None:
    """On a split screen, each pane has its own, as their depths may differ."""
    edges = [0, *(pane.area.left_px for pane in panes[1:] if pane.area), pixels.shape[1]]
    if edges != sorted(set(edges)):  # panes above one another
        return None
    ruler = find_ruler(np.ascontiguousarray(pixels[:, edges[index] : edges[index + 1]]))
    return ruler and replace(ruler, column=ruler.column + edges[index])


class _Sampled(NamedTuple):
    typed: str
    pixels: np.ndarray
    ruler: Ruler | None


def usual_rulers(recordings: Sequence[Recording]) -> tuple[Ruler, ...]:
    """Refuses a batch in which a sample of the files that rely on `mm_per_px` show different rulers.

    Returns the rulers that recur in the sample, one a scanner, if together they are on most of its screens. Each other
    file can be held to those at a glance, whereas searching every file would take longer than measuring it.
    """
    if len(recordings) < 2 or not recordings[0].option:
        return ()
    picked = np.unique(np.linspace(0, len(recordings) - 1, _SAMPLED_FILES).round().astype(int))
    sample = _read([recordings[index] for index in picked])
    found = [(each.typed, each.ruler) for each in sample if each.ruler]
    _require_one_scale(found)
    screens = {ruler: {k for k, each in enumerate(sample) if ruler.shows_in(each.pixels)} for _, ruler in found}
    recurring = {frozenset(shown_in): ruler for ruler, shown_in in screens.items() if len(shown_in) > 1}
    covered = frozenset().union(*recurring)
    return tuple(recurring.values()) if len(covered) >= _MOST * len(sample) else ()


def require_usual_ruler(pixels: np.ndarray, usual: Sequence[Ruler]) -> None:
    if any(ruler.shows_in(pixels) for ruler in usual):
        return
    usual_px = usual[0].period_px
    if (own := find_ruler(pixels)) and not own.is_like(usual_px, _PLAINLY):
        raise InputError(f"its ruler's ticks are {own.period_px:.0f} px apart and others' {usual_px:.0f}, {_REMEDY}")


def _require_one_scale(rulers: Sequence[tuple[str, Ruler]]) -> None:
    for (first_name, first), (name, ruler) in combinations(rulers, 2):
        if not ruler.is_like(first.period_px, _PLAINLY):
            raise InputError(
                f"the ruler's ticks are {first.period_px:.0f} px apart in {first_name} and "
                f"{ruler.period_px:.0f} px in {name}, {_REMEDY}"
            )


def _read(sample: Sequence[Recording]) -> list[_Sampled]:
    """A file that crashes its decoder must not end the batch, so the sample is read in other processes."""
    read: list[_Sampled] = []
    with suppress(BrokenProcessPool), process_pool(min(cores(), len(sample)), shared=sample) as pool:
        for sampled in pool.map(_read_if_relying, range(len(sample))):
            read += [sampled] if sampled else []
    return read


def _read_if_relying(index: int) -> _Sampled | None:
    """Evenly spaced lines of text can pass for ticks, so a screen without a picture has no say."""
    recording: Recording = shared_by_pool()[index]
    with suppress(CimtError):
        if recording.only_calibration().source == "mm_per_px":
            image = recording.open()
            frame = next(image.frames)
            if not frame.fault and find_panes(image.header, frame.grey):
                return _Sampled(recording.typed, frame.grey, find_ruler(frame.grey))
    return None
