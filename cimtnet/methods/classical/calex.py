"""CALEX 3.0, after Molinari et al. (2012)."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.compiled import compiled
from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.bands import band_mean
from cimtnet.imaging.crop import lit_window
from cimtnet.imaging.paths import link_points
from cimtnet.imaging.peaks import local_maxima
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.classical.artery import coarse_picture, recognise_artery, strongest_lines, too_shallow
from cimtnet.methods.classical.zone import COLUMN_MM, ROW_MM, Zone, rows

_ROUNDS = 8
_SPIKE_NEIGHBOURS = 5


@dataclass
class Calex(Method):
    name = "calex"

    seed_contrast: float
    zone_above_mm: float
    zone_below_mm: float
    gamma: float
    ceiling: float
    smoothing_mm: float
    neighbourhood_mm: float
    lumen_mean: float
    lumen_deviation: float
    spike_mm: float

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        window = scan.window(region) if region else _sobel_crop(scan.pixels)
        adventitia = recognise_artery(scan, self._link_seed_points(scan, window))
        zone = Zone.cut(scan, adventitia, self.zone_above_mm, self.zone_below_mm, self.gamma, self.ceiling)
        image = zone.blurred(ROW_MM, self.smoothing_mm)
        li, ma = _class_boundaries(image, _fuzzy_k_means(image), self._detect_lumen(zone.image))
        return zone.wall(self._remove_spikes(li), self._remove_spikes(ma))

    def _link_seed_points(self, scan: Scan, window: tuple[slice, slice]) -> list[Contour]:
        """Seeds are the intensity maxima of each column that stand out from what lies above them."""
        picture, grid = coarse_picture(scan, window)
        picture = cv2.GaussianBlur(picture, (0, 0), sigmaX=1.2, sigmaY=1.3)
        above = band_mean(picture, -19, -5)
        contrast = (picture - above) / (picture + 2 * above + 40)
        seeds = local_maxima(picture) & (contrast > self.seed_contrast)
        seeds[too_shallow(picture)] = False
        return strongest_lines(link_points(seeds, 2.2, 5), contrast, grid)

    def _detect_lumen(self, image: np.ndarray) -> np.ndarray:
        """Pixels whose neighbourhood is both dark and even."""
        box = (2 * round(self.neighbourhood_mm / COLUMN_MM / 2) + 1, 2 * rows(self.neighbourhood_mm / 2) + 1)
        mean = cv2.blur(image, box)
        return (mean < self.lumen_mean) & (cv2.blur(image**2, box) - mean**2 < self.lumen_deviation**2)

    def _remove_spikes(self, depths: np.ndarray) -> np.ndarray:
        """Replace a jump, and a column without a boundary, by the mean of its neighbours."""
        x, known = np.arange(len(depths)), np.isfinite(depths)
        if known.mean() < 0.25:
            raise WallNotFoundError("too few columns split into lumen, wall and adventitia")
        sound = known & (np.abs(depths - np.median(depths[known])) <= max(self.spike_mm / ROW_MM, 1))
        sound = sound if sound.any() else known
        return smooth(np.interp(x, x[sound], depths[sound]), _SPIKE_NEIGHBOURS / 2)


def _sobel_crop(pixels: np.ndarray) -> tuple[slice, slice]:
    """From the first to the last row and column with a gradient."""
    return lit_window(cv2.Sobel(pixels, cv2.CV_8U, 1, 1))


@compiled(fastmath=True)
def _fuzzy_k_means(image: np.ndarray) -> np.ndarray:
    """For each column, the centres of its three classes: lumen, intima-media and adventitia."""
    centres = np.empty((image.shape[1], 3))
    for x, centre in enumerate(centres):
        column = image[:, x]
        centre[:] = column.min() + np.array([0, 0.35, 1]) * (column.max() - column.min())
        for _ in range(_ROUNDS):
            sums, weights, nearness = np.zeros(3), np.full(3, 1e-12), np.empty(3)
            for value in column:
                for k in range(3):
                    nearness[k] = 1 / ((value - centre[k]) ** 2 + 1e-9)
                for k in range(3):
                    weight = (nearness[k] / (nearness[0] + nearness[1] + nearness[2])) ** 2
                    sums[k] += weight * value
                    weights[k] += weight
            centre[:] = sums / weights
    return centres


def _class_boundaries(image: np.ndarray, centres: np.ndarray, lumen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """LI where the first class first gives way, MA where the third begins for the last time. NaN for none."""
    columns, depth = np.arange(image.shape[1]), np.arange(len(image) - 1)[:, None]

    def crossings(level: np.ndarray) -> np.ndarray:
        return (image[:-1] <= level) & (image[1:] > level)

    def position(row: np.ndarray, level: np.ndarray, exists: np.ndarray) -> np.ndarray:
        above, below = image[row, columns], image[row + 1, columns]
        return np.where(exists, row + (level - above) / np.maximum(below - above, 1e-6), np.nan)

    low, high = centres[:, :2].mean(axis=1), centres[:, 1:].mean(axis=1)
    into_wall, into_adventitia = crossings(low) & ~lumen[1:], crossings(high)
    li_row, ma_row = into_wall.argmax(axis=0), (into_adventitia * depth).argmax(axis=0)
    apart = into_wall.any(axis=0) & (ma_row - li_row > rows(0.25))
    return position(li_row, low, apart), position(ma_row, high, into_adventitia.max(axis=0))
