"""Between a wall and the area that it covers, drawn as a binary mask or as a polygon."""

import cv2
import numpy as np

from cimtnet.core.errors import NoContourError
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Wall
from cimtnet.imaging.straighten import smooth

_SECOND_WALL_SHARE = 0.25
_STAIR_SIGMA_PX = 2.0
_BRIDGED_GAP_MM = 1.0  # a slip of the brush
_END_MM, _TAPERED = 5.0, 0.8


def mask_of(wall: Wall, shape: tuple[int, ...]) -> np.ndarray:
    """255 at the pixels whose centres lie between LI and MA, and 0 elsewhere."""
    x = wall.columns
    wall = wall.on(x[(x >= 0) & (x < shape[1])])
    mask, rows = np.zeros(shape, np.uint8), np.arange(shape[0])[:, None]
    mask[:, wall.li.x.astype(int)] = 255 * ((rows >= wall.li.y) & (rows < wall.ma.y))
    return mask


def wall_of_mask(mask: np.ndarray, spacing: Spacing) -> Wall | None:
    """The upper and lower edge of the largest area above 0, without their stairs. None for an empty mask."""
    gap = np.ones((1, 2 * round(_BRIDGED_GAP_MM / spacing.x_mm / 2) + 1), np.uint8)
    marked = (mask > 0).view(np.uint8)
    bridged = np.where(marked.any(axis=0), marked, cv2.morphologyEx(marked, cv2.MORPH_CLOSE, gap))
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(bridged)
    if count < 2:
        return None
    largest, *others = 1 + np.argsort(-boxes[1:, cv2.CC_STAT_AREA])
    left, _, width, _, area = boxes[largest]
    for other_left, _, other_width, _, other_area in boxes[others]:
        overlap = min(left + width, other_left + other_width) - max(left, other_left)
        if other_area > _SECOND_WALL_SHARE * area and overlap > other_width / 2:
            raise NoContourError("it marks two walls, one above the other; keep the far wall alone")
    if width < 2:
        return None
    piece = labels[:, left : left + width] == largest
    li, ma = piece.argmax(axis=0) - 0.5, len(piece) - piece[::-1].argmax(axis=0) - 0.5
    kept = _between_end_caps(ma - li, spacing)
    x = np.arange(left, left + width)[kept]
    return Wall.from_depths(x, smooth(li[kept], _STAIR_SIGMA_PX), smooth(ma[kept], _STAIR_SIGMA_PX))


def wall_of_polygon(points: np.ndarray, spacing: Spacing) -> Wall:
    """Where each whole column enters and leaves the polygon of (x, y) `points`."""
    x = np.arange(np.ceil(points[:, 0].min()), np.floor(points[:, 0].max()) + 1)
    li, ma = np.full(len(x), np.inf), np.full(len(x), -np.inf)
    for edge in zip(points.tolist(), np.roll(points, 1, axis=0).tolist(), strict=True):
        (left, left_y), (right, right_y) = sorted(edge)
        crossed = slice(np.searchsorted(x, left), np.searchsorted(x, right, "right"))
        depth = np.interp(x[crossed], (left, right), (left_y, right_y))
        li[crossed], ma[crossed] = np.minimum(li[crossed], depth), np.maximum(ma[crossed], depth)
    kept = _between_end_caps(ma - li, spacing) if len(x) > 1 else slice(None)
    return Wall.from_depths(x[kept], li[kept], ma[kept])


def _between_end_caps(thickness: np.ndarray, spacing: Spacing) -> slice:
    """An outline closes with a slanted or rounded cap at each end, which is neither LI nor MA."""
    end = round(_END_MM / spacing.x_mm)

    def cap(from_end: np.ndarray) -> int:
        return int(np.argmax(from_end >= _TAPERED * np.median(from_end[:end])))

    first, stop = cap(thickness), len(thickness) - cap(thickness[::-1])
    return slice(first, stop) if stop - first > 1 else slice(None)
