"""What a scanner draws around and over the picture."""

import cv2
import numpy as np

from cimtnet.phantoms.rulers import draw_ruler

RULER_MM = 5.0
_WORDS = ("LCCA", "RCCA LS", "Map 3", "DynRg 55dB", "Gain 48", "L12-5", "MI 0.7", "FR 32Hz", "0.07 cm", "2D")


def write_text(rng: np.random.Generator, screen: np.ndarray, x: float, y: float) -> None:
    text, grey = str(rng.choice(_WORDS)), int(rng.integers(150, 256))
    cv2.putText(screen, text, (int(x), int(y)), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.35, 0.65), grey)


def decorate(rng: np.random.Generator, screen: np.ndarray, area: tuple[slice, slice], mm_per_px: float) -> None:
    """Add a banner, settings, a ruler and a grey bar around `area`, and sometimes a label inside it."""
    rows, columns = area
    height, width = screen.shape
    if rng.random() < 0.4:
        screen[: int(rows.start * 0.7)] = rng.integers(30, 250)
    for line in range(rng.integers(0, 8)):
        write_text(rng, screen, 2, rows.start + 18 * (line + 1))
    for _ in range(rng.integers(0, 3)):
        write_text(rng, screen, rng.uniform(0, width), rng.uniform(0, height))
    if rng.random() < 0.85:
        draw_ruler(rng, screen, area, RULER_MM / mm_per_px)
    if rng.random() < 0.5 and width - columns.stop > 30:
        bar = screen[rows.start : rows.start + 200, -22:-10]
        bar[:] = np.linspace(255, 0, len(bar))[:, None]


def draw_calipers(rng: np.random.Generator, screen: np.ndarray, x: int, depths_px: tuple[float, float]) -> None:
    """Two crosses, placed carelessly so that they do not give the contours away."""
    size = int(rng.integers(9, 18))
    for depth in depths_px:
        centre = (x + int(rng.integers(-1, 2)), round(depth + rng.normal(0, 2.5)))
        cv2.drawMarker(screen, centre, 0, cv2.MARKER_CROSS, size, 2)
        cv2.drawMarker(screen, centre, int(rng.integers(150, 256)), cv2.MARKER_CROSS, size, 1)
