"""From a loop's separate tracings to one piece of wall, followed through the frames that show it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cimtnet.core.scan import Spacing
from cimtnet.core.stretches import longest_run
from cimtnet.core.tracing import Bulb, Tracing
from cimtnet.core.validity import MIN_LENGTH_MM
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.tracking import Shifts
from cimtnet.results.attempt import Attempt

SLIPS, FADES, DIFFERS = (
    "dropped from its loop: the probe slips",
    "dropped from its loop: the wall fades",
    "dropped from its loop: its thickness is not that of the other frames",
)
# The loop's stretch is what most frames trace, and a frame must trace most of it.
_FRAMES_SHARE, _STRETCH_SHARE = 0.6, 0.6
_OTHER_THICKNESS_MM, _OTHER_LUMEN_SHARE, _SLIP_MM = 0.15, 0.2, 0.7
_SLIP_NEIGHBOURS, _SHAPE_NEIGHBOURS = 7, 2
_MOST_THINNING = 0.3


def fuse_frames(attempts: Sequence[Attempt], shifts: Mapping[int, Shifts | None]) -> list[Attempt]:
    """Each kept frame has its own depth and mean thickness, and takes the wall's shape from its neighbours too."""
    traced = {index: made.tracing for index, made in enumerate(attempts) if made.tracing}
    if len(traced) < 2:
        return list(attempts)
    spacing, tracings = attempts[next(iter(traced))].spacing, list(traced.values())
    assert spacing
    x = _stretch([tracing.wall.li for tracing in tracings])
    if (len(x) - 1) * spacing.x_mm < MIN_LENGTH_MM:
        x = tracings[0].wall.li.x
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of frames that miss the stretch
        li, ma = (_on(x, [getattr(tracing.wall, line) for tracing in tracings]) for line in ("li", "ma"))
        reasons = _reasons_to_drop(li, ma, spacing)
        kept = np.flatnonzero(reasons == "")
        frames = list(traced)
        moves = [shifts.get(frames[k]) for k in kept]
        fused = _fuse(x, li[kept], ma[kept], [tracings[k] for k in kept], moves) if len(kept) else []
    results = list(attempts)
    for frame, reason in zip(frames, reasons.tolist(), strict=True):
        results[frame] = replace(attempts[frame], tracing=None, reason=reason) if reason else results[frame]
    for k, tracing in zip(kept, fused, strict=True):
        results[frames[k]] = replace(attempts[frames[k]], tracing=tracing)
    return results


def _stretch(lines: Sequence[Contour]) -> np.ndarray:
    ends = np.array([(line.x[0], line.x[-1]) for line in lines])
    x = np.arange(np.ceil(ends.min()), np.floor(ends.max()) + 1)
    covering = np.searchsorted(np.sort(ends[:, 0]), x, "right") - np.searchsorted(np.sort(ends[:, 1]), x)
    return x[longest_run(covering >= _FRAMES_SHARE * len(lines))]


def _on(x: np.ndarray, lines: Sequence[Contour | None]) -> np.ndarray:
    """(frames, columns), with NaN where a frame has no line."""
    depths = np.full((len(lines), len(x)), np.nan, np.float32)
    for row, line in zip(depths, lines, strict=True):
        if line:
            row[:] = np.interp(x, line.x, line.y, np.nan, np.nan)
    return depths


def _level(values: np.ndarray) -> np.ndarray:
    """Each frame's mean, allowing for the columns that it lacks."""
    usual = np.nanmean(values, axis=0)
    return np.nanmean(values - usual, axis=1) + np.nanmean(usual)


def _reasons_to_drop(li: np.ndarray, ma: np.ndarray, spacing: Spacing) -> np.ndarray:
    fades = np.isfinite(li).mean(axis=1) < _STRETCH_SHARE
    depth_mm, thickness_mm = (np.where(fades, np.nan, _level(values) * spacing.y_mm) for values in (ma, ma - li))
    around = np.pad(depth_mm, _SLIP_NEIGHBOURS, constant_values=np.nan)
    usual_depth_mm = np.nanmedian(np.lib.stride_tricks.sliding_window_view(around, 2 * _SLIP_NEIGHBOURS + 1), axis=1)
    slips = (np.abs(depth_mm - usual_depth_mm) > _SLIP_MM) & (len(li) > 2)
    differs = np.abs(thickness_mm - np.nanquantile(thickness_mm, 0.5, method="lower")) > _OTHER_THICKNESS_MM
    return np.select([fades, slips, differs], [FADES, SLIPS, DIFFERS], "")


def _fuse(
    x: np.ndarray, li: np.ndarray, ma: np.ndarray, tracings: Sequence[Tracing], shifts: Sequence[Shifts | None]
) -> list[Tracing]:
    ma, thickness = _with_neighbours_shape(ma), np.maximum(_with_neighbours_shape(ma - li), 0)
    confidences = [np.interp(x, t.wall.li.x, t.wall.confidence) for t in tracings if t.wall.confidence is not None]
    confidence, bulb = np.mean(confidences, axis=0) if confidences else None, _bulb(tracings)
    nears = _near_walls(tracings, ma - thickness, shifts)
    return [
        replace(tracing, wall=Wall.from_depths(x, ma[k] - thickness[k], ma[k], confidence), near=nears[k], bulb=bulb)
        for k, tracing in enumerate(tracings)
    ]


def _with_neighbours_shape(values: np.ndarray) -> np.ndarray:
    """Speckle changes from frame to frame, and the wall does not. Gaps take the loop's usual shape."""
    level = _level(values)[:, None]
    shape = values - level
    usual = np.nanmean(shape, axis=0)
    known = np.flatnonzero(np.isfinite(usual))
    shape = np.where(np.isfinite(shape), shape, np.interp(np.arange(len(usual)), known, usual[known]))
    sums = np.cumsum(np.pad(shape, ((_SHAPE_NEIGHBOURS + 1, _SHAPE_NEIGHBOURS), (0, 0)), "edge"), axis=0)
    window = 2 * _SHAPE_NEIGHBOURS + 1
    return level + (sums[window:] - sums[:-window]) / window


def _near_walls(tracings: Sequence[Tracing], li: np.ndarray, shifts: Sequence[Shifts | None]) -> list[Contour | None]:
    """One shape for all frames. The tracings give the lumen's level, and the tracked echoes how it changes."""
    nears: list[Contour | None] = [None] * len(tracings)
    if not (lines := [tracing.near for tracing in tracings if tracing.near]) or len(near_x := _stretch(lines)) < 2:
        return nears
    near_x = np.linspace(near_x[0], near_x[-1], max(len(line.x) for line in lines))
    depths, far_px = _on(near_x, [tracing.near for tracing in tracings]), li.mean(axis=1)
    traced_px = far_px - _level(depths)
    usual_px = np.nanquantile(traced_px, 0.5, method="lower")
    traced_px[np.abs(traced_px / usual_px - 1) > _OTHER_LUMEN_SHARE] = np.nan  # on another line
    shape = _with_neighbours_shape(depths[np.isfinite(traced_px)]).mean(axis=0) if np.isfinite(usual_px) else depths[0]

    anchors, near_shift_px, far_shift_px = np.array([shift or (-1, 0, 0) for shift in shifts], float).T
    widening_px = far_shift_px - near_shift_px
    runs = [anchors == anchor for anchor in np.unique(anchors[anchors >= 0])]
    widening_px *= 1 + 2 * _thinning(runs, widening_px, far_px - far_shift_px)
    for run in runs:
        level_px = np.nanmedian((traced_px - widening_px)[run])
        for frame in np.flatnonzero(run) if np.isfinite(level_px) else ():
            nears[frame] = Contour(near_x, shape - shape.mean() + far_px[frame] - level_px - widening_px[frame])
    return nears


def _thinning(runs: Sequence[np.ndarray], widening_px: np.ndarray, li_over_echoes_px: np.ndarray) -> float:
    """How much further LI moves than the wall's echoes as a whole, for each px that those part.

    The wall thins as it stretches. That is seen on the far wall, and taken to hold for the near one.
    """
    if not runs:
        return 0.0
    widening, extra = (
        np.concatenate([v[run] - v[run].mean() for run in runs]) for v in (widening_px, li_over_echoes_px)
    )
    return float(np.clip(widening @ extra / (widening @ widening + 1), 0, _MOST_THINNING))


def _bulb(tracings: Sequence[Tracing]) -> Bulb | None:
    """Where most frames see one."""
    for on_left in (True, False):
        starts_px = [t.bulb.start_px for t in tracings if t.bulb and t.bulb.on_left == on_left]
        if len(starts_px) > len(tracings) / 2:
            return Bulb(float(np.median(starts_px)), on_left)
    return None
