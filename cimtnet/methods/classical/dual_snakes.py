"""Dual snakes on phase symmetry, after POLITO (CUBS section 2.2.2.5 and Table S3)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.compiled import compiled
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.bands import band_mean
from cimtnet.imaging.paths import link_points
from cimtnet.imaging.peaks import local_maxima
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.classical.artery import (
    COARSE_ROW_MM,
    coarse_picture,
    recognise_artery,
    strongest_lines,
    too_shallow,
)
from cimtnet.methods.classical.zone import ROW_MM, Zone, rows

_SCALE_FACTOR, _BANDWIDTH_RATIO = 2.1, 0.55  # Kovesi's defaults
_ROUNDS = 500


@dataclass
class DualSnakes(Method):
    """`li` and `ma` are each snake's alpha, beta and gamma: its internal, image and driving force."""

    name = "dual_snakes"

    adventitia_scale_mm: float
    gamma: float
    ceiling: float
    smoothing_mm: float
    shortest_wavelength_mm: float
    scales: int
    noise: float
    gain: float
    li_start_mm: float
    ma_start_mm: float
    thinnest_mm: float
    coupling: float
    li: list[float]
    ma: list[float]

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        zone = Zone.cut(scan, self._far_adventitia(scan, region), self.li_start_mm + 0.8, 1.2, self.gamma, self.ceiling)
        symmetry = self._phase_symmetry(zone.blurred(ROW_MM, self.smoothing_mm))
        # The bright intima holds LI back as it sinks, and the dark media holds MA back as it rises.
        maps = self.gain * np.stack(
            [_to_unit(symmetry, zone.edge - rows(self.thinnest_mm) // 2), _to_unit(-symmetry, zone.edge)]
        )
        starts = zone.edge - np.array([self.li_start_mm, self.ma_start_mm]) / ROW_MM
        snakes = np.repeat(starts[:, None], zone.columns.count, axis=1)
        _evolve(
            snakes,
            maps,
            np.array([self.li, self.ma], float),
            self.coupling,
            self.thinnest_mm / ROW_MM,
            zone.edge,
        )
        return zone.wall(smooth(snakes[0], 2), smooth(snakes[1], 2))

    def _far_adventitia(self, scan: Scan, region: Region | None) -> Contour:
        """At low resolution a first-order Gaussian filter turns each wall into one band; keep those under a lumen."""
        picture, grid = coarse_picture(scan, scan.window(region))
        blurred = cv2.GaussianBlur(picture, (0, 0), sigmaX=1.5, sigmaY=self.adventitia_scale_mm / COARSE_ROW_MM)
        strength = np.gradient(blurred, axis=0) / (band_mean(picture, -18, -5) + 12)
        points = local_maxima(strength) & (strength > 0.08)
        points[too_shallow(picture)] = False
        lines = link_points(points, 2.2, 5)
        return recognise_artery(scan, strongest_lines(lines, np.sqrt(strength.clip(0)), grid))

    def _phase_symmetry(self, image: np.ndarray) -> np.ndarray:
        """Kovesi's measure along depth, from log-Gabor filters: positive on bright lines, negative on dark ones."""
        spectrum = np.fft.fft(np.concatenate([image, image[::-1]]).T)
        frequency = np.fft.fftfreq(spectrum.shape[1], ROW_MM)
        even, odd, amplitude = np.zeros((3, *image.shape), np.float32)
        for scale in range(self.scales):
            relative = frequency.clip(1e-9) * self.shortest_wavelength_mm * _SCALE_FACTOR**scale
            gabor = np.exp(-(np.log(relative) ** 2) / (2 * np.log(_BANDWIDTH_RATIO) ** 2)).astype(np.float32)
            response = np.fft.ifft(spectrum * gabor).T[: len(image)]
            even, odd, amplitude = (
                even + response.real,
                odd + np.abs(response.imag),
                amplitude + np.abs(response),
            )
        return np.sign(even) * (np.abs(even) - odd / 2).clip(0) / (amplitude + np.float32(self.noise))


def _to_unit(symmetry: np.ndarray, above_row: int) -> np.ndarray:
    """Scaled so that a typical column's strongest line above that row is 1."""
    return (symmetry / max(np.median(symmetry[:above_row].max(axis=0)), np.float32(1e-3))).clip(0, 1.5)


@compiled()
def _evolve(
    snakes: np.ndarray, maps: np.ndarray, weights: np.ndarray, coupling: float, least_gap: float, edge: int
) -> None:
    count = snakes.shape[1]
    for _ in range(_ROUNDS):
        gap = np.median(snakes[1] - snakes[0])
        for x in range(count):
            mutual = coupling * (snakes[1, x] - snakes[0, x] - gap)
            for which in range(2):
                y, (alpha, beta, gamma) = snakes[which, x], weights[which]
                row = int(y)
                external = (row + 1 - y) * maps[which, row, x] + (y - row) * maps[which, row + 1, x]
                internal = (snakes[which, max(x - 1, 0)] + snakes[which, min(x + 1, count - 1)]) / 2 - y
                y += alpha * internal + beta * external + gamma + (-mutual if which else mutual)
                snakes[which, x] = min(max(y, 0.0), maps.shape[1] - 2.0)
            snakes[1, x] = max(snakes[1, x], edge - least_gap)
            snakes[0, x] = max(min(snakes[0, x], snakes[1, x] - least_gap), 0.0)
