"""The shape of a simulated neck, in mm."""

from dataclasses import dataclass, replace

import numpy as np

from cimtnet.phantoms.shapes import Widening, off_the_plane, plaque_rise, ramp, ripple

COLUMN_MM = 0.125
DARK, MIXED, CALCIFIED = "dark", "mixed", "calcified"
_PLAQUE_COUNTS, _PLAQUE_COUNT_CHANCES = (1, 2, 3), (0.65, 0.28, 0.07)
_ON_THE_FAR_WALL, _AT_THE_BULB, _DIVIDES = 0.65, 0.65, 0.45
_PLAQUE_MARGIN_MM = 2.5


@dataclass(frozen=True)
class Features:
    """What a neck has."""

    morphology: str
    thickness_mm: float
    plaque: bool = False
    vein: bool = False
    bulb: bool = False
    leaves_the_plane: bool = False


@dataclass(frozen=True)
class Deposit:
    """A plaque: how far it rises above its wall in each column, and whether it is dark, mixed or calcified."""

    on_far_wall: bool
    rise_mm: np.ndarray
    kind: str


@dataclass(frozen=True)
class Anatomy:
    """The interfaces' depths at each of `x_mm`. A `vein` and the bifurcation's `divider` are a top and a bottom.

    `past_bulb_mm` is how far a column lies inside the bulb, and negative before it. `off_plane` is the distance of the
    scan's plane from the artery's axis, in radii.
    """

    x_mm: np.ndarray
    depth_mm: float
    li: np.ndarray
    ma: np.ndarray
    near_li: np.ndarray
    near_ma: np.ndarray
    off_plane: np.ndarray
    plaques: tuple[Deposit, ...] = ()
    past_bulb_mm: np.ndarray | None = None
    vein: tuple[np.ndarray, np.ndarray] | None = None
    divider: tuple[np.ndarray, np.ndarray] | None = None

    def rise_mm(self, *, of_far_wall: bool) -> np.ndarray:
        rises = [plaque.rise_mm for plaque in self.plaques if plaque.on_far_wall == of_far_wall]
        return np.max([np.zeros_like(self.x_mm), *rises], axis=0)


def draw_anatomy(rng: np.random.Generator, width_mm: float, depth_mm: float, features: Features) -> Anatomy:
    anatomy = _plain_artery(rng, np.arange(0, width_mm, COLUMN_MM), depth_mm, features)
    if features.bulb:
        anatomy = _with_a_bulb(rng, anatomy)
    if features.leaves_the_plane:
        anatomy = _leaving_the_plane(rng, anatomy)
    if features.vein:
        anatomy = _with_a_vein(rng, anatomy)
    if features.plaque:
        for _ in range(rng.choice(_PLAQUE_COUNTS, p=_PLAQUE_COUNT_CHANCES)):
            anatomy = _with_a_plaque(rng, anatomy)
    return anatomy


def _plain_artery(rng: np.random.Generator, x: np.ndarray, depth_mm: float, features: Features) -> Anatomy:
    thickness_mm = features.thickness_mm
    diameter = rng.uniform(3.6, min(8.8, depth_mm / 3))
    shallowest = min(diameter + 2 * thickness_mm + (9 if features.vein else 3), 0.7 * depth_mm)
    ma = rng.uniform(shallowest, max(0.8 * depth_mm, shallowest + 1)) + _course(rng, x, features.morphology)
    across = np.hypot(1, np.gradient(ma, COLUMN_MM))  # from a thickness to a difference in depth
    li = ma - thickness_mm * (1 + rng.uniform(0.01, 0.08) * ripple(rng, x, 7)) * across
    taper = rng.uniform(0, 0.25) * ripple(rng, x, 25) + rng.normal(0, 0.012) * (x - x.mean())
    near_li = ma - (thickness_mm + diameter) * across + taper
    near_ma = near_li - min(thickness_mm, 1.5) * rng.uniform(0.7, 1.1) * across
    return Anatomy(x, depth_mm, li, ma, near_li, near_ma, off_plane=np.zeros_like(x))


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


def _moved(anatomy: Anatomy, far_mm: np.ndarray, near_mm: np.ndarray) -> Anatomy:
    """With each wall that much deeper."""
    far = {"li": anatomy.li + far_mm, "ma": anatomy.ma + far_mm}
    return replace(anatomy, **far, near_li=anatomy.near_li + near_mm, near_ma=anatomy.near_ma + near_mm)


def _with_a_bulb(rng: np.random.Generator, anatomy: Anatomy) -> Anatomy:
    """At either end. Its wall is a little thicker, and past it the artery may divide."""
    x, on_left = anatomy.x_mm, bool(rng.integers(2))
    inside_mm = rng.triangular(0.2, 0.3, 0.7) * x[-1]
    bulb = Widening.draw(rng, x, inside_mm if on_left else x[-1] - inside_mm, on_left=on_left)
    thicker_mm = rng.uniform(0, 0.3) * (anatomy.ma - anatomy.li).clip(0, 1) * ramp(bulb.past_mm / 5)
    anatomy = _moved(replace(anatomy, li=anatomy.li - thicker_mm), bulb.far_mm, -bulb.near_mm)
    divider = None
    if rng.random() < _DIVIDES:
        parting_mm = (rng.uniform(0.15, 0.5) * (bulb.past_mm - rng.uniform(6, 14))).clip(0, 5)
        far_share, depth_share = rng.random(), rng.uniform(0.35, 0.65)
        anatomy = _moved(anatomy, far_share * parting_mm, (far_share - 1) * parting_mm)
        middle = anatomy.near_li + depth_share * (anatomy.li - anatomy.near_li)
        half_mm = 0.4 * np.sqrt(parting_mm) + 0.25 * parting_mm
        divider = middle - half_mm, middle + half_mm
    return replace(anatomy, past_bulb_mm=bulb.past_mm, divider=divider)


def _leaving_the_plane(rng: np.random.Generator, anatomy: Anatomy) -> Anatomy:
    """Away from its axis, a cut through a tube is narrower."""
    past_mm = anatomy.past_bulb_mm
    on_left = bool(rng.integers(2) if past_mm is None else past_mm[0] < past_mm[-1])
    off_plane = off_the_plane(rng, anatomy.x_mm, on_left=on_left)
    narrower_mm = rng.uniform(0.1, 1) * (anatomy.li - anatomy.near_li) * (1 - np.sqrt(1 - 0.97 * off_plane**2))
    far_share = rng.uniform(0.1, 0.7)
    return replace(_moved(anatomy, -far_share * narrower_mm, (1 - far_share) * narrower_mm), off_plane=off_plane)


def _with_a_vein(rng: np.random.Generator, anatomy: Anatomy) -> Anatomy:
    """Mostly on top of the artery, with little between them. It may taper away."""
    x = anatomy.x_mm
    taper = rng.normal(0, 0.08) * (x - x.mean())
    height = np.maximum(rng.uniform(2, 9) + rng.uniform(0, 1.6) * ripple(rng, x, 30) + taper, 0)
    gap = rng.uniform(0.25, 1.45) ** 2 + 0.2 + 0.1 * ripple(rng, x, 20)
    bottom = anatomy.near_ma - gap if rng.random() < 0.85 else anatomy.ma + 1.5 + gap + height
    return replace(anatomy, vein=(np.maximum(bottom - height, 2), bottom))


def _with_a_plaque(rng: np.random.Generator, anatomy: Anatomy) -> Anatomy:
    """Where the artery lies in the plane, and mostly at the bulb if there is one."""
    x = anatomy.x_mm
    places = (anatomy.off_plane == 0) & (x > _PLAQUE_MARGIN_MM) & (x < x[-1] - _PLAQUE_MARGIN_MM)
    if anatomy.past_bulb_mm is not None and rng.random() < _AT_THE_BULB:
        at_the_bulb = places & (anatomy.past_bulb_mm > -2)
        places = at_the_bulb if at_the_bulb.any() else places
    column = rng.choice(np.flatnonzero(places))
    lumen_mm = anatomy.li - anatomy.near_li
    on_far_wall = rng.random() < _ON_THE_FAR_WALL
    rise_mm = np.minimum(plaque_rise(rng, x, x[column], max(lumen_mm[column], 2.2)), 0.8 * lumen_mm)
    more_mm = np.maximum(rise_mm - anatomy.rise_mm(of_far_wall=on_far_wall), 0)
    plaques = (*anatomy.plaques, Deposit(on_far_wall, rise_mm, str(rng.choice([DARK, MIXED, CALCIFIED]))))
    if on_far_wall:
        return replace(anatomy, li=anatomy.li - more_mm, plaques=plaques)
    return replace(anatomy, near_li=anatomy.near_li + more_mm, plaques=plaques)
