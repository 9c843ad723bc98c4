"""One simulated scan."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.stretches import longest_run
from cimtnet.core.wall import Wall
from cimtnet.datasets.case_tables import MORPHOLOGIES
from cimtnet.datasets.phantoms.anatomy import COLUMN_MM, draw_anatomy
from cimtnet.datasets.phantoms.echo import ROW_MM, render
from cimtnet.datasets.phantoms.screen import decorate, draw_calipers, not_ultrasound

_MIN_VISIBLE_MM = 8


@dataclass(frozen=True)
class Phantom:
    """`wall` spans the picture, with its visibility as the confidence. It is None without an artery."""

    scan: Scan
    wall: Wall | None
    morphology: str
    plaque: bool
    vein: bool

    @property
    def truth(self) -> Wall | None:
        """The longest stretch that a reader could trace."""
        if self.wall is None or self.wall.confidence is None:
            return None
        return self.wall.on(self.wall.li.x[longest_run(self.wall.confidence > 0.5)])


def simulate(
    seed: int | Sequence[int],
    *,
    morphology: str | None = None,
    thickness_mm: float | None = None,
    mm_per_px: float | None = None,
    plaque: bool | None = None,
    vein: bool | None = None,
    artery: bool = True,
) -> Phantom:
    """The same seed gives the same phantom. Whatever is left as None is drawn at random."""
    rng = np.random.default_rng(seed)
    morphology = morphology or str(rng.choice(MORPHOLOGIES))
    mm_per_px = mm_per_px or round(rng.triangular(0.03, 0.055, 0.12), 4)
    thickness_mm = thickness_mm or (rng.uniform(0.4, 1.1) if rng.random() < 0.6 else rng.uniform(0.3, 2.5))
    plaque = artery and (rng.random() < 0.15 if plaque is None else plaque)
    vein = rng.random() < 0.35 if vein is None else vein
    while True:
        width_mm = min(rng.uniform(25, 42), 800 * mm_per_px)
        depth_mm = min(rng.uniform(26, 42), 800 * mm_per_px)
        anatomy = draw_anatomy(rng, width_mm, depth_mm, morphology, thickness_mm, plaque, vein)
        grey, visibility = render(rng, anatomy, artery)
        if len(visibility[longest_run(visibility > 0.5)]) * COLUMN_MM >= _MIN_VISIBLE_MM:
            break

    screen, area = _put_on_screen(rng, grey, mm_per_px)
    top, left = area[0].start, area[1].start
    x = np.arange(left, area[1].stop, dtype=float)
    li, ma, visibility = (
        np.interp((x - left) * mm_per_px, anatomy.x_mm, values)
        for values in (anatomy.li / mm_per_px + top, anatomy.ma / mm_per_px + top, visibility)
    )
    decorate(rng, screen, area, mm_per_px)
    if rng.random() < 0.3:
        column = rng.integers(len(x))
        draw_calipers(rng, screen, int(x[column]), (li[column], ma[column]))
    if not artery and rng.random() < 0.5:
        screen = not_ultrasound(rng, screen.shape)
    if rng.random() < 0.25:
        jpeg = cv2.imencode(".jpg", screen, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 95))])[1]
        screen = cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)
    wall = Wall.from_depths(x, li, ma, visibility) if artery else None
    return Phantom(Scan(screen, Spacing(mm_per_px, mm_per_px)), wall, morphology, plaque, vein)


def _put_on_screen(
    rng: np.random.Generator, grey: np.ndarray, mm_per_px: float
) -> tuple[np.ndarray, tuple[slice, slice]]:
    scale = np.array([[COLUMN_MM / mm_per_px, 0, 0], [0, ROW_MM / mm_per_px, 0]])
    width, height = (int((size - 1) * scale[i, i]) for i, size in enumerate(grey.shape[::-1]))
    margins = rng.uniform(0, (6, 4, 8, 6)) / mm_per_px * (rng.random() < 0.85)
    top, bottom, left, right = margins.astype(int).tolist()
    screen = np.zeros((top + height + bottom, left + width + right), np.uint8)
    area = slice(top, top + height), slice(left, left + width)
    screen[area] = cv2.warpAffine(grey, scale, (width, height), flags=cv2.INTER_LINEAR) + 0.5
    return screen, area
