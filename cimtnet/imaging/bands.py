"""Averages over bands of rows."""

import cv2
import numpy as np


def band_mean(image: np.ndarray, first: int, last: int) -> np.ndarray:
    """At each pixel, the mean of the rows from `first` to `last` below it; negative is above."""
    reach = max(abs(first), abs(last))
    kernel = np.zeros((2 * reach + 1, 1), np.float32)
    kernel[reach + first : reach + last + 1] = 1 / (last - first + 1)
    return cv2.filter2D(image, -1, kernel, borderType=cv2.BORDER_REPLICATE)
