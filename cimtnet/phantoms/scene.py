"""A neck under a scanner, and how much of its artery shows."""

from dataclasses import dataclass

import numpy as np

from cimtnet.phantoms.anatomy import Anatomy
from cimtnet.phantoms.disease import add_divider, add_plaque, blur_off_the_plane, slope_loss_db
from cimtnet.phantoms.echo import Scanner, fading_ends
from cimtnet.phantoms.shapes import ramp
from cimtnet.phantoms.tissue import Levels, Tissue, add_artery, add_cross_sections, draw_neck

ARTERY, CROSS_SECTION, NO_ARTERY = "artery", "cross-section", "no artery"
# An echo this far above its background begins to show, and this much further it is plain.
_FAINTEST_DB, _PLAIN_DB = 2, 6
_BULB_SHOWN_MM = 3.5
_INTIMA_LOST_OFF_PLANE_DB = 45
_PLAQUE_TOP_MM = 0.4


@dataclass(frozen=True)
class Scene:
    """Each visibility runs from 0 to 1, a column. A wall's is that of its lines; the lumen shows through a shadow."""

    anatomy: Anatomy
    tissue: Tissue
    scanner: Scanner
    far_visibility: np.ndarray
    near_visibility: np.ndarray
    lumen_visibility: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, anatomy: Anatomy, view: str, *, even: bool) -> "Scene":
        levels = Levels.draw(rng, even=even)
        tissue = draw_neck(rng, anatomy, levels, even=even)
        intima_fade = fading_ends(rng, anatomy.x_mm, chance=0.1 if even else 0.3)
        intima_fade += slope_loss_db(rng, anatomy) + _INTIMA_LOST_OFF_PLANE_DB * anatomy.off_plane**2
        near_level = np.zeros_like(intima_fade)
        if view == ARTERY:
            near_level = _add_the_artery(rng, tissue, anatomy, levels, intima_fade, even=even)
        elif view == CROSS_SECTION:
            add_cross_sections(rng, tissue, levels)
        scanner = Scanner.draw(rng, anatomy, levels, tissue.z_mm, even=even)

        in_plane = ramp((0.8 - anatomy.off_plane) / 0.35)
        in_picture = (anatomy.li > 3) & (anatomy.ma < anatomy.depth_mm - 1.2)
        lit = _visibility(scanner.margin_db(-_PLAIN_DB - tissue.shadow_at(anatomy.li), anatomy.ma)) * in_picture
        intima = levels.intima - intima_fade - tissue.shadow_at(anatomy.li)
        far = _visibility(np.minimum(scanner.margin_db(intima, anatomy.li), intima - levels.lumen)) * in_picture
        on_plaque = ramp(anatomy.rise_mm(of_far_wall=True) / _PLAQUE_TOP_MM)
        far = np.maximum(far, on_plaque * lit) * in_plane
        near = _visibility(scanner.margin_db(near_level - _PLAIN_DB, anatomy.near_ma)) * (anatomy.near_ma > 0.3)
        return cls(anatomy, tissue, scanner, far, near * in_plane, _bridged(np.maximum(lit, near)) * in_plane)

    @property
    def shows_its_bulb(self) -> bool:
        if self.anatomy.past_bulb_mm is None:
            return True
        around_its_start = np.abs(self.anatomy.past_bulb_mm) < _BULB_SHOWN_MM
        shown = (self.lumen_visibility > 0.5) & (self.anatomy.near_li > 1) & (self.anatomy.ma < self.anatomy.depth_mm)
        return bool(shown[around_its_start].all())

    @property
    def shows_its_plaques(self) -> bool:
        return all(
            (self.far_visibility if plaque.on_far_wall else self.near_visibility)[plaque.rise_mm.argmax()] > 0.5
            for plaque in self.anatomy.plaques
        )

    def picture(self, speckle: np.random.Generator) -> np.ndarray:
        return self.scanner.display(self.scanner.envelope(speckle, self.tissue))


def _add_the_artery(
    rng: np.random.Generator, tissue: Tissue, anatomy: Anatomy, levels: Levels, intima_fade: np.ndarray, *, even: bool
) -> np.ndarray:
    """Returns the near adventitia's level in each column."""
    neck_db = tissue.db.copy()
    near_level = add_artery(rng, tissue, anatomy, levels, intima_fade, even=even)
    if anatomy.divider:
        add_divider(rng, tissue, anatomy, levels)
    for plaque in anatomy.plaques:
        add_plaque(rng, tissue, anatomy, levels, plaque)
    if anatomy.off_plane.any():
        blur_off_the_plane(rng, tissue, anatomy, neck_db)
    return near_level


def _visibility(margin_db: np.ndarray) -> np.ndarray:
    return ramp((margin_db - _FAINTEST_DB) / _PLAIN_DB)


def _bridged(visibility: np.ndarray) -> np.ndarray:
    """With every gap filled that has a visible stretch on both sides."""
    return np.minimum(np.maximum.accumulate(visibility), np.maximum.accumulate(visibility[::-1])[::-1])
