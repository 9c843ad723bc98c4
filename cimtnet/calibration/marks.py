"""The short, thin marks that a scanner draws: they end sharply, which no echo does."""

import cv2
import numpy as np

CLEAR_MARK = 28  # grey levels above the pixels just over and under it
_SHARP_END, _SHARP_SHARE = 20, 0.6
_THICKEST_PX, _LONGEST_PX = 5, 40
_AS_BRIGHT, _ALONG_A_MARK = 0.75, np.ones((3, 15), np.uint8)
_MARK = np.dtype([("left", int), ("right", int), ("row", float), ("grey", int)])


def raised_above_neighbours(pixels: np.ndarray) -> np.ndarray:
    """How much each pixel outshines both those three rows above and below it."""
    padded = cv2.copyMakeBorder(pixels, 3, 3, 0, 0, cv2.BORDER_REFLECT_101)
    return cv2.subtract(pixels, cv2.max(padded[:-6], padded[6:]))


def find_marks(pixels: np.ndarray, raised: np.ndarray) -> np.ndarray:
    """A record for each: its `left` and `right` end, its `row` and its `grey` value."""
    padded = cv2.copyMakeBorder(raised, 0, 0, 2, 2, cv2.BORDER_REPLICATE)
    step = cv2.subtract(raised, cv2.min(padded[:, :-4], padded[:, 4:]))
    clear = cv2.compare(raised, CLEAR_MARK, cv2.CMP_GT)
    ends = clear & cv2.compare(step, cv2.max(cv2.convertScaleAbs(raised, alpha=_SHARP_SHARE), _SHARP_END), cv2.CMP_GT)
    if (points := cv2.findNonZero(ends)) is None:
        return np.zeros(0, _MARK)
    # A mark over tissue touches echoes, so it is cut down to the pixels nearly as bright as its end.
    least = cv2.convertScaleAbs(cv2.dilate(pixels & ends, _ALONG_A_MARK), alpha=_AS_BRIGHT)
    count, labels, boxes, centres = cv2.connectedComponentsWithStats(clear & cv2.compare(pixels, least, cv2.CMP_GT))
    x, y = points.reshape(-1, 2).T
    grey = np.zeros(count, int)
    np.maximum.at(grey, labels[y, x], pixels[y, x])
    left, _, width, height, _ = boxes.T
    marks = np.rec.fromarrays([left, left + width - 1, centres[:, 1], grey], dtype=_MARK).view(np.ndarray)
    return marks[(grey > 0) & (width <= _LONGEST_PX) & (height <= _THICKEST_PX)]
