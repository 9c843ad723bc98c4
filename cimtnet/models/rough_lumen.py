"""Where the near wall lies over a traced far wall, to about half a millimetre. Tracings seldom say."""

import cv2
import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.paths import best_path
from cimtnet.imaging.straighten import smooth, straighten

_ROW_MM, _COLUMN_MM = 0.2, 1.0
_HEIGHTS_MM = np.arange(1.0, 14.0, _ROW_MM)
_NARROWEST_MM = 3.2
_EDGE_ROWS = 4
# For each row of the lumen, by how much brighter than haze it is. The far adventitia's brightness is 1.
_ECHO_COST, _HAZE = 0.25, 0.4
_BEND_COST = 0.04


def rough_near_li(scan: Scan, wall: Wall) -> Contour:
    """Going up from the far wall: the smooth curve with the most rise in brightness, and the least echo below it."""
    spacing, x = scan.spacing, wall.li.x
    course = smooth(wall.ma.y - np.median(wall.ma.y - wall.li.y), 2 / spacing.x_mm)
    columns = max(round(len(x) * spacing.x_mm / _COLUMN_MM), 2)
    strip = straighten(cv2.blur(scan.pixels, (1, 3)), x, course, -_HEIGHTS_MM / spacing.y_mm)
    strip = np.sqrt(cv2.resize(strip, (columns, len(strip)), interpolation=cv2.INTER_AREA))
    adventitia = np.sqrt(straighten(scan.pixels, x, wall.ma.y, np.array([0.3]) / spacing.y_mm).mean())
    blood = np.median(strip[_HEIGHTS_MM < _NARROWEST_MM])
    echo = (strip - blood).clip(0) / max(adventitia - blood, 1)
    below = np.cumsum(echo, axis=0)
    padded = np.pad(below, ((_EDGE_ROWS, _EDGE_ROWS), (0, 0)), "edge")
    rise = (padded[2 * _EDGE_ROWS :] - 2 * below + padded[: -2 * _EDGE_ROWS]) / _EDGE_ROWS
    merit = np.where(
        _HEIGHTS_MM[:, None] > _NARROWEST_MM, rise - _ECHO_COST * np.cumsum((echo - _HAZE).clip(0), axis=0), -1.0
    )
    _, rows = best_path(merit.astype(float), 2, _BEND_COST, False)
    heights_mm = np.interp(x, np.linspace(x[0], x[-1], columns), smooth(_HEIGHTS_MM[rows], 1))
    return Contour(x, course - heights_mm / spacing.y_mm)
