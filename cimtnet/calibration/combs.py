"""Combs: marks that stand one above another, too evenly spaced to be speckle.

Speckle leaves marks in hundreds of columns, so all columns that have equally many are tried at once.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

FEWEST_TICKS, CLOSEST_PX = 4, 7
LEAST_FILLED, MOST_TICKS = 0.6, 0.74  # as shares of a comb's places
_OFF_COMB_PX, _SAME_MARK_PX = 1.1, 2
_OFF_A_STEP_PX = 0.7  # a period that is taken from two marks is this rough
_LEAST_HEIGHT_SHARE = 0.3
_TRIALS_REFINED = 4
# These bound the time and the memory on a screen of noise. A ruler of mm over 12 cm has as many ticks.
_MOST_MARKS, _COLUMNS_AT_ONCE = 120, 64
# How unlikely it must be that speckle fell into step, in nats. A screen offers some ten thousand combs to try.
_LEAST_SURPRISE = 14.0
_NEIGHBOURHOOD_PX, _FEWEST_STRAYS = 40, 0.15


class Comb(NamedTuple):
    column: int
    rows: np.ndarray
    period_px: float


def find_combs(marks: np.ndarray, height: int) -> Iterator[Comb]:
    """A scanner lines its ticks up by one of their ends, or by their middles, to within a pixel."""
    left, right = marks["left"], marks["right"]
    for edge in (left, right, (left + right + 1) // 2) if len(marks) else ():
        for x, rows, period_px in sorted(_evenly_spaced(edge, marks["row"]), key=lambda comb: comb.column):
            in_line = edge[(edge == x) | (edge == x + 1)]
            beside = max(((side > 0) & (side < _NEIGHBOURHOOD_PX)).sum() for side in (edge - x - 1, x - edge))
            strays = max(2 * beside / _NEIGHBOURHOOD_PX, len(in_line) - len(rows), _FEWEST_STRAYS)
            span_px = rows[-1] - rows[0]
            places = round(span_px / period_px) + 1
            is_tall = span_px > _LEAST_HEIGHT_SHARE * height
            if is_tall and _surprise(len(rows), places, strays / height) > _LEAST_SURPRISE:
                yield Comb(int(np.median(in_line)), rows, period_px)


def _surprise(ticks: int, places: int, strays_a_row: float) -> float:
    """Any two marks make a comb. Each further one is evidence, and each empty place weakens it."""
    return -(ticks - 2) * math.log(2 * _OFF_COMB_PX * strays_a_row) - math.log(math.comb(max(places, ticks), ticks))


def _evenly_spaced(edge: np.ndarray, rows: np.ndarray) -> Iterator[Comb]:
    """For each pair of neighbouring columns, named by the left one, the spacing that most of its marks keep."""
    columns, rows = np.concatenate([edge, edge - 1]), np.concatenate([rows, rows])
    order = np.lexsort((rows, columns))
    columns, rows = columns[order], rows[order]
    is_distinct = np.concatenate([[True], (np.diff(rows) > _SAME_MARK_PX) | (np.diff(columns) > 0)])
    x, firsts, counts = np.unique(columns[is_distinct], return_index=True, return_counts=True)
    rows, is_tried = rows[is_distinct], (counts >= FEWEST_TICKS) & (counts <= _MOST_MARKS) & np.isin(x, edge)
    for count in np.unique(counts[is_tried]):
        alike = np.flatnonzero(is_tried & (counts == count))
        for some in np.array_split(alike, math.ceil(len(alike) / _COLUMNS_AT_ONCE)):
            yield from _best_combs(x[some], rows[firsts[some, None] + np.arange(count)])


def _best_combs(x: np.ndarray, rows: np.ndarray) -> Iterator[Comb]:
    """`rows` is (column, mark)."""
    on_comb, periods_px = _refined(rows[:, None], *_trials(rows))
    for k in np.flatnonzero(on_comb.any(axis=(1, 2))):
        best = on_comb[k].sum(axis=1).argmax()
        yield Comb(int(x[k]), rows[k, on_comb[k, best]], float(periods_px[k, best]))


def _trials(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best few combs through two near neighbours. `rows` is (column, mark), and the results (column, trial, mark).

    Returns each mark's place on the comb, and whether it is near that place.
    """
    starts = np.hstack([rows[:, :-apart] for apart in (1, 2, 3)])[..., None]
    periods = np.hstack([rows[:, apart:] for apart in (1, 2, 3)])[..., None] - starts
    from_start = rows[:, None] - starts
    steps = np.rint(from_start / periods)
    near = np.abs(from_start - steps * periods) <= np.minimum(1 + _OFF_A_STEP_PX * np.abs(steps), periods / 3)
    ticks = near.sum(axis=2)
    filled = ticks / (np.ptp(steps * near, axis=2) + 1)
    is_hopeful = (periods[..., 0] >= CLOSEST_PX) & (ticks >= FEWEST_TICKS) & (filled >= LEAST_FILLED / 2)
    best = np.argsort(-ticks * filled * is_hopeful, kind="stable")[:, :_TRIALS_REFINED]
    chosen = np.arange(len(rows))[:, None], best
    return steps[chosen], near[chosen] & is_hopeful[chosen][..., None]


def _refined(rows: np.ndarray, steps: np.ndarray, on_comb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fits each trial's period to its marks. Returns those that keep to it, none for a failed trial, and the period."""

    def mean(values: np.ndarray) -> np.ndarray:
        return (values * on_comb).sum(axis=2, keepdims=True) / np.maximum(on_comb.sum(axis=2, keepdims=True), 1)

    for tolerance_px in (2 * _OFF_COMB_PX, _OFF_COMB_PX):
        centred = steps - mean(steps)
        period = mean(centred * rows) / np.maximum(mean(centred**2), 1e-9)
        has_enough = on_comb.sum(axis=2, keepdims=True) >= FEWEST_TICKS
        on_comb = has_enough & (np.abs(rows - mean(rows) - centred * period) <= tolerance_px)
    ticks = on_comb.sum(axis=2)
    places = steps.max(axis=2, where=on_comb, initial=-np.inf) - steps.min(axis=2, where=on_comb, initial=np.inf) + 1
    odd_share = mean(steps % 2)[..., 0]  # lopsided for a stray or two between the ticks of a coarser comb
    is_comb = (ticks >= np.maximum(FEWEST_TICKS, LEAST_FILLED * places)) & (np.abs(odd_share - 0.5) < MOST_TICKS - 0.5)
    return on_comb & is_comb[..., None], period[..., 0]
