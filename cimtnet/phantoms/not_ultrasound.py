"""Screens that show no tissue."""

import cv2
import numpy as np

from cimtnet.phantoms.screen import write_text


def not_ultrasound(rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
    kinds = (_noise, _page_of_text, _shapes, _shapes, _probe_in_air, doppler_spectrum)
    return kinds[rng.integers(len(kinds))](rng, *shape).clip(0, 255).astype(np.uint8)


def _noise(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    grain = int(rng.integers(1, 9))
    noise = rng.normal(rng.uniform(0, 160), rng.uniform(1, 80), (height // grain, width // grain))
    return cv2.resize(noise, (width, height))


def _page_of_text(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    page = np.zeros((height, width), np.uint8)
    for y in range(20, height, int(rng.integers(14, 120))):
        for x in range(0, width, 75):
            write_text(rng, page, x, y)
        if rng.random() < 0.3:  # a form's box
            cv2.rectangle(page, (int(rng.integers(width // 3)), y - 16), (width - 9, y + 5), int(rng.integers(80, 256)))
    return page if rng.random() < 0.6 else 255 - page


def _shapes(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Like those of a photograph or a chart."""
    shading = rng.uniform(0, rng.uniform(20, 255), rng.integers(2, 14, 2)).astype(np.uint8)
    picture = cv2.resize(shading, (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(2, 25)):
        centre, grey = rng.integers(0, (width, height)).tolist(), int(rng.choice([0, int(rng.integers(256))]))
        axes, thickness = rng.integers(3, (width, height // 4)).tolist(), int(rng.choice([-1, -1, 2, 8]))
        cv2.ellipse(picture, centre, axes, rng.normal(0, 20), 0, 360, grey, thickness)
    return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 3)) + rng.normal(0, rng.uniform(0, 8), picture.shape)


def _probe_in_air(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """The lens rings: level bands that fade with depth."""
    depth_px = np.arange(height)[:, None] - rng.integers(height // 4)
    rings = np.cos(np.pi * depth_px / rng.uniform(7, 45)) ** (2 * rng.integers(1, 8))
    bands = rng.uniform(120, 300) * rings * np.exp(-np.abs(depth_px) / rng.uniform(20, 150)) * (depth_px >= 0)
    return bands * cv2.GaussianBlur(rng.normal(1, rng.uniform(0, 0.8), (height, width)), (0, 0), 3, sigmaY=1)


def doppler_spectrum(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Velocity against time, above a baseline."""
    phase = (np.arange(width) / rng.uniform(width / 6, width / 2)) % 1
    peak = 0.25 + 0.7 * np.exp(-(((phase - 0.15) / 0.07) ** 2)) + 0.15 * np.exp(-(((phase - 0.45) / 0.1) ** 2))
    baseline = int(height * rng.uniform(0.6, 0.9))
    speed = (baseline - np.arange(height))[:, None] / (baseline * rng.uniform(0.4, 0.95)) / peak
    filled = (speed > 0) * (speed < 1) * (rng.uniform(0.1, 0.9) + speed**3)
    spectrum = cv2.GaussianBlur(filled * rng.rayleigh(rng.uniform(50, 130), (height, width)), (0, 0), 0.8)
    spectrum[baseline] = 220
    return spectrum
