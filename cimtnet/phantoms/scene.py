"""A neck under a scanner, and how much of its artery shows."""

from dataclasses import dataclass

import numpy as np

from cimtnet.phantoms.anatomy import Anatomy, ramp
from cimtnet.phantoms.echo import Scanner, fading_ends
from cimtnet.phantoms.tissue import Levels, Tissue, add_artery, add_cross_sections, draw_neck

ARTERY, CROSS_SECTION, NO_ARTERY = "artery", "cross-section", "no artery"
# An echo this far above its background begins to show, and this much further it is plain.
_FAINTEST_DB, _PLAIN_DB = 2, 6
_BULB_FADE_MM, _BULB_SHOWN_MM = 1.5, 3.5


@dataclass(frozen=True)
class Scene:
    """The visibility of each wall runs from 0 to 1, a column. The far wall counts as visible up to the bulb."""

    anatomy: Anatomy
    tissue: Tissue
    scanner: Scanner
    far_visibility: np.ndarray
    near_visibility: np.ndarray
    shows_its_bulb: bool

    @classmethod
    def draw(cls, rng: np.random.Generator, anatomy: Anatomy, view: str, *, even: bool) -> "Scene":
        levels = Levels.draw(rng, even=even)
        tissue = draw_neck(rng, anatomy, levels, even=even)
        intima_fade = fading_ends(rng, anatomy.x_mm, chance=0.1 if even else 0.3)
        near_level = np.zeros_like(intima_fade)
        if view == ARTERY:
            near_level = add_artery(rng, tissue, anatomy, levels, intima_fade, even=even)
        elif view == CROSS_SECTION:
            add_cross_sections(rng, tissue, levels)
        scanner = Scanner.draw(rng, anatomy, levels, tissue.z_mm, even=even)

        intima = levels.intima - intima_fade
        far = _visibility(np.minimum(scanner.margin_db(intima, anatomy.li), intima - levels.lumen))
        far *= (anatomy.li > 3) & (anatomy.ma < anatomy.depth_mm - 1.2)
        shows_its_bulb = True
        if anatomy.past_bulb_mm is not None:
            around_its_start = (anatomy.past_bulb_mm > -_BULB_SHOWN_MM) & (anatomy.past_bulb_mm < _BULB_SHOWN_MM)
            lit = scanner.margin_db(np.full_like(far, -_PLAIN_DB), anatomy.ma) > _PLAIN_DB
            shows_its_bulb = bool(
                (lit & (anatomy.near_li > 1) & (anatomy.ma < anatomy.depth_mm))[around_its_start].all()
            )
            far *= ramp(0.5 - anatomy.past_bulb_mm / _BULB_FADE_MM)
        near = _visibility(scanner.margin_db(near_level - _PLAIN_DB, anatomy.near_ma)) * (anatomy.near_ma > 0.3)
        return cls(anatomy, tissue, scanner, far, near, shows_its_bulb)

    def picture(self, speckle: np.random.Generator) -> np.ndarray:
        return self.scanner.display(self.scanner.envelope(speckle, self.tissue))


def _visibility(margin_db: np.ndarray) -> np.ndarray:
    return ramp((margin_db - _FAINTEST_DB) / _PLAIN_DB)
