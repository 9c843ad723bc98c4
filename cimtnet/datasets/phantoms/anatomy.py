"""The shape of a simulated neck, in mm."""

from dataclasses import dataclass

import numpy as np

COLUMN_MM = 0.125


@dataclass(frozen=True)
class Anatomy:
    """Depths at each of `x_mm`. `near` is the lumen's upper edge; a `vein` is its top and its bottom.

    `common` falls from 1 in the common carotid to 0 in the bulb. `plaque` is the focal thickening.
    """

    x_mm: np.ndarray
    depth_mm: float
    li: np.ndarray
    ma: np.ndarray
    near: np.ndarray
    plaque: np.ndarray
    common: np.ndarray
    vein: tuple[np.ndarray, np.ndarray] | None


def ripple(rng: np.random.Generator, x_mm: np.ndarray, length_mm: float) -> np.ndarray:
    """A smooth random function of unit variance that turns about every `length_mm`."""
    frequencies = rng.uniform(0.3, 1.5, (6, 1)) * np.pi / length_mm
    return np.sin(frequencies * x_mm + rng.uniform(0, 2 * np.pi, (6, 1))).sum(axis=0) / np.sqrt(3)


def ramp(value: np.ndarray) -> np.ndarray:
    """A smooth step from 0 at 0 to 1 at 1."""
    value = np.clip(value, 0, 1)
    return value * value * (3 - 2 * value)


def draw_anatomy(
    rng: np.random.Generator,
    width_mm: float,
    depth_mm: float,
    morphology: str,
    thickness_mm: float,
    plaque: bool,
    vein: bool,
) -> Anatomy:
    x = np.arange(0, width_mm, COLUMN_MM)
    diameter = rng.uniform(4.5, min(8.5, depth_mm / 3))
    shallowest = min(diameter + thickness_mm + (9 if vein else 4), 0.7 * depth_mm)
    course = rng.uniform(shallowest, max(0.8 * depth_mm, shallowest + 1)) + _course(rng, x, morphology)

    into_bulb = np.zeros_like(x)
    if rng.random() < 0.3:
        into_bulb = ramp((rng.uniform(0.1, 0.3) * width_mm - x) / rng.uniform(6, 10))[:: rng.choice([-1, 1])]
    widening = into_bulb * rng.uniform(2, 4)
    ma = course + widening

    bump = np.zeros_like(x)
    if plaque:
        centre, spread = rng.uniform(0.15, 0.85) * width_mm, rng.uniform(1.5, 4)
        bump = rng.uniform(0.6, 2.2) * np.exp(-0.5 * ((x - centre) / spread) ** 2)
    thickness = thickness_mm * (1 + rng.uniform(0.02, 0.09) * ripple(rng, x, 7) + 0.3 * into_bulb)
    li = ma - (thickness + bump) * np.hypot(1, np.gradient(course, COLUMN_MM))
    near = course - thickness_mm - diameter + 0.35 * ripple(rng, x, 25) - widening * rng.uniform(0, 1)

    vein_edges = None
    if vein:
        height = np.maximum(rng.uniform(2, 8) + rng.uniform(0, 1.6) * ripple(rng, x, 30), 0)
        gap = rng.uniform(0.8, 2.2) + 0.15 * ripple(rng, x, 20)
        bottom = near - thickness_mm - gap if rng.random() < 0.85 else ma + 1.5 + gap + height
        vein_edges = (np.maximum(bottom - height, 2), bottom)
    return Anatomy(x, depth_mm, li, ma, near, bump, 1 - ramp((widening - 0.4) / 0.8), vein_edges)


def _course(rng: np.random.Generator, x: np.ndarray, morphology: str) -> np.ndarray:
    """The wall's depth about its middle. An artery inclined up rises to the right; curved up is a bowl."""
    centred = x - x.mean()
    degrees, bend_mm = rng.uniform(-2.5, 2.5), rng.uniform(-0.3, 0.3)
    sign = -1 if morphology.endswith("up") else 1
    if morphology.startswith("inclined"):
        degrees = sign * (4 + 26 * rng.random() ** 2.5)
    elif morphology.startswith("curved"):
        degrees, bend_mm = 2 * degrees, sign * rng.uniform(0.04, 0.11) * x[-1]
    bend = bend_mm * ((centred / centred[-1]) ** 2 - 1 / 3)
    waves = rng.uniform(0, 0.2) * ripple(rng, x, 14) + rng.uniform(0, 0.04) * ripple(rng, x, 3.5)
    return np.tan(np.radians(degrees)) * centred + bend + waves
