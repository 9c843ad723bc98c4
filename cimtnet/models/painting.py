"""Disease painted into real scans, so that the networks meet it among real echoes.

The paint is the scan's own speckle. Healthy bends and haze are painted alike, so that paint alone tells nothing.
"""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from cimtnet.core.plaque import plaques_in
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.tracing import FAR, NEAR, Bulb, PlaqueOutline
from cimtnet.core.wall import Wall
from cimtnet.imaging.straighten import smooth, straighten
from cimtnet.models.example import Example
from cimtnet.models.rough_lumen import rough_near_li
from cimtnet.phantoms.shapes import Widening, off_the_plane, plaque_rise, ramp, ripple

_BULB, _BEND, _FAR_PLAQUE, _NEAR_PLAQUE, _LEAVES_THE_PLANE, _HAZE = 0.45, 0.4, 0.5, 0.2, 0.25, 0.25
_SHORTEST_TRACING_MM = 6
_NEAR_WALL_MM = 0.6
_OUTLINE_FROM_MM = 0.12


def paint_disease(example: Example, rng: np.random.Generator, share: float) -> Example:
    """Every example gains the labels that its tracing implies, and that `share` of them gain paint."""
    canvas = _Canvas.of(example)
    if rng.random() < share and canvas.traced.sum() * canvas.spacing.x_mm >= _SHORTEST_TRACING_MM:
        canvas.paint(rng)
    return canvas.as_example(example)


@dataclass
class _Canvas:
    """The lines have a depth in px for every column, and are labels in the `traced` ones."""

    pixels: np.ndarray
    spacing: Spacing
    traced: np.ndarray
    near_li: np.ndarray
    li: np.ndarray
    ma: np.ndarray
    in_plane: np.ndarray
    plaques: list[PlaqueOutline] = field(default_factory=list)
    bulb: Bulb | None = None

    @classmethod
    def of(cls, example: Example) -> "_Canvas":
        scan, wall = example.scan, example.wall
        assert wall
        x = np.arange(scan.width)
        lines = rough_near_li(scan, wall), wall.li, wall.ma
        near_li, li, ma = (np.interp(x, line.x, line.y).astype(np.float32) for line in lines)
        traced = (x >= wall.li.x[0]) & (x <= wall.li.x[-1])
        plaques = [*example.plaques, *plaques_in(wall, scan.spacing)]
        return cls(scan.pixels, scan.spacing, traced, near_li, li, ma, np.ones(len(x)), plaques)

    @property
    def x_mm(self) -> np.ndarray:
        return np.arange(len(self.li)) * self.spacing.x_mm

    @property
    def rows(self) -> np.ndarray:
        return np.arange(len(self.pixels), dtype=np.float32)[:, None]

    @property
    def _pictured(self) -> np.ndarray:
        """The columns that show tissue, and not the screen around it."""
        is_lit = np.median(self.pixels[::8], axis=0) > self.pixels.min()
        return np.logical_or.accumulate(is_lit) & np.logical_or.accumulate(is_lit[::-1])[::-1]

    def paint(self, rng: np.random.Generator) -> None:
        self.pixels = self.pixels.astype(np.float32)
        on_left = bool(rng.integers(2))
        if not self.plaques:  # their outlines would not follow
            self._bend(rng, bulb_on_left=on_left if rng.random() < _BULB else None)
        if rng.random() < _LEAVES_THE_PLANE:
            self._leave_the_plane(rng, on_left=not on_left)
        if rng.random() < _HAZE:
            self._add_haze(rng)
        for wall, chance in ((FAR, _FAR_PLAQUE), (NEAR, _NEAR_PLAQUE)):
            if rng.random() < chance:
                self._add_plaque(rng, wall)
        self.pixels = self.pixels.clip(0, 255).round().astype(np.uint8)

    def as_example(self, example: Example) -> Example:
        x = np.flatnonzero(self.traced).astype(float)
        near_li, li, ma, in_plane = (line[self.traced] for line in (self.near_li, self.li, self.ma, self.in_plane))
        return replace(
            example,
            scan=Scan(self.pixels, self.spacing),
            wall=Wall.from_depths(x, li, ma, in_plane),
            lumen=Wall.from_depths(x, near_li, li, in_plane),
            plaques=tuple(self.plaques),
            bulb=self.bulb,
        )

    def _bend(self, rng: np.random.Generator, bulb_on_left: bool | None) -> None:
        """Both walls move together in a bend, and apart in a bulb."""
        x_mm, traced_mm = self.x_mm, self.x_mm[self.traced]
        far_mm = near_mm = (rng.random() < _BEND) * rng.uniform(0, 1.2) * ripple(rng, x_mm, 20)
        if bulb_on_left is not None:
            begins_mm = np.quantile(traced_mm, rng.uniform(0.25, 0.65) if bulb_on_left else rng.uniform(0.35, 0.75))
            bulb = Widening.draw(rng, x_mm, float(begins_mm), on_left=bulb_on_left)
            far_mm, near_mm = far_mm + bulb.far_mm, near_mm - bulb.near_mm
            self.bulb = Bulb(float(np.abs(bulb.past_mm).argmin()), bulb_on_left)
        self._move_walls(far_mm / self.spacing.y_mm, near_mm / self.spacing.y_mm)

    def _move_walls(self, far_px: np.ndarray, near_px: np.ndarray) -> None:
        """Each with all the tissue behind it."""
        far_px, near_px = far_px.astype(np.float32), near_px.astype(np.float32)
        self.near_li, self.li, self.ma = self.near_li + near_px, self.li + far_px, self.ma + far_px
        far_share = (((self.rows - self.near_li) / (self.li - self.near_li) - 0.15) / 0.7).clip(0, 1)
        rows = self.rows - near_px - far_share * (far_px - near_px)
        columns = np.tile(np.arange(len(self.li), dtype=np.float32), (len(rows), 1))
        self.pixels = cv2.remap(self.pixels, columns, rows, cv2.INTER_LINEAR)

    def _speckle(self, rng: np.random.Generator) -> np.ndarray:
        """Of the tissue above or below the artery, with a mean of 1, for the whole picture."""
        band_px = round(5 / self.spacing.y_mm)
        above = rng.random() < 0.5 and self.near_li.min() > 1.5 * band_px
        top = self.near_li - rng.uniform(1.3, 1.5) * band_px if above else self.ma + rng.uniform(0.2, 0.6) * band_px
        x = np.flatnonzero(self.traced)
        band = straighten(self.pixels, x, smooth(top[x], 3 / self.spacing.x_mm), np.arange(band_px)) + 3
        band /= cv2.blur(band, (round(5 / self.spacing.x_mm), round(rng.uniform(0.7, 2.5) / self.spacing.y_mm)))
        above_px, left_px = int(rng.integers(band_px)), int(rng.integers(len(x)))
        height, width = self.pixels.shape
        return cv2.copyMakeBorder(band, above_px, height, left_px, width, cv2.BORDER_WRAP)[:height, :width]

    def _adventitia_grey(self) -> float:
        x = np.flatnonzero(self.traced)
        return float(straighten(self.pixels, x, self.ma[x], np.array([0.2, 0.4]) / self.spacing.y_mm).mean())

    def _leave_the_plane(self, rng: np.random.Generator, *, on_left: bool) -> None:
        traced_mm = self.x_mm[self.traced]
        off_plane = np.interp(self.x_mm, traced_mm, off_the_plane(rng, traced_mm, on_left=on_left)).astype(np.float32)
        narrower_px = rng.uniform(0, 0.7) * (self.li - self.near_li) * (1 - np.sqrt(1 - off_plane**2))
        narrower_px = smooth(narrower_px, 1 / self.spacing.x_mm)
        if not self.plaques:
            self._move_walls(-0.4 * narrower_px, 0.6 * narrower_px)
        from_wall = np.minimum(self.rows - self.near_li, self.li - self.rows) / (self.li - self.near_li)
        filled = ramp(1.25 * off_plane - rng.uniform(0, 0.8) * from_wall.clip(0)) * ramp(1 + from_wall / 0.4)
        grey = rng.uniform(0.15, 0.6) * self._adventitia_grey()
        self.pixels += filled * self._pictured * (grey * self._speckle(rng) - self.pixels)
        self.in_plane = ramp((0.8 - off_plane) / 0.35)

    def _add_haze(self, rng: np.random.Generator) -> None:
        """Under the near wall, and uneven along it."""
        below_mm = (self.rows - self.near_li) * self.spacing.y_mm
        strength = (
            rng.uniform(0.1, 0.4) * (0.7 + 0.5 * ripple(rng, self.x_mm, 9)).clip(0).astype(np.float32) * self._pictured
        )
        haze = strength * np.exp(-np.abs(below_mm) / rng.uniform(0.8, 3.5)) * (self.rows < self.li)
        self.pixels = np.maximum(self.pixels, haze * self._adventitia_grey() * self._speckle(rng))

    def _add_plaque(self, rng: np.random.Generator, wall: str) -> None:
        places = np.flatnonzero(self.traced & (self.in_plane == 1))
        if not len(places):
            return
        column, mm = rng.choice(places), self.spacing.y_mm
        lumen_mm = max((self.li - self.near_li)[column] * mm, 2.2)
        rise_mm = plaque_rise(rng, self.x_mm, self.x_mm[column], lumen_mm)
        columns = np.flatnonzero((rise_mm > _OUTLINE_FROM_MM) & self.traced)
        if len(columns) < 2:
            return
        inward = -1 if wall == FAR else 1
        surface = (self.li if wall == FAR else self.near_li) + np.float32(inward * rise_mm / mm)
        base = self.ma if wall == FAR else self.near_li - np.float32(_NEAR_WALL_MM / mm)
        part = slice(int(np.argmax(rise_mm > 0.01)), len(rise_mm) - int(np.argmax(rise_mm[::-1] > 0.01)))
        self._paint_plaque(rng, part, surface[part], base[part], rise_mm[part].astype(np.float32))
        self.plaques.append(PlaqueOutline(wall, Wall.from_depths(columns, surface[columns], base[columns])))
        if wall == FAR:
            self.li = surface
        else:
            self.near_li = surface

    def _paint_plaque(
        self, rng: np.random.Generator, columns: slice, surface: np.ndarray, base: np.ndarray, rise_mm: np.ndarray
    ) -> None:
        """A body under a cap, as wide a beam would show them. A calcified one shadows what lies below."""
        mm, pixels, inward = self.spacing.y_mm, self.pixels[:, columns], np.sign((surface - base).sum())
        under_surface_mm, over_base_mm = inward * (surface - self.rows) * mm, inward * (self.rows - base) * mm
        adventitia, is_calcified = self._adventitia_grey(), rng.random() < 0.3
        body = (rng.uniform(0.6, 1.2) if is_calcified else rng.uniform(0.1, 0.7)) * adventitia
        cap = rng.uniform(0.1, 0.6) * adventitia * (1 + 0.4 * ripple(rng, self.x_mm[columns], 2)).clip(0)
        echo = (body + cap * (under_surface_mm < rng.uniform(0.2, 0.7))) * (under_surface_mm > 0)
        beam_px = rng.uniform(0.15, 0.45) / self.spacing.x_mm
        echo = cv2.GaussianBlur(echo.astype(np.float32), (0, 0), beam_px, sigmaY=0.1 / mm)
        paint = echo * self._speckle(rng)[:, columns] ** np.float32(rng.uniform(0.8, 1.5))
        paint = np.where(under_surface_mm > 0.2, paint, np.maximum(paint, pixels))
        pixels += ramp(rise_mm / 0.4) * ramp(over_base_mm / 0.2) * (paint - pixels)
        if is_calcified:
            core = ramp((rise_mm / rise_mm.max() - rng.uniform(0.3, 0.8)) / 0.25)
            pixels *= 1 - rng.uniform(0.4, 1) * core * ramp(
                (self.rows - (surface + base) / 2) * mm / rng.uniform(0.6, 2)
            )
