"""Smooth random curves, and the shapes that disease gives an artery. Lengths are in mm."""

from dataclasses import dataclass

import numpy as np

# The bulb begins where the lumen is this much wider than in the common carotid.
_BULB_WIDENING_MM = 0.5
_LOWEST_PLAQUE_MM, _HIGHEST_PLAQUE_MM = 0.6, 4.5
_OPEN_LUMEN_MM = 1.5


def ripple(rng: np.random.Generator, x_mm: np.ndarray, length_mm: float) -> np.ndarray:
    """A smooth random function of unit variance that turns about every `length_mm`."""
    frequencies = rng.uniform(0.3, 1.5, (6, 1)) * np.pi / length_mm
    return np.sin(frequencies * x_mm + rng.uniform(0, 2 * np.pi, (6, 1))).sum(axis=0) / np.sqrt(3)


def ramp(value: np.ndarray) -> np.ndarray:
    """A smooth step from 0 at 0 to 1 at 1."""
    value = np.clip(value, 0, 1)
    return value * value * (3 - 2 * value)


def plaque_rise(rng: np.random.Generator, x_mm: np.ndarray, centre_mm: float, lumen_mm: float) -> np.ndarray:
    """How far a plaque pushes into a lumen of that width, in each column. It is lopsided, and may be lumpy."""
    height_mm = _LOWEST_PLAQUE_MM + (_HIGHEST_PLAQUE_MM - _LOWEST_PLAQUE_MM) * rng.random() ** 2.5
    height_mm = min(height_mm, lumen_mm - _OPEN_LUMEN_MM)
    reach_mm = (1 + height_mm) * rng.uniform(1.1, 3.2)
    lopsided = rng.uniform(-0.35, 0.35) * np.sign(x_mm - centre_mm)
    from_centre = np.abs(x_mm - centre_mm) / (reach_mm * (1 + lopsided))
    dome = np.cos(np.pi / 2 * from_centre.clip(0, 1) ** rng.uniform(1, 1.7)) ** 2
    lumps = 1 + rng.uniform(0, 0.15) * ripple(rng, x_mm, 2)
    return height_mm * dome * lumps / (dome * lumps).max()


@dataclass(frozen=True)
class Widening:
    """How far each wall of a bulb has moved outward, and the distance past the bulb's start: negative before it."""

    far_mm: np.ndarray
    near_mm: np.ndarray
    past_mm: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, x_mm: np.ndarray, begins_mm: float, *, on_left: bool) -> "Widening":
        """Either wall may take most of it. Further on, it often narrows into the internal carotid."""
        total_mm, far_share = rng.uniform(1.3, 5), rng.uniform(0.1, 1)
        along_mm = (begins_mm - x_mm) if on_left else (x_mm - begins_mm)
        length_mm = rng.uniform(4, 8) + total_mm * rng.uniform(0.3, 1.2)
        opening = ramp(along_mm / length_mm)
        narrowing = ramp((along_mm - length_mm - rng.uniform(0, 5)) / rng.uniform(4, 9))
        far_keeps, near_keeps = 1 - narrowing * np.maximum(rng.uniform(-1, 1.3, (2, 1)), 0)
        shares = np.linspace(0, 1, 50)
        start_mm = length_mm * np.interp(_BULB_WIDENING_MM, total_mm * ramp(shares), shares)
        return cls(
            far_mm=total_mm * far_share * opening * far_keeps,
            near_mm=total_mm * (1 - far_share) * opening * near_keeps,
            past_mm=along_mm - start_mm,
        )

    @property
    def on_left(self) -> bool:
        return bool(self.past_mm[0] > self.past_mm[-1])


def off_the_plane(rng: np.random.Generator, x_mm: np.ndarray, *, on_left: bool) -> np.ndarray:
    """How far the scan's plane lies from the artery's axis, in radii. It drifts off towards one end."""
    from_end_mm = x_mm - x_mm[0] if on_left else x_mm[-1] - x_mm
    reach_mm = rng.uniform(0.25, 0.6) * (x_mm[-1] - x_mm[0])
    return (rng.uniform(0.6, 1.5) * (1 - from_end_mm / reach_mm)).clip(0, 1)
