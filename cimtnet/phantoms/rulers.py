"""Depth rulers in the many designs that scanner makers use."""

import cv2
import numpy as np


def draw_ruler(rng: np.random.Generator, screen: np.ndarray, area: tuple[slice, slice], period_px: float) -> None:
    """Dots, dashes or ticks on a line, at either edge, beside the picture or over it, with or without numbers."""
    rows, columns = area
    outward = int(rng.choice([-1, 1]))
    edge = columns.stop if outward > 0 else columns.start
    x = int(np.clip(edge + outward * rng.integers(-22, 14), 1, screen.shape[1] - 2))
    grey, thickness = int(rng.integers(160, 256)), int(rng.integers(1, 4))
    short = int(rng.integers(2, 8))
    long, every = short + int(rng.integers(0, 9)), int(rng.choice([1, 2, 2, 5]))
    centred, numbered, on_a_line = rng.random(3) < (0.25, 0.4, 0.25)
    if on_a_line:
        screen[rows, x] = grey
    for index, y in enumerate(
        np.arange(rows.start + rng.integers(2, 12), rows.stop - 2, period_px).round().astype(int)
    ):
        length = long if index % every == 0 else short
        ends = (x - length // 2 - 1, x + length // 2 + 1) if centred else sorted((x, x - outward * length))
        screen[y : y + thickness, max(ends[0], 0) : ends[1] + 1] = grey
        if numbered and index % max(every, 2) == 0:
            corner = x - outward * (long + 12) - 4, int(y) + 4
            cv2.putText(screen, str(index // 2), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.4, grey)
    for y in rng.integers(rows.start, rows.stop, rng.integers(0, 3)):  # the focal depths
        cv2.drawMarker(screen, (x + outward * int(rng.integers(3, 14)), int(y)), grey, cv2.MARKER_TRIANGLE_UP, 7)
