"""A scanner's picture of simulated tissue: its pulse and beam, its losses, and its display."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.phantoms.anatomy import COLUMN_MM, Anatomy
from cimtnet.phantoms.shapes import ramp, ripple
from cimtnet.phantoms.tissue import ROW_MM, Levels, Tissue

# An echo begins at its interface and peaks this many pulse widths deeper. The same lag for every echo keeps the
# distance between two peaks the distance between their interfaces.
_ECHO_LAG = 1.5
# A pulse of any shape is down by this many nepers at so many widths from its peak, as a Gaussian is.
_FALL = 2
_FAINTEST_TAIL = 7  # nepers


@dataclass(frozen=True)
class Scanner:
    """`pulse_mm` and `beam_mm` are sigmas. The pulse's `shape` runs from about 1, for long tails, to 2, for a Gaussian.

    `loss_db` is for each pixel. `black` and `white` are the display's limits in dB.
    """

    pulse_mm: float
    beam_mm: float
    shape: float
    loss_db: np.ndarray
    black: float
    white: float
    gamma: float
    despeckling: tuple[float, float] | None

    @classmethod
    def draw(
        cls, rng: np.random.Generator, anatomy: Anatomy, levels: Levels, z_mm: np.ndarray, *, even: bool
    ) -> "Scanner":
        thinnest = float((anatomy.ma - anatomy.li).min())
        slope = np.median(np.abs(np.gradient(anatomy.ma, COLUMN_MM)))
        black = min(levels.lumen + rng.uniform(-14, 12), levels.intima - rng.uniform(8, 14))
        smoothing = rng.uniform(0.5, 3), rng.uniform(0.4, 1.2)
        return cls(
            pulse_mm=rng.uniform(0.05, np.clip(thinnest / 3.6, 0.07, 0.15)),
            beam_mm=rng.uniform(0.1, np.clip(0.08 / slope, 0.16, 0.45)),  # a wide one would smear a steep wall away
            shape=min(rng.uniform(0.9, 2.2), 2),
            loss_db=np.zeros((len(z_mm), len(anatomy.x_mm)), np.float32) if even else _losses(rng, anatomy, z_mm),
            black=levels.intima - rng.uniform(14, 55) if even else black,
            white=rng.uniform(-15 if even else -8, 10) if even or rng.random() < 0.25 else rng.uniform(0, 26),
            gamma=rng.uniform(0.7, 1.6),
            despeckling=smoothing if rng.random() < (0.2 if even else 0.55) else None,
        )

    def envelope(self, rng: np.random.Generator, tissue: Tissue) -> np.ndarray:
        """Of a complex Gaussian field and the reflectors, blurred by the point-spread function."""
        axial = _kernel(self.pulse_mm / ROW_MM, self.shape, _ECHO_LAG)
        lateral = _kernel(self.beam_mm / COLUMN_MM, max(self.shape, 1.5), 0)
        gain = np.float32(1 / (np.sqrt(2) * np.linalg.norm(axial) * np.linalg.norm(lateral)))
        field = rng.standard_normal((*tissue.db.shape, 2), dtype=np.float32)
        field *= (gain * cv2.exp(tissue.db * np.float32(np.log(10) / 20)))[..., None]
        for depth, level in tissue.reflectors:
            phase = rng.uniform(0.1, 1.5) * ripple(rng, tissue.x_mm, 2.5)
            echo = (10 ** (level / 20) / axial.max())[:, None] * np.column_stack([np.cos(phase), np.sin(phase)])
            row, below = np.divmod(depth / ROW_MM, 1)
            inside = np.flatnonzero((row >= 0) & (row < len(field) - 1))
            for offset, weight in ((0, 1 - below), (1, below)):
                field[row[inside].astype(int) + offset, inside] += (echo * weight[:, None])[inside]
        envelope = cv2.magnitude(*cv2.split(cv2.sepFilter2D(field, -1, lateral, axial)))
        return envelope * np.float32(10) ** (-tissue.shadow_db / 20)

    def display(self, envelope: np.ndarray) -> np.ndarray:
        """Grey values from 0 to 255."""
        shown = np.float32(20 / np.log(10)) * cv2.log(envelope + np.float32(1e-6)) - self.loss_db
        grey = np.clip((shown - np.float32(self.black)) / np.float32(max(self.white - self.black, 20)), 0, 1)
        grey = 255 * cv2.pow(grey, self.gamma)
        return (
            cv2.GaussianBlur(grey, (0, 0), self.despeckling[0], sigmaY=self.despeckling[1])
            if self.despeckling
            else grey
        )

    def margin_db(self, level: np.ndarray, depth_mm: np.ndarray) -> np.ndarray:
        """How far above black a reflector shows, in each column."""
        rows = (depth_mm / ROW_MM).astype(int).clip(0, len(self.loss_db) - 1)
        return level - self.loss_db[rows, np.arange(len(rows))] - self.black


def _kernel(sigma: float, shape: float, lag: float) -> np.ndarray:
    reach = int((_FALL * (_FAINTEST_TAIL / _FALL) ** (1 / shape) + lag) * sigma) + 1
    offsets = np.arange(-reach, reach + 1) / sigma + lag
    kernel = np.exp(-_FALL * np.abs(offsets / _FALL) ** shape)
    return (kernel / kernel.sum()).astype(np.float32)


def fading_ends(rng: np.random.Generator, x: np.ndarray, chance: float) -> np.ndarray:
    """A loss in dB that grows towards either end."""
    loss = np.zeros_like(x)
    for from_end in (x, x[::-1]):
        if rng.random() < chance:
            loss += rng.uniform(15, 45) * (1 - ramp(from_end / (rng.uniform(0.1, 0.4) * x[-1])))
    return loss


def _losses(rng: np.random.Generator, anatomy: Anatomy, z: np.ndarray) -> np.ndarray:
    """Attenuation below the artery, poor contact at the ends, and sometimes the shadow of a calcification."""
    x = anatomy.x_mm
    loss = np.maximum(z - anatomy.ma.astype(np.float32) - 1.5, 0) * np.float32(rng.uniform(0.1, 2.5))
    loss += fading_ends(rng, x, chance=0.35).astype(np.float32)
    if rng.random() < 0.15:
        inside = ramp((rng.uniform(1, 3.5) - np.abs(x - rng.uniform(0, x[-1]))) / 1.2)
        loss += (z > rng.uniform(0, max(anatomy.near_li.min(), 0))) * (rng.uniform(25, 55) * inside).astype(np.float32)
    return loss
