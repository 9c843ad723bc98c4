"""Maxima along the depth of a map."""

import numpy as np


def local_maxima(values: np.ndarray) -> np.ndarray:
    """True where a value tops those just above and below it."""
    peaks = np.zeros(values.shape, bool)
    peaks[1:-1] = (values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])
    return peaks


def refine_peaks(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Sub-pixel rows, one a column, from the parabola through each row and its neighbours."""
    rows, columns = np.clip(rows, 1, len(values) - 2), np.arange(len(rows))
    return rows + peak_offset(*(values[rows + offset, columns] for offset in (-1, 0, 1)))


def peak_offset(above: np.ndarray, centre: np.ndarray, below: np.ndarray) -> np.ndarray:
    """How far below the centre the parabola through three neighbouring values has its top, up to half a step."""
    return np.minimum(np.maximum((below - above) / np.maximum(2 * (2 * centre - above - below), 1e-9), -0.5), 0.5)
