"""Rulers in a batch: as each scan's scale, or as a check on one scale that is given for all."""

from collections.abc import Sequence
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cimtnet.core.errors import CimtError, InputError
from cimtnet.datasets.panes import Pane, find_panes
from cimtnet.datasets.recording import Recording
from cimtnet.imaging.ruler import Ruler, find_ruler
from cimtnet.processes import cores, process_pool, shared_by_pool

_SAMPLED_FILES = 10
_PLAINLY = 0.05
_REMEDY = "so one mm_per_px does not fit all; give ruler_mm=... instead, or each scan's own scale in a manifest"


def ruler_of(pixels: np.ndarray, panes: Sequence[Pane], index: int) -> Ruler | None:
    """On a split screen, each pane has its own, as their depths may differ."""
    edges = [0, *(pane.area.left_px for pane in panes[1:] if pane.area), pixels.shape[1]]
    if edges != sorted(set(edges)):  # panes above one another
        return None
    ruler = find_ruler(np.ascontiguousarray(pixels[:, edges[index] : edges[index + 1]]))
    return ruler and replace(ruler, column=ruler.column + edges[index])


def common_ruler(recordings: Sequence[Recording]) -> Ruler | None:
    """That of the files which rely on `mm_per_px`, from a sample of them. Refuses a batch in which they differ."""
    if len(recordings) < 2 or not recordings[0].option:
        return None
    picked = np.unique(np.linspace(0, len(recordings) - 1, _SAMPLED_FILES).round().astype(int))
    sample = [recordings[index] for index in picked]
    found = _rulers_of(sample)
    for recording, ruler in found[1:]:
        if not ruler.is_like(found[0][1].period_px, _PLAINLY):
            raise InputError(
                f"the ruler's ticks are {found[0][1].period_px:.0f} px apart in {found[0][0].typed} and "
                f"{ruler.period_px:.0f} px in {recording.typed}, {_REMEDY}"
            )
    return found[0][1] if found else None


def require_common_ruler(pixels: np.ndarray, common: Ruler) -> None:
    if not common.shows_in(pixels) and (own := find_ruler(pixels)) and not own.is_like(common.period_px, _PLAINLY):
        raise InputError(
            f"its ruler's ticks are {own.period_px:.0f} px apart and others' {common.period_px:.0f}, {_REMEDY}"
        )


def _rulers_of(sample: Sequence[Recording]) -> list[tuple[Recording, Ruler]]:
    """A file that crashes its decoder must not end the batch, so the sample is read in other processes."""
    found = []
    with (
        suppress(BrokenProcessPool),
        process_pool(min(cores(), len(sample)), shared=sample) as pool,
    ):
        for recording, ruler in zip(sample, pool.map(_ruler_if_relying, range(len(sample))), strict=True):
            if ruler:
                found.append((recording, ruler))
    return found


def _ruler_if_relying(index: int) -> Ruler | None:
    """Evenly spaced lines of text can pass for ticks, so a screen without a picture has no say."""
    recording: Recording = shared_by_pool()[index]
    with suppress(CimtError):
        if recording.only_calibration().source == "mm_per_px":
            image = recording.open()
            frame = next(image.frames)
            if not frame.fault and find_panes(image.header, frame.grey):
                return find_ruler(frame.grey)
    return None
