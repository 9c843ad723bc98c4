"""One line through all frames of a loop, as an array of (frames, columns)."""

from collections.abc import Sequence

import numpy as np

from cimtnet.core.stretches import longest_run, sliding_mean
from cimtnet.core.wall import Contour

_FRAMES_SHARE = 0.6
_SHAPE_NEIGHBOURS = 2


def common_stretch(lines: Sequence[Contour]) -> np.ndarray:
    """The whole columns that most of the lines cover."""
    ends = np.array([(line.x[0], line.x[-1]) for line in lines])
    x = np.arange(np.ceil(ends.min()), np.floor(ends.max()) + 1)
    covering = np.searchsorted(np.sort(ends[:, 0]), x, "right") - np.searchsorted(np.sort(ends[:, 1]), x)
    return x[longest_run(covering >= _FRAMES_SHARE * len(lines))]


def depths_on(x: np.ndarray, lines: Sequence[Contour | None]) -> np.ndarray:
    """(frames, columns), with NaN where a frame has no line."""
    depths = np.full((len(lines), len(x)), np.nan, np.float32)
    for row, line in zip(depths, lines, strict=True):
        if line:
            row[:] = np.interp(x, line.x, line.y, np.nan, np.nan)
    return depths


def frame_means(values: np.ndarray) -> np.ndarray:
    """Each frame's mean, allowing for the columns that it lacks."""
    usual = np.nanmean(values, axis=0)
    return np.nanmean(values - usual, axis=1) + np.nanmean(usual)


def with_neighbours_shape(values: np.ndarray) -> np.ndarray:
    """Speckle changes from frame to frame, and the wall does not. Gaps take the loop's usual shape."""
    level = frame_means(values)[:, None]
    shape = values - level
    usual = np.nanmean(shape, axis=0)
    known = np.flatnonzero(np.isfinite(usual))
    shape = np.where(np.isfinite(shape), shape, np.interp(np.arange(len(usual)), known, usual[known]))
    padded = np.pad(shape, ((_SHAPE_NEIGHBOURS, _SHAPE_NEIGHBOURS), (0, 0)), "edge")
    return level + sliding_mean(padded, 2 * _SHAPE_NEIGHBOURS + 1)
