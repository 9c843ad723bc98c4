"""Cutting a straightened strip along a curve."""

import cv2
import numpy as np

from cimtnet.imaging.grid import Axis


def straighten(pixels: np.ndarray, x: np.ndarray, curve: np.ndarray, offsets_px: np.ndarray) -> np.ndarray:
    """Float32 of shape (offsets, x): the grey value at each offset below the curve, black beyond the image.

    Columns stay vertical, so a row maps back to the scan by adding the curve.
    """
    rows = curve.astype(np.float32) + offsets_px.astype(np.float32)[:, None]
    columns = np.repeat(x.astype(np.float32)[None], len(offsets_px), axis=0)
    return cv2.remap(pixels, columns, rows, cv2.INTER_LINEAR).astype(np.float32)


def straighten_averaged(
    pixels: np.ndarray, columns: Axis, curve: np.ndarray, offsets_px: np.ndarray, samples: int
) -> np.ndarray:
    """As `straighten`, with each column the mean of `samples` taken along the curve across its width."""
    x = columns.to_scan((np.arange(samples * columns.count) - (samples - 1) / 2) / samples)
    fine = straighten(pixels, x, np.interp(x, columns.centres_px, curve), offsets_px)
    return cv2.resize(fine, (columns.count, len(offsets_px)), interpolation=cv2.INTER_AREA)


def smooth(values: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian smoothing along a curve that keeps the slope at its ends."""
    radius = min(int(3 * sigma) + 1, len(values) - 1)
    before, after = 2 * values[0] - values[radius:0:-1], 2 * values[-1] - values[-2 : -radius - 2 : -1]
    kernel = cv2.getGaussianKernel(2 * radius + 1, sigma).ravel()
    return np.convolve(np.concatenate([before, values, after]), kernel, "valid")
