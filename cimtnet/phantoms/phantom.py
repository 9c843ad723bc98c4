"""One simulated scan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.stretches import longest_run, runs
from cimtnet.core.tracing import FAR, NEAR, Bulb, PlaqueOutline, Tracing
from cimtnet.core.wall import Wall
from cimtnet.datasets.case_tables import MORPHOLOGIES
from cimtnet.phantoms.anatomy import COLUMN_MM, Anatomy, Features, draw_anatomy
from cimtnet.phantoms.not_ultrasound import not_ultrasound
from cimtnet.phantoms.scene import ARTERY, CROSS_SECTION, NO_ARTERY, Scene
from cimtnet.phantoms.screen import decorate, draw_calipers
from cimtnet.phantoms.tissue import ROW_MM

_MIN_VISIBLE_MM = 8
_LONGEST_SIDE_PX = 800


@dataclass(frozen=True)
class Phantom:
    """`wall` and `near_wall` span the picture, with their visibility as the confidence. None without an artery.

    So does `lumen`, from the near LI to the far LI. `plaques` are the focal ones.
    In an `even` phantom, up and down look alike.
    """

    scan: Scan
    wall: Wall | None
    near_wall: Wall | None
    lumen: Wall | None
    plaques: tuple[PlaqueOutline, ...]
    bulb: Bulb | None
    view: str
    even: bool
    morphology: str
    vein: bool

    @property
    def truth(self) -> Wall | None:
        """The longest stretch that a reader could trace, up to the bulb."""
        if self.wall is None or self.wall.confidence is None:
            return None
        x = self.wall.li.x
        in_the_bulb = self.bulb.past_px(x) > 0 if self.bulb else False
        return self.wall.on(x[longest_run((self.wall.confidence > 0.5) & ~np.asarray(in_the_bulb))])

    @property
    def tracing(self) -> Tracing | None:
        if not ((truth := self.truth) and self.near_wall):
            return None
        return Tracing(truth, self.near_wall.li, self.bulb, plaques=self.plaques)


@dataclass(frozen=True)
class Placement:
    """Where a scene's picture lies on a screen of `shape`."""

    shape: tuple[int, int]
    area: tuple[slice, slice]
    mm_per_px: float

    @classmethod
    def draw(cls, rng: np.random.Generator, scene: Scene, mm_per_px: float) -> "Placement":
        height, width = (int(size_mm / mm_per_px) for size_mm in (scene.tissue.z_mm[-1, 0], scene.anatomy.x_mm[-1]))
        margins = rng.uniform(0, (6, 4, 8, 6)) / mm_per_px * (rng.random() < 0.8)
        top, bottom, left, right = margins.astype(int).tolist()
        area = slice(top, top + height), slice(left, left + width)
        return cls((top + height + bottom, left + width + right), area, mm_per_px)

    def screen(self, grey: np.ndarray) -> np.ndarray:
        scale = np.array([[COLUMN_MM, 0, 0], [0, ROW_MM, 0]]) / self.mm_per_px
        screen = np.zeros(self.shape, np.uint8)
        screen[self.area] = cv2.warpAffine(grey, scale, screen[self.area].shape[::-1], flags=cv2.INTER_LINEAR) + 0.5
        return screen

    def wall(self, x_mm: np.ndarray, li_mm: np.ndarray, ma_mm: np.ndarray, visibility: np.ndarray) -> Wall:
        rows, columns = self.area
        x = np.arange(columns.start, columns.stop, dtype=float)
        curves = li_mm / self.mm_per_px + rows.start, ma_mm / self.mm_per_px + rows.start, visibility
        return Wall.from_depths(x, *(np.interp((x - columns.start) * self.mm_per_px, x_mm, c) for c in curves))

    def bulb(self, x_mm: np.ndarray, past_bulb_mm: np.ndarray | None) -> Bulb | None:
        if past_bulb_mm is None:
            return None
        start_mm = x_mm[np.abs(past_bulb_mm).argmin()]
        return Bulb(self.area[1].start + start_mm / self.mm_per_px, on_left=bool(past_bulb_mm[0] > past_bulb_mm[-1]))

    def plaques(self, anatomy: Anatomy) -> tuple[PlaqueOutline, ...]:
        x, outlines = anatomy.x_mm, []
        for wall, li, ma in ((FAR, anatomy.li, anatomy.ma), (NEAR, anatomy.near_li, anatomy.near_ma)):
            lines = self.wall(x, li, ma, anatomy.rise_mm(of_far_wall=wall == FAR))
            assert lines.confidence is not None
            for run in runs(lines.confidence > LIMITS.plaque.flank_mm):
                if len(columns := lines.li.x[run]) > 1:
                    outlines.append(PlaqueOutline(wall, Wall.from_depths(columns, lines.li.y[run], lines.ma.y[run])))
        return tuple(outlines)


def before_the_bulb(anatomy: Anatomy) -> np.ndarray:
    return np.ones(len(anatomy.x_mm), bool) if anatomy.past_bulb_mm is None else anatomy.past_bulb_mm <= 0


def draw_scene(rng: np.random.Generator, mm_per_px: float, view: str, features: Features, *, even: bool) -> Scene:
    """One whose common carotid shows for a while, and any bulb and plaque too."""
    while True:
        width_mm = min(rng.uniform(20, 44), _LONGEST_SIDE_PX * mm_per_px)
        depth_mm = min(rng.uniform(20, 42), _LONGEST_SIDE_PX * mm_per_px)
        scene = Scene.draw(rng, draw_anatomy(rng, width_mm, depth_mm, features), view, even=even)
        visible = longest_run((scene.far_visibility > 0.5) & before_the_bulb(scene.anatomy))
        is_long_enough = (visible.stop - visible.start) * COLUMN_MM >= _MIN_VISIBLE_MM
        if is_long_enough and scene.shows_its_bulb and scene.shows_its_plaques:
            return scene


def simulate(
    seed: int | Sequence[int],
    *,
    morphology: str | None = None,
    thickness_mm: float | None = None,
    mm_per_px: float | None = None,
    plaque: bool | None = None,
    vein: bool | None = None,
    bulb: bool | None = None,
    leaves_the_plane: bool | None = None,
    even: bool | None = None,
    artery: bool = True,
) -> Phantom:
    """The same seed gives the same phantom. Whatever is left as None is drawn at random."""
    rng = np.random.default_rng(seed)

    def chosen(given: bool | None, chance: float) -> bool:
        return rng.random() < chance if given is None else given

    morphology = morphology or str(rng.choice(MORPHOLOGIES))
    mm_per_px = mm_per_px or round(rng.triangular(0.03, 0.06, 0.12), 4)
    thickness_mm = thickness_mm or (rng.uniform(0.38, 1.1) if rng.random() < 0.65 else rng.uniform(0.3, 2.5))
    even = chosen(even, 0.2)
    plaque, vein, bulb = artery and chosen(plaque, 0.15), chosen(vein, 0.1 if even else 0.35), chosen(bulb, 0.3)
    view = ARTERY if artery else CROSS_SECTION if not vein and rng.random() < 0.6 else NO_ARTERY
    features = Features(morphology, thickness_mm, plaque, vein, bulb, artery and chosen(leaves_the_plane, 0.15))
    scene = draw_scene(rng, mm_per_px, view, features, even=even)
    anatomy, place = scene.anatomy, Placement.draw(rng, scene, mm_per_px)
    far = place.wall(anatomy.x_mm, anatomy.li, anatomy.ma, scene.far_visibility)
    near = place.wall(anatomy.x_mm, anatomy.near_li, anatomy.near_ma, scene.near_visibility)
    lumen = place.wall(anatomy.x_mm, anatomy.near_li, anatomy.li, scene.lumen_visibility)

    screen = place.screen(scene.picture(rng))
    decorate(rng, screen, place.area, mm_per_px)
    if rng.random() < 0.3:
        column = rng.integers(len(far.li.x))
        draw_calipers(rng, screen, int(far.li.x[column]), (far.li.y[column], far.ma.y[column]))
    if view == NO_ARTERY and not vein and rng.random() < 0.75:
        screen, even = not_ultrasound(rng, screen.shape), True
    if rng.random() < 0.25:
        jpeg = cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])[1]
        screen = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    scan, bulb_start = Scan(screen, Spacing(mm_per_px, mm_per_px)), place.bulb(anatomy.x_mm, anatomy.past_bulb_mm)
    phantom = Phantom(scan, far, near, lumen, place.plaques(anatomy), bulb_start, view, even, morphology, vein)
    return phantom if artery else replace(phantom, wall=None, near_wall=None, lumen=None, bulb=None)
