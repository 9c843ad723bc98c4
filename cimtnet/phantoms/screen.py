"""What a scanner draws around and over the picture."""

import cv2
import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.core.wall import Contour, Wall
from cimtnet.phantoms.rulers import draw_ruler
from cimtnet.phantoms.shapes import ripple

RULER_MM = 5.0
_SUBPIXEL_BITS = 3
_THIN_PX, _BOLD_PX = (1, 1, 1, 2), (2, 2, 3)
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


def draw_lines(rng: np.random.Generator, scan: Scan, wall: Wall | None, *, bold: bool = False) -> tuple[Contour, ...]:
    """Burn a scanner's own tracing, an ECG or the edges of a measuring box into the scan's pixels."""
    x, spacing = np.arange(scan.width, dtype=float), scan.spacing
    wall_px = np.interp(x, wall.li.x, wall.li.y) if wall else np.full(len(x), scan.height / 2)
    centre_px, reach_px = rng.uniform(0.25, 0.75) * scan.width, rng.uniform(4, 14) / spacing.x_mm
    stretch = np.abs(x - centre_px) < reach_px
    kind = rng.random()
    if wall and kind < 0.55:
        depths = [wall_px, np.interp(x, wall.ma.x, wall.ma.y)]
        errors_mm = [rng.normal(0, 0.16) + rng.uniform(0, 0.1) * ripple(rng, x * spacing.x_mm, 4) for _ in depths]
        depths = [depth + error_mm / spacing.y_mm for depth, error_mm in zip(depths, errors_mm, strict=True)]
        depths = depths if rng.random() < 0.8 else [depths[rng.integers(2)]]
    elif kind < 0.88:
        baseline_px = rng.choice(wall_px) + rng.normal(0, rng.choice([0.6, 2, 7])) / spacing.y_mm
        depths, stretch = [baseline_px - _ecg_mm(rng, x * spacing.x_mm) / spacing.y_mm], x >= 0
    else:
        depths = [
            np.full(len(x), wall_px[stretch].mean() + side * rng.uniform(1, 3) / spacing.y_mm) for side in (-1, 1)
        ]
    lines = tuple(Contour(x[stretch], depth[stretch]) for depth in depths)
    _burn_in(rng, scan.pixels, lines, _BOLD_PX if bold else _THIN_PX)
    return lines


def draw_bold_marks(rng: np.random.Generator, scan: Scan, wall: Wall) -> tuple[Contour, ...]:
    """Lines as thick as an echo, a label across the wall, or a translucent band over it."""
    kind = rng.random()
    if kind < 0.55:
        return draw_lines(rng, scan, wall, bold=True)
    centre_px = rng.choice(wall.li.x)
    return _label_the_wall(rng, scan, wall, centre_px) if kind < 0.85 else _tint_the_wall(rng, scan, wall, centre_px)


def _label_the_wall(rng: np.random.Generator, scan: Scan, wall: Wall, centre_px: float) -> tuple[Contour, ...]:
    text, font = " ".join(rng.choice(_WORDS, rng.integers(1, 3))), (cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.35, 0.8))
    (width, height), _ = cv2.getTextSize(text, *font, 1)
    left, base = centre_px - width / 2, np.interp(centre_px, wall.li.x, wall.li.y) + rng.normal(0.2, 0.7) * height
    cv2.putText(scan.pixels, text, (int(left), int(base)), *font, int(rng.integers(130, 256)), 1, cv2.LINE_AA)
    return tuple(Contour(np.array([left, left + width]), np.full(2, base - share * height)) for share in (0, 0.5, 1))


def _tint_the_wall(rng: np.random.Generator, scan: Scan, wall: Wall, centre_px: float) -> tuple[Contour, ...]:
    x = centre_px + np.linspace(-1, 1, 20) * rng.uniform(3, 8) / scan.spacing.x_mm
    li, ma = (Contour(x, np.interp(x, line.x, line.y) + rng.normal(0, 2)) for line in (wall.li, wall.ma))
    outline = np.vstack([np.column_stack([x, li.y]), np.column_stack([x, ma.y])[::-1]]).round().astype(np.int32)
    filled, opacity = cv2.fillPoly(scan.pixels.copy(), [outline], int(rng.integers(130, 256))), rng.uniform(0.3, 0.8)
    cv2.addWeighted(filled, opacity, scan.pixels, 1 - opacity, 0, scan.pixels)
    return li, ma


def _ecg_mm(rng: np.random.Generator, x_mm: np.ndarray) -> np.ndarray:
    """An R wave and a T wave a beat."""
    phase = (x_mm / rng.uniform(6, 16) + rng.random()) % 1
    r_wave, t_wave = np.exp(-(((phase - 0.2) / 0.02) ** 2)), np.exp(-(((phase - 0.5) / 0.06) ** 2))
    return rng.uniform(1, 4) * (r_wave + 0.25 * t_wave) + rng.uniform(0, 0.08) * ripple(rng, x_mm, 3)


def _burn_in(rng: np.random.Generator, pixels: np.ndarray, lines: tuple[Contour, ...], widths: tuple[int, ...]) -> None:
    """Solid or dotted, with hard or smooth edges. A colour that was saved as grey may be darker than the echoes."""
    thickness, smooth = int(rng.choice(widths)), rng.random() < 0.5
    dash_px = int(rng.integers(2, 7)) if rng.random() < 0.25 else len(pixels[0])
    for line in lines:
        grey = 255 if rng.random() < 0.35 else int(rng.integers(70, 256))
        points = (np.column_stack([line.x, line.y]) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
        dashes = [points[first : first + dash_px] for first in range(0, len(points), 2 * dash_px)]
        cv2.polylines(pixels, dashes, False, grey, thickness, cv2.LINE_AA if smooth else cv2.LINE_8, _SUBPIXEL_BITS)
