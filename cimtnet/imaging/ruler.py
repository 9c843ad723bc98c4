"""Finding the depth ruler on a screen: small sharp marks, one above another, evenly spaced."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.imaging.marks import CLEAR_MARK, find_marks, raised_above_neighbours

_FEWEST_TICKS, _CLOSEST_PX = 4, 7
_OFF_COMB_PX, _LEAST_FILLED, _LEAST_HEIGHT_SHARE = 1.1, 0.6, 0.3
# Over bright tissue, ticks stand out by being white.
_WHITE_SHARE = 0.85
# How unlikely it must be that speckle fell into step, in nats. A screen offers some ten thousand combs to try.
_LEAST_SURPRISE = 12.0
_NEIGHBOURHOOD_PX, _FEWEST_STRAYS = 40, 0.15
# A line of text has marks beside its marks, and a tick has a short label at most.
_TEXT_REACH_PX, _TEXT_HEIGHT_PX, _TEXT_LINE_PX, _MARKS_OF_A_LABEL = 35, 8, 34, 6
_SAME_RULER, _RIVAL_SHARE = 0.03, 0.7
_FAINT_MARK, _MOST, _UNCLEAR_SHARE = 10, 0.74, 0.5
_STRIP_PX = 14


@dataclass(frozen=True)
class Ruler:
    """`rows` are the ticks found in `column`, and `period_px` is the distance between neighbours."""

    column: int
    rows: tuple[float, ...]
    period_px: float

    def shows_in(self, pixels: np.ndarray) -> bool:
        """A quick look for these very ticks on another screen."""
        if self.column >= pixels.shape[1] or self.rows[-1] + 1 >= len(pixels):
            return False
        raised = raised_above_neighbours(
            np.ascontiguousarray(pixels[:, max(self.column - 1, 0) : self.column + 2])
        ).max(axis=1)
        rows = np.array(self.rows, int)
        return bool((np.maximum(raised[rows], raised[rows + 1]) > CLEAR_MARK).mean() > _LEAST_FILLED)

    def is_like(self, other_period_px: float, tolerance: float) -> bool:
        """Also where one has ticks that the other lacks, as that says nothing of the scale."""
        ratio = max(self.period_px, other_period_px) / min(self.period_px, other_period_px)
        return any(abs(ratio / finer - 1) < tolerance for finer in (1, 2, 5, 10))

    def picture(self, pixels: np.ndarray) -> np.ndarray:
        """BGR: a narrow strip, which leaves out the screen's text, with a green line beside each tick."""
        top, left = max(int(self.rows[0]) - _STRIP_PX // 2, 0), max(self.column - _STRIP_PX, 0)
        strip = pixels[top : int(self.rows[-1]) + _STRIP_PX // 2, left : self.column + _STRIP_PX]
        picture = cv2.cvtColor(np.pad(strip, ((0, 0), (_STRIP_PX, 0))), cv2.COLOR_GRAY2BGR)
        picture[np.round(self.rows).astype(int) - top, : _STRIP_PX - 2] = (90, 255, 90)
        return picture


def find_ruler(pixels: np.ndarray) -> Ruler | None:
    """None where there is none, where two disagree, or where it is unclear whether there are ticks between."""
    raised = raised_above_neighbours(pixels)
    marks = find_marks(pixels, raised)
    white = marks[marks["grey"] >= _WHITE_SHARE * pixels.max()]
    rulers = [ruler for some in (marks, white) for ruler in _combs(some, len(pixels)) if not _is_text(ruler, marks)]
    if not rulers:
        return None
    best = max(rulers, key=lambda ruler: len(ruler.rows))
    rivals = [ruler for ruler in rulers if len(ruler.rows) > _RIVAL_SHARE * len(best.rows)]
    if not all(best.is_like(rival.period_px, _SAME_RULER) for rival in rivals):
        return None
    finest = min(rivals, key=lambda ruler: (round(ruler.period_px / best.period_px, 1), -len(ruler.rows)))
    return _with_ticks_between(finest, raised)


def _combs(marks: np.ndarray, height: int) -> Iterator[Ruler]:
    """A scanner lines its ticks up by one of their ends, or by their middles."""
    left, right = marks["left"], marks["right"]
    tried = set()
    for edge in (left, right, (left + right + 1) // 2):
        for x in np.unique(edge):
            in_line = np.flatnonzero((edge == x) | (edge == x + 1))
            if len(in_line) < _FEWEST_TICKS or in_line.tobytes() in tried:
                continue
            tried.add(in_line.tobytes())
            ruler = _fit_comb(int(np.median(edge[in_line])), np.sort(marks["row"][in_line]))
            if ruler and np.ptp(ruler.rows) > _LEAST_HEIGHT_SHARE * height:
                beside = max(((side > 0) & (side < _NEIGHBOURHOOD_PX)).sum() for side in (edge - x - 1, x - edge))
                strays = max(2 * beside / _NEIGHBOURHOOD_PX, len(in_line) - len(ruler.rows), _FEWEST_STRAYS)
                if _surprise(ruler, strays / height) > _LEAST_SURPRISE:
                    yield ruler


def _surprise(ruler: Ruler, strays_a_row: float) -> float:
    """Any two marks make a comb. Each further one is evidence, and each empty place weakens it."""
    ticks, places = len(ruler.rows), round(np.ptp(ruler.rows) / ruler.period_px) + 1
    return -(ticks - 2) * math.log(2 * _OFF_COMB_PX * strays_a_row) - math.log(math.comb(max(places, ticks), ticks))


def _fit_comb(column: int, rows: np.ndarray) -> Ruler | None:
    """The even spacing that most of the marks keep, tried from each pair of near neighbours."""
    rows = rows[np.diff(rows, prepend=-np.inf) > 2]
    starts = np.concatenate([rows[:-apart] for apart in (1, 2, 3)])
    periods = np.concatenate([rows[apart:] - rows[:-apart] for apart in (1, 2, 3)])
    starts, periods = starts[periods >= _CLOSEST_PX, None], periods[periods >= _CLOSEST_PX, None]
    steps = np.round((rows - starts) / periods)
    near_comb = np.abs(rows - starts - steps * periods) <= np.minimum(1 + 0.7 * np.abs(steps), periods / 3)
    filled = near_comb.sum(axis=1) / (np.ptp(steps * near_comb, axis=1) + 1)
    promising = np.flatnonzero((near_comb.sum(axis=1) >= _FEWEST_TICKS) & (filled >= _LEAST_FILLED / 2))
    tried = sorted(promising, key=lambda k: -near_comb[k].sum() * filled[k])[:_FEWEST_TICKS]
    rulers = [ruler for k in tried if (ruler := _refined(column, rows, steps[k], near_comb[k]))]
    return max(rulers, key=lambda ruler: len(ruler.rows), default=None)


def _refined(column: int, rows: np.ndarray, steps: np.ndarray, on_comb: np.ndarray) -> Ruler | None:
    for tolerance_px in (2 * _OFF_COMB_PX, _OFF_COMB_PX):
        if len(set(steps[on_comb])) < _FEWEST_TICKS:
            return None
        centred = steps - steps[on_comb].mean()
        period = centred[on_comb] @ rows[on_comb] / (centred[on_comb] @ centred[on_comb])
        on_comb = np.abs(rows - rows[on_comb].mean() - centred * period) <= tolerance_px
    places = steps[on_comb]
    if len(places) < _FEWEST_TICKS or len(places) < _LEAST_FILLED * (np.ptp(places) + 1):
        return None
    if not 1 - _MOST < (places % 2).mean() < _MOST:  # a stray or two between the ticks of a coarser comb
        return None
    return Ruler(column, tuple(rows[on_comb].round(1).tolist()), float(period))


def _is_text(ruler: Ruler, marks: np.ndarray) -> bool:
    beside = (marks["right"] > ruler.column - _TEXT_REACH_PX) & (marks["left"] < ruler.column + _TEXT_REACH_PX)
    reach = min(_TEXT_HEIGHT_PX, ruler.period_px / 2)
    others = np.median((np.abs(marks["row"][beside] - np.array(ruler.rows)[:, None]) < reach).sum(axis=1)) - 1
    return bool(others > (1 if ruler.period_px < _TEXT_LINE_PX else _MARKS_OF_A_LABEL))


def _with_ticks_between(ruler: Ruler, raised: np.ndarray) -> Ruler | None:
    """Missing the short ticks would halve the scale, so the places between are searched, along the ticks' length."""
    period, rows = ruler.period_px, np.array(ruler.rows)
    near = raised[:, max(ruler.column - _STRIP_PX, 0) : ruler.column + _STRIP_PX]
    near = cv2.dilate(near, np.ones((3, 1), np.uint8))
    limits = np.maximum(_FAINT_MARK, np.quantile(near, 0.85, axis=0))
    on_ticks = (near[rows.round().astype(int)] > np.maximum(limits, CLEAR_MARK)).mean(axis=0) > _MOST
    near, limits = near[:, on_ticks], limits[on_ticks]
    gaps = np.arange(rows[0], rows[-1] - period / 2, period)
    for parts in (5, 2):
        between = (gaps[:, None] + period * np.arange(1, parts) / parts).ravel()
        shown = near[between.round().astype(int)] > limits
        if period / parts >= _CLOSEST_PX and shown.size and (share := shown.mean(axis=0).max()) > _UNCLEAR_SHARE:
            if share < _MOST or len(between) < _FEWEST_TICKS:
                return None
            found = between[shown[:, shown.mean(axis=0).argmax()]]
            return Ruler(ruler.column, tuple(sorted([*ruler.rows, *found.round(1).tolist()])), period / parts)
    return ruler
