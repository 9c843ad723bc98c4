"""Runs of neighbouring columns."""

import numpy as np


def runs(mask: np.ndarray) -> list[slice]:
    """Every run of true values."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return [slice(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True)]


def longest_run(mask: np.ndarray, bridge: int = 0) -> slice:
    """The longest run of true values, across gaps of up to `bridge` false ones. Empty if there is none."""
    joined: list[slice] = []
    for run in runs(mask):
        start = joined.pop().start if joined and run.start - joined[-1].stop <= bridge else run.start
        joined.append(slice(start, run.stop))
    return max(joined, key=lambda run: run.stop - run.start, default=slice(0, 0))


def sliding_mean(values: np.ndarray, count: int) -> np.ndarray:
    """The mean of every `count` neighbours along the first axis, by the first of them. Empty if there are fewer."""
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    values.cumsum(axis=0, dtype=float, out=sums[1:])
    return (sums[count:] - sums[:-count]) / count


def best_run(votes: np.ndarray) -> slice:
    """The stretch with the greatest sum."""
    before = np.cumsum(np.append(0, votes))
    stop = int((before - np.minimum.accumulate(before)).argmax())
    return slice(int(before[: stop + 1].argmin()), stop)
