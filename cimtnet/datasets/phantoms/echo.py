"""A B-mode picture of an anatomy: speckle, specular echoes and artefacts.

Levels are in dB below the far adventitia. An interface lies where its echo starts to show, as readers
trace it (the leading edge), so each echo peaks a little deeper than the true contour.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.datasets.phantoms.anatomy import COLUMN_MM, Anatomy, ramp, ripple

ROW_MM = 0.05
# How many axial pulse widths an echo peaks below its leading edge. A brighter echo shows earlier.
_INTIMA_LAG = 1.3
_ADVENTITIA_LAG = 2.2


@dataclass(frozen=True)
class _Levels:
    lumen: float
    intima: float
    media: float
    tissue: float
    black: float
    white: float

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "_Levels":
        intima = rng.uniform(-27, -5)
        lumen = intima - rng.uniform(11, 32)
        media = max(intima - rng.uniform(4, 22), lumen + 1)
        black = min(lumen + rng.uniform(-12, 10), intima - rng.uniform(9, 14))
        return cls(lumen, intima, media, rng.uniform(-25, -9), black, rng.uniform(0, 24))


def render(rng: np.random.Generator, anatomy: Anatomy, artery: bool) -> tuple[np.ndarray, np.ndarray]:
    """Grey values from 0 to 255 on a `ROW_MM` by `COLUMN_MM` grid, and the wall's visibility a column."""
    x = anatomy.x_mm
    z = np.arange(0, anatomy.depth_mm, ROW_MM, dtype=np.float32)[:, None]
    levels = _Levels.draw(rng)
    thinnest = float((anatomy.ma - anatomy.li).min())
    pulse_mm = rng.uniform(0.05, np.clip(thinnest / 5, 0.07, 0.135))
    slope = np.median(np.abs(np.gradient(anatomy.ma, COLUMN_MM)))
    beam_mm = rng.uniform(0.12, np.clip(0.08 / slope, 0.16, 0.45))  # a wide beam would smear a steep wall away

    db = _tissue_db(rng, anatomy, z, levels)
    lines = _fasciae(rng, anatomy, levels)
    if anatomy.vein:
        lines = _carve(db, z, lines, *anatomy.vein, levels.lumen + rng.uniform(-4, 5))
        lines += [(edge, rng.uniform(-14, 0) + 2 * ripple(rng, x, 5)) for edge in anatomy.vein]
    intima_fade = _fading_ends(rng, x, chance=0.3)
    if artery:
        lines = _add_artery(rng, anatomy, db, z, lines, levels, pulse_mm, intima_fade)

    envelope = _speckle(rng, db, lines, x, pulse_mm, beam_mm)
    shade = _fading_ends(rng, x, chance=0.35)
    shadow, shadow_top = _shadow(rng, anatomy)
    deep = np.maximum(z - anatomy.ma.astype(np.float32) - 1.5, 0) * np.float32(rng.uniform(0, 2.2))
    loss = deep + shade.astype(np.float32) + (z > shadow_top) * shadow.astype(np.float32)
    shown = np.float32(20 / np.log(10)) * cv2.log(envelope + np.float32(1e-5)) - loss
    grey = np.clip((shown - np.float32(levels.black)) / np.float32(levels.white - levels.black), 0, 1)
    grey = 255 * cv2.pow(grey, rng.uniform(0.8, 1.5))

    intima = levels.intima - intima_fade
    margin = np.minimum(intima - shade - shadow - levels.black, intima - levels.lumen)
    in_view = (anatomy.li > 3) & (anatomy.ma < anatomy.depth_mm - 1.2)
    return _despeckle(rng, grey), ramp((margin - 2) / 6) * anatomy.common * in_view


_Lines = list[tuple[np.ndarray, np.ndarray]]  # specular reflectors: depth in mm and level in dB, a column


def _texture(rng: np.random.Generator, shape: tuple[int, ...], depth_mm: float, width_mm: float) -> np.ndarray:
    coarse = (int(shape[0] * ROW_MM / depth_mm) + 2, int(shape[1] * COLUMN_MM / width_mm) + 2)
    noise = rng.standard_normal(coarse, dtype=np.float32)
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def _tissue_db(rng: np.random.Generator, anatomy: Anatomy, z: np.ndarray, levels: _Levels) -> np.ndarray:
    """Streaks and muscle bands that partly follow the artery."""
    shape = (len(z), len(anatomy.x_mm))
    streaks = rng.uniform(1, 8) * _texture(rng, shape, rng.uniform(0.3, 0.8), rng.uniform(2, 9))
    streaks += rng.uniform(1, 10) * _texture(rng, shape, rng.uniform(1.5, 4), rng.uniform(6, 30))
    sag = rng.uniform(0.3, 1) * (anatomy.ma - anatomy.ma.mean()) + 0.4 * ripple(rng, anatomy.x_mm, 15)
    rows = (z - sag.astype(np.float32)) / np.float32(ROW_MM)
    columns = np.tile(np.arange(shape[1], dtype=np.float32), (shape[0], 1))
    streaks = cv2.remap(streaks, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return np.minimum(streaks + np.float32(levels.tissue), 3)


def _fasciae(rng: np.random.Generator, anatomy: Anatomy, levels: _Levels) -> _Lines:
    x = anatomy.x_mm
    return [
        (
            rng.uniform(0, anatomy.depth_mm) + rng.normal(0, 0.08) * (x - x.mean()) + 0.5 * ripple(rng, x, 18),
            np.minimum(levels.tissue + rng.uniform(2, 14) + 5 * ripple(rng, x, 9), 3),
        )
        for _ in range(rng.integers(0, 10))
    ]


def _carve(db: np.ndarray, z: np.ndarray, lines: _Lines, top: np.ndarray, bottom: np.ndarray, level: float) -> _Lines:
    """Fill the band from `top` to `bottom` with `level`, and silence the reflectors inside it."""
    np.copyto(db, np.float32(level), where=(z > top.astype(np.float32)) & (z < bottom.astype(np.float32)))
    return [(depth, np.where((depth > top) & (depth < bottom), -200, line_db)) for depth, line_db in lines]


def _add_artery(
    rng: np.random.Generator,
    anatomy: Anatomy,
    db: np.ndarray,
    z: np.ndarray,
    lines: _Lines,
    levels: _Levels,
    pulse_mm: float,
    intima_fade: np.ndarray,
) -> _Lines:
    x, near = anatomy.x_mm, anatomy.near
    li, ma = anatomy.li + _INTIMA_LAG * pulse_mm, anatomy.ma + _ADVENTITIA_LAG * pulse_mm
    near_ma = near - np.median(ma - li) * rng.uniform(0.5, 1)
    adventitia_mm = rng.uniform(0.3, 1.5) * (1 + 0.2 * ripple(rng, x, 5))
    adventitia = rng.uniform(1, 4) * ripple(rng, x, 4)
    near_db = rng.uniform(-14, 1) + 3 * ripple(rng, x, 6)
    lines = _carve(db, z, lines, near_ma, ma + adventitia_mm, levels.lumen)

    def fill(top: np.ndarray, bottom: np.ndarray, level: np.ndarray) -> None:
        """Paint a band, mixing powers in the rows that its edges cut, so that edges are sub-pixel."""
        rows = slice(max(int(top.min() / ROW_MM) - 1, 0), max(int(bottom.max() / ROW_MM) + 2, 0))
        share = np.clip(np.minimum(z[rows] - top, bottom - z[rows]) / ROW_MM + 0.5, 0, 1)
        level = level[rows] if level.ndim == 2 else level
        db[rows] = 10 * np.log10(share * 10 ** (level / 10) + (1 - share) * 10 ** (db[rows] / 10))

    if rng.random() < 0.5:  # clutter, strongest under the near wall
        from_near = np.abs(z - near.astype(np.float32)) / np.float32(rng.uniform(1, 3))
        haze = rng.uniform(0.2, 0.8) * (levels.intima - levels.lumen) * np.exp(-from_near)
        haze = haze + rng.uniform(0, 4) * _texture(rng, db.shape, 1.2, 5)
        np.add(db, haze, out=db, where=(z > near) & (z < li))
    dropouts = rng.uniform(8, 25) * ramp(ripple(rng, x, 2.5) - rng.uniform(0.6, 2.5))
    intima = levels.intima + 2 * ripple(rng, x, 4) - dropouts - intima_fade
    plaque_db = ramp(anatomy.plaque / 0.6) * rng.uniform(0, max(-6 - levels.media, 0))
    patches = _texture(rng, db.shape, 0.4, 2.5) * min(4, 2 * float(np.median(ma - li)))
    media = levels.media - 0.6 * intima_fade + plaque_db + patches.clip(-8, 4)
    fill(li, ma + ROW_MM, media)
    fill(li, li + rng.uniform(0.02, 0.4) * (ma - li - 0.3).clip(0.05, None), intima - rng.uniform(2, 10))
    fill(ma, ma + adventitia_mm, adventitia - rng.uniform(0, 7))
    fill(near_ma - adventitia_mm, near_ma, near_db)
    fill(near_ma, near, near_db + levels.media)

    lines += [(li, intima), (ma, adventitia - rng.uniform(0, 8)), (near_ma, near_db - 3)]
    lines.append((near, near_db + levels.intima + rng.uniform(-8, 6)))
    if rng.random() < 0.3:  # a reverberation of the near wall
        repeat = near + rng.uniform(0.15, 0.55) * np.median(li - near) + rng.normal(0, 0.02) * (x - x.mean())
        strength = levels.intima - rng.uniform(0, 12) + 6 * ripple(rng, x, 10)
        lines.append((repeat, np.where(repeat < li - 1.2, strength, -200)))
    return lines


def _speckle(
    rng: np.random.Generator, db: np.ndarray, lines: _Lines, x: np.ndarray, pulse_mm: float, beam_mm: float
) -> np.ndarray:
    """The envelope of a complex Gaussian field and the reflectors, blurred by the point-spread function."""
    axial, lateral = (
        cv2.getGaussianKernel(2 * int(3.5 * sigma + 1) + 1, sigma, cv2.CV_32F)
        for sigma in (pulse_mm / ROW_MM, beam_mm / COLUMN_MM)
    )
    gain = np.float32(1 / (np.sqrt(2) * np.linalg.norm(axial) * np.linalg.norm(lateral)))
    field = rng.standard_normal((*db.shape, 2), dtype=np.float32)
    field *= (gain * cv2.exp(db * np.float32(np.log(10) / 20)))[..., None]
    for depth, level in lines:
        phase = rng.uniform(0.3, 1.5) * ripple(rng, x, 2.5)
        echo = (10 ** (level / 20) / axial.max())[:, None] * np.column_stack([np.cos(phase), np.sin(phase)])
        row, below = np.divmod(depth / ROW_MM, 1)
        inside = np.flatnonzero((row >= 0) & (row < len(db) - 1))
        for offset, weight in ((0, 1 - below), (1, below)):
            field[row[inside].astype(int) + offset, inside] += (echo * weight[:, None])[inside]
    return cv2.magnitude(*cv2.split(cv2.sepFilter2D(field, -1, lateral, axial)))


def _fading_ends(rng: np.random.Generator, x: np.ndarray, chance: float) -> np.ndarray:
    loss = np.zeros_like(x)
    for from_end in (x, x[::-1]):
        if rng.random() < chance:
            loss += rng.uniform(15, 45) * (1 - ramp(from_end / (rng.uniform(0.1, 0.4) * x[-1])))
    return loss


def _shadow(rng: np.random.Generator, anatomy: Anatomy) -> tuple[np.ndarray, float]:
    """The loss a column behind a calcification, and the depth where it starts."""
    x = anatomy.x_mm
    if rng.random() > 0.15:
        return np.zeros_like(x), 0.0
    inside = ramp((rng.uniform(1, 3.5) - np.abs(x - rng.uniform(0, x[-1]))) / 1.2)
    return rng.uniform(25, 55) * inside, float(rng.uniform(0, max(anatomy.near.min(), 0)))


def _despeckle(rng: np.random.Generator, grey: np.ndarray) -> np.ndarray:
    kind = rng.random()
    if kind < 0.2:
        return cv2.medianBlur(grey, 5)
    if kind < 0.55:
        return cv2.GaussianBlur(grey, (0, 0), sigmaX=rng.uniform(0.5, 3), sigmaY=rng.uniform(0.4, 1.2))
    return grey
