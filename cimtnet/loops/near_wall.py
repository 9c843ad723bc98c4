"""The near wall in every frame of a loop. It is traced now and then, and its echoes are tracked in between."""

from collections.abc import Sequence

import numpy as np

from cimtnet.core.wall import Contour
from cimtnet.imaging.straighten import smooth
from cimtnet.loops.echo_tracking import Shifts
from cimtnet.loops.frame_lines import common_stretch, depths_on, frame_means, with_neighbours_shape

_OTHER_LUMEN_SHARE = 0.2
_MOST_THINNING = 0.3
# Several beats, so that mending the tracking's drift leaves each beat as it is.
_LEVEL_REACH_FRAMES = 75
_UNTRACKED = Shifts(-1, 0, 0)


def near_walls(
    traced: Sequence[Contour | None], far_li: np.ndarray, far_ma: np.ndarray, shifts: Sequence[Shifts | None]
) -> list[Contour | None]:
    """One shape for all frames. The tracings give the lumen's level, and the tracked echoes how it changes.

    Each argument has an item a frame. The far wall's lines are (frames, columns), in px.
    """
    nears: list[Contour | None] = [None] * len(traced)
    if not (lines := [line for line in traced if line]) or len(x := common_stretch(lines)) < 2:
        return nears
    x = np.linspace(x[0], x[-1], max(len(line.x) for line in lines))
    depths, li_px = depths_on(x, traced), far_li.mean(axis=1)
    traced_lumen_px = li_px - frame_means(depths)
    usual_px = np.nanquantile(traced_lumen_px, 0.5, method="lower")
    traced_lumen_px[np.abs(traced_lumen_px / usual_px - 1) > _OTHER_LUMEN_SHARE] = np.nan  # on another line
    if not (is_traced := np.isfinite(traced_lumen_px)).any():
        return nears
    shape = with_neighbours_shape(depths[is_traced]).mean(axis=0)
    shape -= shape.mean()

    anchors, near_shift_px, far_shift_px = np.array([shift or _UNTRACKED for shift in shifts], float).T
    runs = [np.flatnonzero(anchors == anchor) for anchor in np.unique(anchors[anchors != _UNTRACKED.anchor])]
    parting_px = far_shift_px - near_shift_px
    widening_px = parting_px * _lumen_gain(runs, parting_px, li_px - far_shift_px, li_px - far_ma.mean(axis=1))
    for run in (run for run in runs if is_traced[run].any()):
        lumen_px = widening_px[run] + _slow_level(traced_lumen_px[run] - widening_px[run])
        for frame, depth_px in zip(run, li_px[run] - lumen_px, strict=True):
            nears[frame] = Contour(x, shape + depth_px)
    return nears


def _lumen_gain(
    runs: Sequence[np.ndarray], parting_px: np.ndarray, li_below_echoes_px: np.ndarray, li_below_ma_px: np.ndarray
) -> float:
    """How much the lumen widens for each px that the two walls' echoes part.

    A wall thins as it stretches, so LI moves further than its echoes as a whole. That can be measured on the far wall
    only. The near intima is fainter, so its wall's echoes are taken to move halfway between those and the adventitia.
    """
    if not runs:
        return 1.0

    def about_the_mean(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values[run] - values[run].mean() for run in runs])

    parting = about_the_mean(parting_px)

    def rise_with_parting(values: np.ndarray) -> float:
        return float(np.clip(parting @ about_the_mean(values) / (parting @ parting + 1), 0, _MOST_THINNING))

    far = rise_with_parting(li_below_echoes_px)
    near = (far + rise_with_parting(li_below_ma_px)) / 2
    return 1 + far + near


def _slow_level(values: np.ndarray) -> np.ndarray:
    """For every frame, the median of the known values around it, without steps."""
    known = np.flatnonzero(np.isfinite(values))
    firsts, stops = (np.searchsorted(known, known + reach) for reach in (-_LEVEL_REACH_FRAMES, _LEVEL_REACH_FRAMES))
    medians = [np.median(values[known[first:stop]]) for first, stop in zip(firsts, stops, strict=True)]
    return smooth(np.interp(np.arange(len(values)), known, medians), _LEVEL_REACH_FRAMES / 2)
