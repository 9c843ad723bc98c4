"""The echoes of plaque, and of what is easily taken for it: the flow divider, and an artery that leaves the plane."""

import numpy as np

from cimtnet.phantoms.anatomy import CALCIFIED, COLUMN_MM, DARK, MIXED, Anatomy, Deposit
from cimtnet.phantoms.shapes import ramp, ripple
from cimtnet.phantoms.tissue import SILENT_DB, Levels, Tissue

_BODY_FROM_MM = 0.5  # of rise; a lower flank looks like the wall around it


def add_plaque(rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy, levels: Levels, plaque: Deposit) -> None:
    """Its body under a fibrous cap. A calcified one shadows all that lies below it."""
    top, bottom = (anatomy.li, anatomy.ma) if plaque.on_far_wall else (anatomy.near_ma, anatomy.near_li)
    body_db = {
        DARK: rng.uniform(levels.lumen, max(levels.intima - 8, levels.lumen + 4)),
        MIXED: rng.uniform(levels.intima - 8, max(levels.intima, -6)),
        CALCIFIED: rng.uniform(min(levels.intima, -8), 3),
    }[plaque.kind]
    patches = rng.uniform(0, 3 if plaque.kind == DARK else 6) * tissue.texture(rng, 0.7, rng.uniform(1, 3))
    share = ramp(plaque.rise_mm / _BODY_FROM_MM)
    level = share * (body_db + patches).clip(None, 6) + (1 - share) * levels.media
    tissue.fill(np.where(share > 0, top, bottom), bottom, level)

    x, surface = anatomy.x_mm, top if plaque.on_far_wall else bottom
    cap_db = max(levels.intima, body_db - 4) + rng.uniform(-7, 5) + rng.uniform(1, 4) * ripple(rng, x, 2)
    cap_mm = rng.uniform(0.05, 0.5) * share
    inner = surface + cap_mm if plaque.on_far_wall else surface - cap_mm
    tissue.fill(np.minimum(surface, inner), np.maximum(surface, inner), cap_db)
    if plaque.kind == CALCIFIED and rng.random() < 0.85:
        core = ramp((plaque.rise_mm / plaque.rise_mm.max() - rng.uniform(0.3, 0.8)) / 0.2)
        begins = top + rng.uniform(0.3, 1.3) * (bottom - top)
        loss_db = rng.uniform(10, 45) * core * ramp((tissue.z_mm - begins) / rng.uniform(0.4, 1.5))
        tissue.shadow_db = tissue.shadow_db + loss_db.astype(np.float32)


def add_divider(rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy, levels: Levels) -> None:
    """The wedge of tissue between the internal and the external carotid."""
    assert anatomy.divider
    top, bottom = anatomy.divider
    tissue.fill(top, bottom, rng.uniform(levels.intima - 6, 0) + 3 * tissue.texture(rng, 0.5, 3))
    for edge in anatomy.divider:
        level = rng.uniform(-16, -2) + 3 * ripple(rng, anatomy.x_mm, 4)
        tissue.reflectors.append((edge, np.where(bottom > top, level, SILENT_DB)))


def blur_off_the_plane(rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy, neck_db: np.ndarray) -> None:
    """The beam has a thickness, so the neck beside the artery shows in its lumen, from the walls inward."""
    off_plane, z = anatomy.off_plane, tissue.z_mm
    from_wall = np.minimum(z - anatomy.near_li, anatomy.li - z) / (anatomy.li - anatomy.near_li)
    uneven = rng.uniform(0, 0.12) * tissue.texture(rng, 1.5, 4)
    filled = ramp(1.25 * off_plane - rng.uniform(0, 0.8) * from_wall.clip(0) + uneven * (off_plane > 0.1))
    around = (z > anatomy.near_ma - 1.5) & (z < anatomy.ma + 1.5)
    tissue.db += (around * filled * (neck_db - rng.uniform(0, 8) - tissue.db)).astype(np.float32)


def slope_loss_db(rng: np.random.Generator, anatomy: Anatomy) -> np.ndarray:
    """The intima is a mirror, so it fades where a bulb or a plaque turns it away from the probe."""
    if anatomy.past_bulb_mm is None and not anatomy.plaques:
        return np.zeros_like(anatomy.li)
    slope = np.gradient(anatomy.li, COLUMN_MM)
    return rng.uniform(0, 22) * ramp(np.abs(slope - np.median(slope)) / 0.7)
