"""What there is to echo in a simulated neck: diffuse scatterers, and specular reflectors at the interfaces.

Levels are in dB below the far adventitia. Every reflector lies exactly on its interface.
"""

from dataclasses import dataclass, field

import cv2
import numpy as np

from cimtnet.phantoms.anatomy import COLUMN_MM, Anatomy
from cimtnet.phantoms.shapes import ramp, ripple

ROW_MM = 0.05
SILENT_DB = -200
_MIRROR_LOST_OFF_PLANE_DB = 22
_REVERBERATES = 0.45


@dataclass(frozen=True)
class Levels:
    lumen: float
    intima: float
    media: float
    tissue: float

    @classmethod
    def draw(cls, rng: np.random.Generator, *, even: bool) -> "Levels":
        intima = rng.uniform(-18, -2) if even else rng.uniform(-27, -4)
        lumen = intima - (rng.uniform(30, 70) if even else rng.uniform(11, 36))
        media = max(intima - rng.uniform(4, 28), lumen + 1)
        return cls(lumen, intima, media, rng.uniform(-25, -7))


@dataclass
class Tissue:
    """`db` is the diffuse level on a `ROW_MM` by `COLUMN_MM` grid. A reflector is a depth and a level a column.

    `shadow_db` is what calcifications take from the echoes below them.
    """

    x_mm: np.ndarray
    z_mm: np.ndarray
    db: np.ndarray
    reflectors: list[tuple[np.ndarray, np.ndarray]] = field(default_factory=list)
    shadow_db: np.ndarray | float = 0.0

    def shadow_at(self, depth_mm: np.ndarray) -> np.ndarray:
        rows = (depth_mm / ROW_MM).astype(int).clip(0, len(self.db) - 1)
        return np.broadcast_to(self.shadow_db, self.db.shape)[rows, np.arange(len(rows))]

    def texture(self, rng: np.random.Generator, depth_mm: float, width_mm: float) -> np.ndarray:
        """Random patches of about that size, with unit variance."""
        rows, columns = self.db.shape
        coarse = (int(rows * ROW_MM / depth_mm) + 2, int(columns * COLUMN_MM / width_mm) + 2)
        return cv2.resize(rng.standard_normal(coarse, dtype=np.float32), (columns, rows), interpolation=cv2.INTER_CUBIC)

    def carve(self, top: np.ndarray, bottom: np.ndarray, level: float) -> None:
        """Fill a band with `level`, and silence the reflectors inside it."""
        inside = (self.z_mm > top.astype(np.float32)) & (self.z_mm < bottom.astype(np.float32))
        np.copyto(self.db, np.float32(level), where=inside)
        self.reflectors = [(z, np.where((z > top) & (z < bottom), SILENT_DB, db)) for z, db in self.reflectors]

    def fill(self, top: np.ndarray, bottom: np.ndarray, level: np.ndarray) -> None:
        """Paint a band, mixing powers in the rows that its edges cut, so that edges are sub-pixel."""
        rows = slice(max(int(top.min() / ROW_MM) - 1, 0), max(int(bottom.max() / ROW_MM) + 2, 0))
        z = self.z_mm[rows]
        share = np.clip(np.minimum(z - top, bottom - z) / ROW_MM + 0.5, 0, 1) * (bottom > top)
        level = level[rows] if level.ndim == 2 else level
        self.db[rows] = 10 * np.log10(share * 10 ** (level / 10) + (1 - share) * 10 ** (self.db[rows] / 10))


def draw_neck(rng: np.random.Generator, anatomy: Anatomy, levels: Levels, *, even: bool) -> Tissue:
    """Everything but the artery. An `even` neck is uniform speckle, as in a test object."""
    x, z = anatomy.x_mm, np.arange(0, anatomy.depth_mm, ROW_MM, dtype=np.float32)[:, None]
    tissue = Tissue(x, z, np.full((len(z), len(x)), levels.tissue, np.float32))
    if not even:
        _add_muscle(rng, tissue, anatomy)
        _add_fasciae(rng, tissue, anatomy, levels)
    if anatomy.vein:
        tissue.carve(*anatomy.vein, levels.lumen + rng.uniform(-4, 5))
        tissue.reflectors += [(edge, rng.uniform(-14, 0) + 2 * ripple(rng, x, 5)) for edge in anatomy.vein]
    return tissue


def _add_muscle(rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy) -> None:
    """Streaks, bands and bright fibres that partly follow the artery. The muscle above it is mostly darker."""
    x, z = tissue.x_mm, tissue.z_mm
    streaks = rng.uniform(1, 8) * tissue.texture(rng, rng.uniform(0.3, 0.8), rng.uniform(2, 9))
    streaks += rng.uniform(1, 9) * tissue.texture(rng, rng.uniform(1.5, 4), rng.uniform(6, 30))
    streaks += rng.uniform(0, 14) * (tissue.texture(rng, 0.35, rng.uniform(3, 8)) - 1).clip(0, 1)
    sag = rng.uniform(0.3, 1) * (anatomy.ma - anatomy.ma.mean()) + 0.4 * ripple(rng, x, 15)
    rows = (z - sag.astype(np.float32)) / np.float32(ROW_MM)
    columns = np.tile(np.arange(len(x), dtype=np.float32), (len(z), 1))
    tissue.db += cv2.remap(streaks, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    muscle_top = rng.uniform(0, 5) + 0.5 * ripple(rng, x, 25)
    tissue.db -= np.float32(rng.uniform(-3, 20)) * ((z > muscle_top) & (z < anatomy.near_ma))
    np.minimum(tissue.db, 3, out=tissue.db)


def _add_fasciae(rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy, levels: Levels) -> None:
    x = tissue.x_mm
    for _ in range(rng.integers(0, 10)):
        depth = rng.uniform(0, anatomy.depth_mm) + rng.normal(0, 0.08) * (x - x.mean()) + 0.5 * ripple(rng, x, 18)
        level = np.minimum(levels.tissue + rng.uniform(2, 16) + 5 * ripple(rng, x, 9), 3)
        tissue.reflectors.append((depth, level))
        if rng.random() < 0.3:  # a sheath has two leaves
            tissue.reflectors.append(
                (depth + rng.uniform(0.3, 1) + 0.15 * ripple(rng, x, 8), level - rng.uniform(-3, 8))
            )
    if rng.random() < 0.5:  # the skin
        for depth_mm in rng.uniform(0.1, 1.8, 3):
            tissue.reflectors.append((np.full_like(x, depth_mm), rng.uniform(-14, 2) + ripple(rng, x, 6)))
    if rng.random() < 0.35:  # the spine's transverse processes, with shadow below
        bone = anatomy.ma + rng.uniform(4, 11) + rng.uniform(0.5, 1.8) * ripple(rng, x, 7)
        tissue.carve(bone + 0.4, np.full_like(x, anatomy.depth_mm + 1), levels.tissue - rng.uniform(8, 30))
        tissue.fill(bone - 0.3, bone + 0.4, rng.uniform(-12, 2) + 5 * ripple(rng, x, 4))


def add_artery(
    rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy, levels: Levels, intima_fade: np.ndarray, *, even: bool
) -> np.ndarray:
    """Returns the near adventitia's level in each column. In an `even` neck the two walls are alike."""
    x, li, ma, near_li, near_ma = anatomy.x_mm, anatomy.li, anatomy.ma, anatomy.near_li, anatomy.near_ma
    unevenness = rng.uniform(0, 0.5) if even else 1
    adventitia_mm = rng.uniform(0.2, 1.5) * (1 + 0.2 * unevenness * ripple(rng, x, 5))
    adventitia = rng.uniform(1, 4) * unevenness * ripple(rng, x, 4)
    near_adventitia = unevenness * (rng.uniform(-15, 2) + 3 * ripple(rng, x, 6))
    tissue.carve(near_ma, ma + adventitia_mm, levels.lumen)
    if not even and rng.random() < 0.5:
        _add_haze(rng, tissue, anatomy, levels)

    dropouts = unevenness * rng.uniform(8, 25) * ramp(ripple(rng, x, 2.5) - rng.uniform(0.6, 2.5))
    intima = levels.intima + 2 * unevenness * ripple(rng, x, 4) - dropouts - intima_fade
    thickened_db = ramp((ma - li - 1.2) / 0.6) * rng.uniform(0, max(-6 - levels.media, 0))
    patches = unevenness * tissue.texture(rng, 0.4, 2.5) * min(4, 2 * float(np.median(ma - li)))
    intima_mm = rng.uniform(0.02, 0.4) * (ma - li - 0.3).clip(0.05, None)
    intima_scatter, adventitia_scatter = (rng.uniform(4, 30), rng.uniform(2, 22)) if even else rng.uniform((3, 0), 15)
    tissue.fill(li, ma + ROW_MM, levels.media - 0.6 * intima_fade + thickened_db + patches.clip(-8, 4))
    tissue.fill(li, li + intima_mm, intima - intima_scatter)
    tissue.fill(ma, ma + adventitia_mm, adventitia - adventitia_scatter)
    near_scatter, near_share = (adventitia_scatter, 1) if even else (rng.uniform(0, 9), rng.uniform(0.2, 1.3))
    tissue.fill(near_ma - near_share * adventitia_mm, near_ma, near_adventitia - near_scatter)
    tissue.fill(near_ma, near_li, near_adventitia + levels.media + unevenness * rng.uniform(-3, 8))

    specular = -rng.uniform(0, max(8 - adventitia_scatter, 0)) - _MIRROR_LOST_OFF_PLANE_DB * anatomy.off_plane**2
    near_intima = near_adventitia + levels.intima + unevenness * (rng.uniform(-7, 8) + 2.5 * ripple(rng, x, 4))
    near_intima -= 2 * _MIRROR_LOST_OFF_PLANE_DB * anatomy.off_plane**2
    tissue.reflectors += [(li, intima), (ma, adventitia + specular)]
    tissue.reflectors += [(near_ma, near_adventitia + specular), (near_li, near_intima)]
    if rng.random() < _REVERBERATES:  # of the near wall, and easily taken for its intima
        repeat = near_li + rng.uniform(0.12, 0.55) * np.median(li - near_li) + rng.normal(0, 0.02) * (x - x.mean())
        strength = levels.intima - rng.uniform(0, 12) + 6 * ripple(rng, x, 10)
        tissue.reflectors.append((repeat, np.where(repeat < li - 1.2, strength, SILENT_DB)))
    return near_adventitia


def _add_haze(rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy, levels: Levels) -> None:
    """Clutter in the lumen: strongest under the near wall, and often towards an end of the picture."""
    x, z, contrast = tissue.x_mm, tissue.z_mm, levels.intima - levels.lumen
    from_near = np.abs(z - anatomy.near_li.astype(np.float32)) / np.float32(rng.uniform(1, 3))
    haze = rng.uniform(0.1, 0.7) * contrast * np.exp(-from_near) + rng.uniform(0, 4) * tissue.texture(rng, 1.2, 5)
    if rng.random() < 0.5:
        at_end = 1 - ramp(x[:: rng.choice([-1, 1])] / (rng.uniform(0.2, 0.5) * x[-1]))
        haze = np.maximum(haze, (contrast - rng.uniform(5, 14)) * at_end)
    np.add(tissue.db, haze, out=tissue.db, where=(z > anatomy.near_li) & (z < anatomy.li))


def add_cross_sections(rng: np.random.Generator, tissue: Tissue, levels: Levels) -> None:
    """An artery cut across or obliquely, which shows LI and MA for a short way only, and vessels beside it."""
    x, depth_mm = tissue.x_mm, float(tissue.z_mm[-1, 0])
    for index in range(rng.integers(1, 4)):
        radius = rng.uniform(2.3, 4.5)
        half_width = radius * (rng.uniform(1.2, 2.2) if index or rng.random() < 0.2 else rng.uniform(0.9, 1.2))
        sideways = (x - rng.uniform(0.15, 0.85) * x[-1]) / half_width
        upright = np.sqrt((1 - sideways**2).clip(0))
        centre = rng.uniform(0.25, 0.75) * depth_mm + rng.normal(0, 0.4) * sideways
        top, bottom, wall_mm = centre - radius * upright, centre + radius * upright, rng.uniform(0.4, 1)
        facing = np.where(upright > 0, rng.uniform(20, 70) * np.log10(upright + 1e-3), SILENT_DB)
        tissue.carve(top, bottom, levels.lumen)
        tissue.fill(bottom, bottom + rng.uniform(0.5, 2.5) * upright, np.maximum(facing - 4, levels.tissue))
        tissue.reflectors += [(top, facing - rng.uniform(0, 10)), (bottom, facing)]
        if not index:
            tissue.reflectors.append((bottom - wall_mm, 1.5 * facing + levels.intima))
