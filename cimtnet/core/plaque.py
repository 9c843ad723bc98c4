"""Plaque, after the Mannheim consensus: 0.5 mm or 50% above the surrounding wall, or over 1.5 mm thick."""

import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.stretches import runs, sliding_mean


def find_plaque(thickness_mm: np.ndarray, column_mm: float) -> np.ndarray:
    """For each column, whether it is in a plaque."""

    def thinnest(length_mm: float) -> float:
        return sliding_mean(thickness_mm, min(round(length_mm / column_mm), len(thickness_mm))).min()

    surrounding_mm = thinnest(LIMITS.plaque.surroundings_mm)
    limit_mm = min(
        surrounding_mm + max(LIMITS.plaque.rise_share * surrounding_mm, LIMITS.plaque.least_rise_mm),
        thinnest(LIMITS.plaque.short_surroundings_mm) + LIMITS.plaque.rise_mm,
        LIMITS.plaque.thick_mm,
    )
    raised = thickness_mm > limit_mm
    plaque = np.zeros_like(raised)
    if raised.any():
        for run in runs(raised | (thickness_mm > surrounding_mm + LIMITS.plaque.flank_mm)):
            plaque[run] = raised[run].sum() * column_mm >= LIMITS.plaque.narrowest_mm
    return plaque
