"""From a loop's separate tracings to one piece of wall, followed through the frames that show it."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.plaque import DOUBTFUL, PRESENT
from cimtnet.core.prediction import Prediction
from cimtnet.core.scan import Spacing
from cimtnet.core.tracing import Bulb, PlaqueOutline, Tracing
from cimtnet.core.wall import Wall
from cimtnet.loops.echo_tracking import Shifts
from cimtnet.loops.frame_lines import common_stretch, depths_on, frame_means, with_neighbours_shape
from cimtnet.loops.near_wall import near_walls

SLIPS, FADES, DIFFERS = (
    "dropped from its loop: the probe slips",
    "dropped from its loop: the wall fades",
    "dropped from its loop: its thickness is not that of the other frames",
)
_SLIP_NEIGHBOURS = 7


def fuse_frames(
    predictions: Sequence[Prediction], shifts: Mapping[int, Shifts | None], spacing: Spacing
) -> list[Prediction]:
    """Each kept frame has its own depth and mean thickness, and takes the wall's shape from its neighbours too."""
    traced = {index: prediction.tracing for index, prediction in enumerate(predictions) if prediction.tracing}
    if len(traced) < 2:
        return list(predictions)
    tracings = list(traced.values())
    x = common_stretch([tracing.wall.li for tracing in tracings])
    if (len(x) - 1) * spacing.x_mm < LIMITS.wall.shortest_mm:
        x = tracings[0].wall.li.x
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # of frames that miss the stretch
        li, ma = (depths_on(x, [getattr(tracing.wall, line) for tracing in tracings]) for line in ("li", "ma"))
        reasons = _reasons_to_drop(li, ma, spacing)
        kept = np.flatnonzero(reasons == "")
        frames = list(traced)
        moves = [shifts.get(frames[k]) for k in kept]
        fused = _fuse(x, li[kept], ma[kept], [tracings[k] for k in kept], moves) if len(kept) else []
    results = list(predictions)
    for frame, reason in zip(frames, reasons.tolist(), strict=True):
        results[frame] = replace(predictions[frame], tracing=None, reason=reason) if reason else results[frame]
    for k, tracing in zip(kept, fused, strict=True):
        results[frames[k]] = replace(predictions[frames[k]], tracing=tracing)
    return results


def _reasons_to_drop(li: np.ndarray, ma: np.ndarray, spacing: Spacing) -> np.ndarray:
    fades = np.isfinite(li).mean(axis=1) < LIMITS.loop.traced_share
    depth_mm, thickness_mm = (np.where(fades, np.nan, frame_means(values) * spacing.y_mm) for values in (ma, ma - li))
    around = np.pad(depth_mm, _SLIP_NEIGHBOURS, constant_values=np.nan)
    usual_depth_mm = np.nanmedian(np.lib.stride_tricks.sliding_window_view(around, 2 * _SLIP_NEIGHBOURS + 1), axis=1)
    slips = (np.abs(depth_mm - usual_depth_mm) > LIMITS.loop.slip_mm) & (len(li) > 2)
    differs = np.abs(thickness_mm - np.nanquantile(thickness_mm, 0.5, method="lower")) > LIMITS.loop.other_thickness_mm
    return np.select([fades, slips, differs], [FADES, SLIPS, DIFFERS], "")


def _fuse(
    x: np.ndarray, li: np.ndarray, ma: np.ndarray, tracings: Sequence[Tracing], shifts: Sequence[Shifts | None]
) -> list[Tracing]:
    ma, thickness = with_neighbours_shape(ma), np.maximum(with_neighbours_shape(ma - li), 0)
    confidences = [np.interp(x, t.wall.li.x, t.wall.confidence) for t in tracings if t.wall.confidence is not None]
    confidence, bulb = np.mean(confidences, axis=0) if confidences else None, _bulb(tracings)
    nears = near_walls([tracing.near for tracing in tracings], ma - thickness, ma, shifts)
    depths_px, (typical, plaques) = ma.mean(axis=1), _plaques(tracings)
    return [
        replace(
            tracing,
            wall=Wall.from_depths(x, ma[k] - thickness[k], ma[k], confidence),
            near=nears[k],
            bulb=bulb,
            plaques=tuple(replace(p, lines=p.lines.shifted(*[depths_px[k] - depths_px[typical]] * 2)) for p in plaques),
            searched=tracings[typical].searched,
        )
        for k, tracing in enumerate(tracings)
    ]


def _plaques(tracings: Sequence[Tracing]) -> tuple[int, tuple[PlaqueOutline, ...]]:
    """Those of a typical frame among the ones that were searched, and its index. Seen in few, they are doubtful."""

    def evidence(index: int) -> tuple[int, int]:
        plaques = tracings[index].plaques
        return sum(plaque.verdict == PRESENT for plaque in plaques), len(plaques)

    if not (searched := sorted((k for k, tracing in enumerate(tracings) if tracing.searched), key=evidence)):
        return 0, ()
    if tracings[typical := searched[(len(searched) - 1) // 2]].plaques:
        return typical, tracings[typical].plaques
    suspect = searched[min(int(len(searched) * (1 - LIMITS.loop.plaque_share)), len(searched) - 1)]
    return suspect, tuple(replace(plaque, verdict=DOUBTFUL) for plaque in tracings[suspect].plaques)


def _bulb(tracings: Sequence[Tracing]) -> Bulb | None:
    """Where most frames see one."""
    for on_left in (True, False):
        starts_px = [t.bulb.start_px for t in tracings if t.bulb and t.bulb.on_left == on_left]
        if len(starts_px) > len(tracings) / 2:
            return Bulb(float(np.median(starts_px)), on_left)
    return None
