"""Where a traced line really has a dark lumen above it and a bright adventitia below."""

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.wall import Wall
from cimtnet.imaging.straighten import smooth, straighten

_LUMEN_MM = np.linspace(-1.6, -0.3, 6)
_ADVENTITIA_MM = np.linspace(0.1, 0.7, 5)
_MIN_CONTRAST = 10  # grey levels
_MIN_RATIO = 1.4
_FADED = 0.25
_TAPERED = 0.6
_GAP_MM = 1.5


def shows_wall(scan: Scan, wall: Wall) -> np.ndarray:
    """For each column of a wall with a point a column, whether the echoes there are those of a far wall."""
    x, spacing = wall.li.x, scan.spacing
    lumen, adventitia = (
        smooth(straighten(scan.pixels, x, contour.y, offsets / spacing.y_mm).mean(axis=0), 0.5 / spacing.x_mm)
        for contour, offsets in ((wall.li, _LUMEN_MM), (wall.ma, _ADVENTITIA_MM))
    )
    contrast = adventitia - lumen
    lit = (contrast > max(_MIN_CONTRAST, _FADED * np.sort(contrast)[len(x) * 4 // 5])) & (
        adventitia > _MIN_RATIO * lumen
    )
    return lit & (wall.li.y + _LUMEN_MM[0] / spacing.y_mm > 0) & (wall.ma.y < scan.height - 1)


def visible_stretch(scan: Scan, wall: Wall, usable: np.ndarray | bool = True) -> Wall:
    """The longest stretch that shows a wall, is `usable`, and has not tapered away."""
    thickness = wall.ma.y - wall.li.y
    good = shows_wall(scan, wall) & usable & (thickness > _TAPERED * np.sort(thickness)[len(thickness) * 2 // 5])
    x = wall.li.x[longest_run(good, bridge=int(_GAP_MM / scan.spacing.x_mm))]
    if len(x) * scan.spacing.x_mm < LIMITS.wall.shortest_found_mm:
        raise WallNotFoundError(f"no far wall is visible for {LIMITS.wall.shortest_found_mm:g} mm or more")
    return wall.on(x)
