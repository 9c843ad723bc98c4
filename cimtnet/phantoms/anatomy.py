"""The shape of a simulated neck, in mm."""

from dataclasses import dataclass

import numpy as np

COLUMN_MM = 0.125
# The bulb begins where the lumen is this much wider than in the common carotid.
_BULB_WIDENING_MM = 0.5


@dataclass(frozen=True)
class Anatomy:
    """The interfaces' depths at each of `x_mm`. A `vein` is its top and its bottom.

    `plaque` is the focal thickening, and `past_bulb_mm` how far a column lies inside the bulb; it is negative before.
    """

    x_mm: np.ndarray
    depth_mm: float
    li: np.ndarray
    ma: np.ndarray
    near_li: np.ndarray
    near_ma: np.ndarray
    plaque: np.ndarray
    past_bulb_mm: np.ndarray | None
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
    bulb: bool,
) -> Anatomy:
    x = np.arange(0, width_mm, COLUMN_MM)
    diameter = rng.uniform(3.6, min(8.8, depth_mm / 3))
    shallowest = min(diameter + 2 * thickness_mm + (9 if vein else 3), 0.7 * depth_mm)
    course = rng.uniform(shallowest, max(0.8 * depth_mm, shallowest + 1)) + _course(rng, x, morphology)
    across = np.hypot(1, np.gradient(course, COLUMN_MM))  # from a thickness to a difference in depth

    into_bulb, far_widening_mm, near_widening_mm, past_bulb_mm = np.zeros_like(x), 0.0, 0.0, None
    if bulb:
        far_widening_mm, near_widening_mm = rng.uniform(0.8, 3.5), rng.uniform(0.3, 2.5)
        into_bulb, past_bulb_mm = _bulb(rng, x, far_widening_mm + near_widening_mm)
    ma = course + far_widening_mm * into_bulb

    bump = np.zeros_like(x)
    if plaque:
        centre, spread = rng.uniform(0.15, 0.85) * width_mm, rng.uniform(1.5, 4)
        bump = rng.uniform(0.6, 2.2) * np.exp(-0.5 * ((x - centre) / spread) ** 2)
    thickness = thickness_mm * (1 + rng.uniform(0.01, 0.08) * ripple(rng, x, 7) + 0.3 * into_bulb)
    li = ma - (thickness + bump) * across

    taper = rng.uniform(0, 0.25) * ripple(rng, x, 25) + rng.normal(0, 0.012) * (x - x.mean())
    near_li = course - (thickness_mm + diameter) * across + taper - near_widening_mm * into_bulb
    near_ma = near_li - min(thickness_mm, 1.5) * rng.uniform(0.7, 1.1) * across

    vein_edges = None
    if vein:
        height = np.maximum(rng.uniform(2, 8) + rng.uniform(0, 1.6) * ripple(rng, x, 30), 0)
        gap = rng.uniform(0.6, 2.2) + 0.15 * ripple(rng, x, 20)
        bottom = near_ma - gap if rng.random() < 0.85 else ma + 1.5 + gap + height
        vein_edges = (np.maximum(bottom - height, 2), bottom)
    return Anatomy(x, depth_mm, li, ma, near_li, near_ma, bump, past_bulb_mm, vein_edges)


def _bulb(rng: np.random.Generator, x: np.ndarray, widening_mm: float) -> tuple[np.ndarray, np.ndarray]:
    """At either end: how far the widening has come, from 0 to 1, and the distance past its start."""
    into_bulb = ramp((rng.uniform(0.2, 0.42) * x[-1] - x) / rng.uniform(5, 10))
    start_mm = x[np.argmin(into_bulb * widening_mm > _BULB_WIDENING_MM)]
    side = rng.choice([-1, 1])
    return into_bulb[::side], (start_mm - x)[::side]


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
