"""What a scanner draws around and over the picture, and screens that show no ultrasound."""

import cv2
import numpy as np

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
    if rng.random() < 0.7:
        x = columns.stop + int(rng.integers(-25, 12))
        screen[rows, x : x + int(rng.integers(0, 2))] = 170
        screen[rows.start : rows.stop : round(5 / mm_per_px), x - 4 : x + 3] = 230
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


def not_ultrasound(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Noise, a page of text, or shaded shapes like those of a photograph or a chart."""
    height, width = shape
    kind = rng.integers(4)
    if kind == 0:
        grain = int(rng.integers(1, 9))
        noise = rng.normal(rng.uniform(0, 160), rng.uniform(1, 80), (height // grain, width // grain))
        return cv2.resize(noise.clip(0, 255).astype(np.uint8), (width, height))
    if kind == 1:
        page = np.zeros(shape, np.uint8)
        for y in range(20, height, int(rng.integers(14, 120))):
            for x in range(0, width, 75):
                write_text(rng, page, x, y)
        return page if rng.random() < 0.5 else 255 - page
    shading = rng.uniform(0, rng.uniform(20, 255), rng.integers(2, 14, 2)).astype(np.uint8)
    picture = cv2.resize(shading, (width, height), interpolation=cv2.INTER_CUBIC)
    for _ in range(rng.integers(2, 25)):
        centre, grey = rng.integers(0, (width, height)).tolist(), int(rng.choice([0, int(rng.integers(256))]))
        axes, thickness = rng.integers(3, (width, height // 4)).tolist(), int(rng.choice([-1, -1, 2, 8]))
        cv2.ellipse(picture, centre, axes, rng.normal(0, 20), 0, 360, grey, thickness)
    grainy = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 3)) + rng.normal(0, rng.uniform(0, 8), shape)
    return grainy.clip(0, 255).astype(np.uint8)
