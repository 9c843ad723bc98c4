"""Plaque, after the Mannheim consensus: 0.5 mm or 50% above the surrounding wall, or over 1.5 mm thick."""

import numpy as np

from cimtnet.core.stretches import runs, sliding_mean

_RISE_MM, _RISE_SHARE, _THICK_MM = 0.5, 0.5, 1.5
# On a wall thinner than 0.6 mm, 50% is less than a probe resolves.
_LEAST_RISE_MM = 0.3
_NARROWEST_MM = 1.0
# The surrounding wall is the thinnest stretch this long. A rise of 0.5 mm stands out even from a short one.
_SURROUNDINGS_MM, _SHORT_SURROUNDINGS_MM = 10.0, 4.0
# A plaque's flanks belong to it until they are this close to the surrounding wall.
_FLANK_MM = 0.12


def find_plaque(thickness_mm: np.ndarray, column_mm: float) -> np.ndarray:
    """For each column, whether it is in a plaque."""

    def thinnest(length_mm: float) -> float:
        return sliding_mean(thickness_mm, min(round(length_mm / column_mm), len(thickness_mm))).min()

    surrounding_mm = thinnest(_SURROUNDINGS_MM)
    limit_mm = min(
        surrounding_mm + max(_RISE_SHARE * surrounding_mm, _LEAST_RISE_MM),
        thinnest(_SHORT_SURROUNDINGS_MM) + _RISE_MM,
        _THICK_MM,
    )
    raised = thickness_mm > limit_mm
    plaque = np.zeros_like(raised)
    if raised.any():
        for run in runs(raised | (thickness_mm > surrounding_mm + _FLANK_MM)):
            plaque[run] = raised[run].sum() * column_mm >= _NARROWEST_MM
    return plaque
