"""Finding the ultrasound area on a scanner's screen."""

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError

_GREY_LEVELS_A_BIN = 4
_BUSY = 0.3


def lit_window(pixels: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns around all that is not black."""
    left, top, width, height = cv2.boundingRect(pixels)
    return slice(top, top + height), slice(left, left + width)


def entropy_crop(pixels: np.ndarray) -> tuple[slice, slice]:
    """The rows and columns between the steepest changes of entropy (CUBS section 2.2.2.7)."""
    return _between_steepest_changes(pixels[:, ::2]), _between_steepest_changes(pixels[::2].T)


def _between_steepest_changes(lines: np.ndarray) -> slice:
    bins = 256 // _GREY_LEVELS_A_BIN
    labels = lines // _GREY_LEVELS_A_BIN + bins * np.arange(len(lines))[:, None]
    shares = np.bincount(labels.ravel(), minlength=bins * len(lines)).reshape(-1, bins) / lines.shape[1]
    entropy = -(shares * np.log2(np.maximum(shares, 1e-9))).sum(axis=1)
    busy = np.flatnonzero(entropy > _BUSY * entropy.max())
    if not len(busy):
        raise WallNotFoundError("the image is blank")
    # A black lumen has steep changes too, so the search stays outside the outermost busy lines.
    change = np.diff(entropy, prepend=0, append=0)
    first, stop = int(busy[0]), int(busy[-1]) + 1
    return slice(int(change[: first + 1].argmax()), stop + int(change[stop:].argmin()))
