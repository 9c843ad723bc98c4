"""Finding the depth ruler on a screen: small sharp marks, one above another, evenly spaced."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.calibration.combs import CLOSEST_PX, FEWEST_TICKS, LEAST_FILLED, MOST_TICKS, find_combs
from cimtnet.calibration.marks import CLEAR_MARK, find_marks, raised_above_neighbours

# Over bright tissue, ticks stand out by being white.
_WHITE_SHARE = 0.85
# A line of text has marks beside its marks, and a tick has a short label at most.
_TEXT_REACH_PX, _TEXT_HEIGHT_PX, _TEXT_LINE_PX, _MARKS_OF_A_LABEL = 35, 8, 34, 6
_SAME_RULER, _RIVAL_SHARE = 0.03, 0.7
_FAINT_MARK, _UNCLEAR_SHARE = 10, 0.5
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
        return bool((np.maximum(raised[rows], raised[rows + 1]) > CLEAR_MARK).mean() > LEAST_FILLED)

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
    rulers = [
        Ruler(comb.column, tuple(comb.rows.round(1).tolist()), comb.period_px)
        for some in (marks, white)
        for comb in find_combs(some, len(pixels))
    ]
    rulers = [ruler for ruler in rulers if not _is_text(ruler, marks)]
    if not rulers:
        return None
    best = max(rulers, key=lambda ruler: len(ruler.rows))
    rivals = [ruler for ruler in rulers if len(ruler.rows) > _RIVAL_SHARE * len(best.rows)]
    if not all(best.is_like(rival.period_px, _SAME_RULER) for rival in rivals):
        return None
    finest = min(rivals, key=lambda ruler: (round(ruler.period_px / best.period_px, 1), -len(ruler.rows)))
    return _with_ticks_between(finest, raised)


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
    on_ticks = (near[rows.round().astype(int)] > np.maximum(limits, CLEAR_MARK)).mean(axis=0) > MOST_TICKS
    near, limits = near[:, on_ticks], limits[on_ticks]
    gaps = np.arange(rows[0], rows[-1] - period / 2, period)
    for parts in (5, 2):
        between = (gaps[:, None] + period * np.arange(1, parts) / parts).ravel()
        shown = near[between.round().astype(int)] > limits
        if period / parts >= CLOSEST_PX and shown.size and (share := shown.mean(axis=0).max()) > _UNCLEAR_SHARE:
            found = between[shown[:, shown.mean(axis=0).argmax()]]
            missing = len(between) - len(found)
            if share < MOST_TICKS or len(found) - missing < FEWEST_TICKS:  # speckle could fill so few places
                return None
            return Ruler(ruler.column, tuple(sorted([*ruler.rows, *found.round(1).tolist()])), period / parts)
    return ruler
