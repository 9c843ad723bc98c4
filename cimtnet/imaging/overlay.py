"""A picture of a traced wall that shows its surroundings only, never the screen's banner."""

from collections.abc import Sequence

import cv2
import numpy as np

from cimtnet.core.plaque import DOUBTFUL, PRESENT
from cimtnet.core.scan import Scan
from cimtnet.core.tracing import PlaqueOutline
from cimtnet.core.wall import Contour, Wall

_ABOVE_MM, _BELOW_MM, BESIDE_MM = 2.5, 2.0, 0.5
_MM_PER_PX = 0.035
_MAX_SIDE_PX = 1600
_LI_BGR, _MA_BGR, _REFERENCE_BGR = (0, 160, 255), (255, 200, 60), (90, 255, 90)
_PLAQUE_BGR = {PRESENT: (110, 90, 255), DOUBTFUL: (80, 235, 255)}
_SUBPIXEL_BITS = 4


def draw_overlay(
    scan: Scan, wall: Wall | None, reference: Wall | None = None, plaques: Sequence[PlaqueOutline] = ()
) -> np.ndarray:
    """BGR, with square pixels. LI is orange, MA blue, and the reference dotted green. One wall is needed.

    A plaque is outlined in red, and a doubtful one in yellow.
    """
    plaques = [plaque for plaque in plaques if plaque.verdict in _PLAQUE_BGR]
    walls = [w.on(w.columns) for w in (wall, reference) if w]
    size_mm = np.array([scan.spacing.x_mm, scan.spacing.y_mm])
    near = np.zeros_like(scan.pixels)
    beside, above, below = BESIDE_MM / size_mm[0], _ABOVE_MM / size_mm[1], _BELOW_MM / size_mm[1]
    # A band along the wall: a box around a steep one could reach the banner.
    for w in [*walls, *(plaque.lines for plaque in plaques)]:
        x = np.concatenate([[w.li.x[0] - beside], w.li.x, [w.li.x[-1] + beside]])
        li, ma = np.interp(x, w.li.x, w.li.y), np.interp(x, w.ma.x, w.ma.y)
        top, bottom = np.minimum(li - above, ma - below / 2), np.maximum(ma + below, li + below / 2)
        outline = np.column_stack([np.concatenate([x, x[::-1]]), np.concatenate([top, bottom[::-1]])])
        cv2.fillPoly(near, [outline.round().astype(np.int32)], 255)
    left, first, *extent = cv2.boundingRect(near)
    zoom = size_mm / max(_MM_PER_PX, (extent * size_mm).max() / _MAX_SIDE_PX)
    matrix = np.column_stack([np.diag(zoom), -zoom * (left, first)])
    size = np.maximum(zoom * extent, 1).astype(int).tolist()
    picture = cv2.cvtColor(cv2.warpAffine(scan.picture().pixels & near, matrix, size), cv2.COLOR_GRAY2BGR)

    def on_the_picture(contour: Contour) -> np.ndarray:
        return (np.column_stack([contour.x - left, contour.y - first]) * zoom * 2**_SUBPIXEL_BITS).astype(np.int32)

    for w, is_reference in zip(walls, [False, True] if wall else [True], strict=False):
        for contour, colour in ((w.li, _LI_BGR), (w.ma, _MA_BGR)):
            points = on_the_picture(contour)
            if is_reference:
                for point in points[:: max(round(8 / zoom[0]), 1)].tolist():
                    cv2.circle(picture, point, 2**_SUBPIXEL_BITS, _REFERENCE_BGR, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
            else:
                cv2.polylines(picture, [points], False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    for plaque in plaques:
        outline = np.vstack([on_the_picture(plaque.lines.li), on_the_picture(plaque.lines.ma)[::-1]])
        cv2.polylines(picture, [outline], True, _PLAQUE_BGR[plaque.verdict], 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    return picture
