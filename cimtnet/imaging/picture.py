"""Finding the B-mode picture, or the panes of a split screen, among a scanner's text, banners and spectra.

It works on a coarse grid of the pixels, so that it costs a batch little.
"""

from collections.abc import Sequence
from itertools import pairwise

import cv2
import numpy as np

from cimtnet.core.scan import Region
from cimtnet.core.stretches import runs

_CELLS_ACROSS = 190
_LIT_ABOVE_BLACK, _LIGHTEST_BLACK = 3, 40
# Tissue is lit nearly throughout such a window of cells (columns, rows), and text and rulers are not.
_WINDOW, _LIT_SHARE = (9, 3), 0.66
_BANNER_REACH = np.ones((7, 9), np.uint8)
_BANNER_HEIGHT_SHARE, _BANNER_FLAT_SHARE = 0.12, 0.6
_NARROWEST_CELLS, _LEAST_AREA_SHARE = 14, 0.02
# Speckle is drawn out sideways. A spectrum changes as much along a row as down a column.
_SPECTRUM_GRAIN, _SPECTRUM_CONTRAST, _SPECTRUM_ROWS = 0.7, 1.35, 10
_SPECTRUM_CHANGE, _LARGEST_CHANGE = 5, 20  # in grey levels; a drawn line counts no more than the larger
_BASELINE_GREY, _BASELINE_SHARE, _BASELINE_PX = 80, 0.6, 3
_WIDE_SHARE, _NARROW_SHARE = 0.3, 0.03
_SIDE_MARGIN_CELLS, _DEPTH_MARGIN_CELLS = 3, 5
_NARROWEST_PANE_SHARE, _NARROWEST_PANE_PX = 0.28, 140
_SEAM_CONTRAST, _SEAM_REACH_PX, _SEAM_BREAK, _SEAM_STEP = 3.0, 4, 1.6, 0.45
_SEAM_ROWS_SHARE, _LEAST_PANE_TISSUE = 0.25, 0.15
_WIDE_GAP_SHARE, _WIDE_SCREEN, _GAP_OFF_CENTRE_SHARE = 0.04, 1.5, 0.1


def find_pictures(pixels: np.ndarray, *, may_split: bool = True) -> list[Region]:
    """From left to right. Empty for a screen that shows no tissue."""
    step = int(np.clip(round(pixels.shape[1] / _CELLS_ACROSS), 2, 8))
    if min(pixels.shape) < 4 * step:
        return []
    cells = np.ascontiguousarray(pixels[:-1:step, :-1:step])
    tissue = _tissue(cells)
    tissue[_spectrum_rows(pixels, step, cells, tissue)] = 0
    if not (box := _bounding_box(tissue, cells)):
        return []
    rows, columns = box
    top, bottom = (rows.start - _DEPTH_MARGIN_CELLS) * step, (rows.stop + _DEPTH_MARGIN_CELLS) * step
    left, right = (columns.start - _SIDE_MARGIN_CELLS) * step, (columns.stop + _SIDE_MARGIN_CELLS) * step
    top, bottom = _short_of_banners(cells, rows, step, max(top, 0), min(bottom, len(pixels)))
    left, right = max(left, 0), min(right, pixels.shape[1])
    seam = _seam(pixels[top:bottom:step, left:right], (bottom - top) / (right - left)) if may_split else None
    if seam and not _has_tissue_on_both_sides(tissue, (left + seam) // step):
        seam = None  # the picture's own edge, beside a panel of settings
    edges = [left, right] if seam is None else [left, left + seam, right]
    return [Region(first, stop - 1, top, bottom - 1) for first, stop in pairwise(edges)]


def _has_tissue_on_both_sides(tissue: np.ndarray, column: int) -> bool:
    lesser = min(np.count_nonzero(side) for side in np.hsplit(tissue, [column]))
    return bool(lesser >= _LEAST_PANE_TISSUE * np.count_nonzero(tissue))


def _tissue(cells: np.ndarray) -> np.ndarray:
    """255 where the cells are lit throughout, away from any area of one flat grey."""
    darkest, brightest = cv2.erode(cells, None), cv2.dilate(cells, None)
    black = int(darkest.min())
    if black > _LIGHTEST_BLACK:  # a picture that is cropped to bright tissue
        black = 0
    lit = cv2.compare(cells, black + _LIT_ABOVE_BLACK, cv2.CMP_GT)
    flat = cv2.compare(brightest, darkest, cv2.CMP_EQ) & lit
    painted = cv2.dilate(cv2.erode(flat, np.ones((1, 9), np.uint8)), _BANNER_REACH)
    dense = cv2.compare(cv2.blur(lit, _WINDOW), 255 * _LIT_SHARE, cv2.CMP_GT)
    return cv2.subtract(dense, painted)


def _spectrum_rows(pixels: np.ndarray, step: int, cells: np.ndarray, tissue: np.ndarray) -> slice:
    """From the top of a spectrum that lies below the picture, down."""

    def change_by_row(neighbours: np.ndarray) -> np.ndarray:
        change = np.minimum(cv2.absdiff(cells, np.ascontiguousarray(neighbours)), _LARGEST_CHANGE) & tissue
        return cv2.reduce(change, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[:, 0]

    sideways, down = change_by_row(pixels[:-1:step, 1::step]), change_by_row(pixels[1::step, :-1:step])
    filled = cv2.reduce(tissue, 1, cv2.REDUCE_AVG)[:, 0]
    wide = np.flatnonzero(filled > _WIDE_SHARE * filled.max())
    if len(wide) < 2 * _SPECTRUM_ROWS:
        return slice(0, 0)
    upper = wide[: len(wide) // 2]
    limit = max(_SPECTRUM_GRAIN, _SPECTRUM_CONTRAST * sideways[upper].sum() / (down[upper].sum() + 1))
    body = np.flatnonzero(filled > _NARROW_SHARE * filled.max())[-_SPECTRUM_ROWS:]
    change = sideways[body].sum()
    is_grainy = change > limit * down[body].sum() and 255 * change > _SPECTRUM_CHANGE * filled[body].sum()
    if not (is_grainy or _has_a_baseline(pixels[body[0] * step : (body[-1] + 2) * step, ::step], cells.min())):
        return slice(0, 0)
    smooth = np.zeros(len(cells), bool)
    smooth[wide] = (wide < body[0]) & (sideways < limit * down)[wide]
    of_tissue = [run for run in runs(smooth) if run.stop - run.start > 2]
    return slice(of_tissue[-1].stop if of_tissue else body[0], None)


def _has_a_baseline(rows: np.ndarray, black: int) -> bool:
    """A thin drawn line across most of the screen."""
    rows = np.ascontiguousarray(rows)
    is_drawn = (rows[:, 1:] == rows[:, :-1]) & (rows[:, 1:] > black + _BASELINE_GREY) & (rows[:, 1:] < 255)
    lines = np.count_nonzero(np.count_nonzero(is_drawn, axis=1) > _BASELINE_SHARE * rows.shape[1])
    return bool(0 < lines <= _BASELINE_PX)


def _bounding_box(tissue: np.ndarray, cells: np.ndarray) -> tuple[slice, slice] | None:
    """Around all sizeable patches: a black lumen cuts a picture into several."""
    outlines, _ = cv2.findContours(tissue, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    boxes = [box for box in map(cv2.boundingRect, outlines) if box[2] >= _NARROWEST_CELLS and box[3] > 1]
    boxes = [box for box in boxes if not _is_a_banner(box, cells)]
    if not boxes:
        return None
    left, top, width, height = np.array(boxes).T
    kept = width * height >= _LEAST_AREA_SHARE * (width * height).max()
    rows = slice(int(top[kept].min()), int((top + height)[kept].max()))
    return rows, slice(int(left[kept].min()), int((left + width)[kept].max()))


def _is_a_banner(box: Sequence[int], cells: np.ndarray) -> bool:
    """A low band that, but for any lettering, hardly changes along its rows, as no speckle does."""
    left, top, width, height = box
    if height > _BANNER_HEIGHT_SHARE * len(cells):
        return False
    band = cells[top : top + height, left : left + width]
    return bool((cv2.absdiff(band[:, 1:], band[:, :-1]) <= 1).mean() > _BANNER_FLAT_SHARE)


def _short_of_banners(cells: np.ndarray, rows: slice, step: int, top: int, bottom: int) -> tuple[int, int]:
    """The margin takes in dim tissue, and stops before anything bright, such as a line of text."""
    edge_rows = cells[rows.start : rows.start + 2], cells[rows.stop - 2 : rows.stop]
    for row in range(rows.start - 1, top // step - 1, -1):
        if cells[row].max() > edge_rows[0].max():
            top = min((row + 1) * step, rows.start * step)
            break
    for row in range(rows.stop, min(bottom // step, len(cells))):
        if cells[row].max() > edge_rows[1].max():
            bottom = row * step
            break
    return top, bottom


def _seam(rows: np.ndarray, height_over_width: float) -> int | None:
    """The column where a second pane begins: tissue changes abruptly there, or a wide screen has a black gap."""
    width = rows.shape[1]
    margin = max(int(_NARROWEST_PANE_SHARE * width), _NARROWEST_PANE_PX)
    if width <= 2 * margin:
        return None
    middle = np.ascontiguousarray(rows[:, margin - _SEAM_REACH_PX : width - margin + _SEAM_REACH_PX])

    def change(apart: int) -> np.ndarray:
        differences = np.minimum(cv2.absdiff(middle[:, apart:], middle[:, :-apart]), 3 * _LARGEST_CHANGE)
        return cv2.reduce(differences, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)[0]

    abrupt = change(1)[_SEAM_REACH_PX - 1 : -_SEAM_REACH_PX]
    column = int(abrupt.argmax())
    before, after = middle[:, column + _SEAM_REACH_PX - 1 : column + _SEAM_REACH_PX + 1].T.astype(int)
    runs_far_down = (np.abs(after - before) > _LIT_ABOVE_BLACK).mean() > _SEAM_ROWS_SHARE
    if runs_far_down and abrupt[column] > _SEAM_CONTRAST * abrupt.mean():
        across = change(2 * _SEAM_REACH_PX)  # a cursor line is abrupt too, but the tissue goes on behind it
        is_one_step = abrupt[column] > _SEAM_STEP * across[column]  # a shadow's edge is a slope
        if is_one_step and across[column] > _SEAM_BREAK * across.mean():
            return margin + column
    if height_over_width * _WIDE_SCREEN < 1:
        empty = np.count_nonzero(middle > middle.min() + _LIT_ABOVE_BLACK, axis=0) < 0.05 * len(middle)
        for gap in runs(empty):
            column = margin - _SEAM_REACH_PX + (gap.start + gap.stop) // 2
            is_central = abs(column / width - 0.5) < _GAP_OFF_CENTRE_SHARE  # a plaque's shadow may fall anywhere
            if is_central and gap.stop - gap.start > _WIDE_GAP_SHARE * width:
                return column
    return None
