"""The one rule for whether two lines are a wall: for training's labels, imported contours and every method."""

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.wall import Wall

# Tracing tools round to whole pixels.
_MARGIN_PX = 1
UNDER_FLOW = "colour flow covers the wall; export the frame in B-mode alone"


def valid_wall(wall: Wall, spacing: Spacing, shape: tuple[int, ...] | None = None) -> Wall:
    """The wall with a point at each whole column. `shape` is the image's. Raises `WallNotFoundError`."""
    if shape and not _lies_within(wall, *shape):
        raise WallNotFoundError(f"points lie off the {shape[1]}x{shape[0]} image; give pixels, x before y")
    columns = wall.columns
    if (len(columns) - 1) * spacing.x_mm < LIMITS.wall.shortest_mm:
        raise WallNotFoundError(
            f"LI and MA run together for under {LIMITS.wall.shortest_mm:g} mm; trace both over one stretch"
        )
    wall = wall.on(columns)
    gap_mm = (wall.ma.y - wall.li.y) * spacing.y_mm
    if gap_mm.min() < 0:
        raise WallNotFoundError(
            f"LI lies below MA at column {columns[np.argmin(gap_mm)]:.0f}; swap the two, or add points there"
        )
    if gap_mm.mean() > LIMITS.wall.thickest_mean_mm:
        raise WallNotFoundError(f"LI and MA are {gap_mm.mean():.1f} mm apart, which no wall is; check the scale")
    return wall


def require_no_flow(wall: Wall, scan: Scan) -> None:
    """Flow that touches the traced LI may hide the true one."""
    if scan.flow is None:
        return
    if _columns_touched(scan.flow, wall, scan, LIMITS.wall.flow_clearance_mm, 0).mean() > LIMITS.wall.flow_share:
        raise WallNotFoundError(UNDER_FLOW)


def is_drawn_on(wall: Wall, scan: Scan) -> bool:
    """Erasing a coloured line does not bring back the echoes that it covered."""
    if scan.drawn is None:
        return False
    touched = _columns_touched(scan.drawn, wall, scan, LIMITS.wall.drawn_clearance_mm, LIMITS.wall.drawn_clearance_mm)
    return bool(touched.sum() * scan.spacing.x_mm >= LIMITS.wall.drawn_length_mm)


def _columns_touched(marked: np.ndarray, wall: Wall, scan: Scan, above_mm: float, below_mm: float) -> np.ndarray:
    top, bottom = wall.li.y - above_mm / scan.spacing.y_mm, wall.ma.y + below_mm / scan.spacing.y_mm
    rows = np.arange(max(int(top.min()), 0), min(int(bottom.max()) + 1, scan.height))[:, None]
    return (marked[rows, wall.li.x.astype(int).clip(0, scan.width - 1)] & (rows > top) & (rows < bottom)).any(axis=0)


def _lies_within(wall: Wall, height: int, width: int) -> bool:
    return all(
        min(line.x[0], line.y.min()) >= -_MARGIN_PX
        and line.x[-1] <= width - 1 + _MARGIN_PX
        and line.y.max() <= height - 1 + _MARGIN_PX
        for line in (wall.li, wall.ma)
    )
