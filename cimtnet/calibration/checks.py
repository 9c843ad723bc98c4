"""Whether one scale that is given for many scans fits them: by their rulers, and by the arteries' size."""

from collections.abc import Sequence
from itertools import combinations
from statistics import median
from typing import NamedTuple

import numpy as np

from cimtnet.calibration.ruler import Ruler, find_ruler
from cimtnet.core.errors import InputError
from cimtnet.core.limits import LIMITS

_MOST_SCREENS = 0.75
_REMEDY = (
    "so one mm_per_px does not fit all; give ruler_mm=... instead, or each scan's own scale in a manifest, "
    "with override_scale=yes where its ruler misleads"
)


class SampledScreen(NamedTuple):
    name: str
    pixels: np.ndarray
    ruler: Ruler | None


def usual_rulers(sample: Sequence[SampledScreen]) -> tuple[Ruler, ...]:
    """Refuses screens that are given one scale and show different rulers.

    Returns the rulers that recur, one a scanner, if together they are on most of the screens. Every other file can be
    held to those at a glance, whereas searching it would take longer than measuring it.
    """
    found = [(screen.name, screen.ruler) for screen in sample if screen.ruler]
    for (first_name, first), (name, ruler) in combinations(found, 2):
        if not ruler.is_like(first.period_px, LIMITS.scale.ruler_tolerance):
            raise InputError(
                f"the ruler's ticks are {first.period_px:.0f} px apart in {first_name} and "
                f"{ruler.period_px:.0f} px in {name}, {_REMEDY}"
            )
    screens = {ruler: {k for k, screen in enumerate(sample) if ruler.shows_in(screen.pixels)} for _, ruler in found}
    recurring = {frozenset(shown_in): ruler for ruler, shown_in in screens.items() if len(shown_in) > 1}
    covered = frozenset().union(*recurring)
    return tuple(recurring.values()) if len(covered) >= _MOST_SCREENS * len(sample) else ()


def require_usual_ruler(pixels: np.ndarray, usual: Sequence[Ruler]) -> None:
    if any(ruler.shows_in(pixels) for ruler in usual):
        return
    usual_px = usual[0].period_px
    if (own := find_ruler(pixels)) and not own.is_like(usual_px, LIMITS.scale.ruler_tolerance):
        raise InputError(f"its ruler's ticks are {own.period_px:.0f} px apart and others' {usual_px:.0f}, {_REMEDY}")


def implausible_size(lumens_mm: Sequence[float], walls_mm: Sequence[float]) -> str:
    """In what way a group of scans is not the size of carotids, or nothing. Each list has the known values."""
    limits = LIMITS.scale
    if len(walls_mm) < limits.fewest_for_a_median:
        return ""
    if 2 * len(lumens_mm) >= len(walls_mm):
        what, middle_mm, (low_mm, high_mm) = "lumen", median(lumens_mm), limits.median_lumen_mm
    else:
        what, middle_mm, (low_mm, high_mm) = "wall", median(walls_mm), limits.median_cimt_mm
    if low_mm <= middle_mm <= high_mm:
        return ""
    return f"their median {what} is {middle_mm:.3g} mm, and that of carotids {low_mm:g} to {high_mm:g}"
