"""Overviews for ribbon's first network: as scanned, laid into a real neck, cropped, or upside down."""

import numpy as np

from cimtnet.core.scan import Scan
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.models.example import Example
from cimtnet.models.ribbon.strips import OVERVIEW_COLUMN_MM, OVERVIEW_ROW_MM, normalise, overview_grid
from cimtnet.models.stage import Sample
from cimtnet.phantoms.anatomy import ramp

_ROWS, _COLUMNS = 144, 40
_IN_A_REAL_NECK, _UPSIDE_DOWN, _ZOOMED, _NO_FAR_WALL = 0.5, 0.2, 0.07, 0.03
_SUPERFICIAL_MM = 9  # of a cross-section, this much shows skin and muscle and no vessel


def cut_overview(example: Example, rng: np.random.Generator) -> Sample:
    grid = _grid_around_the_wall(example, rng)
    x = grid.columns.centres_px
    far, near = example.labels(x), example.near_labels(x)
    image, rows = grid.sample(example.scan.pixels), grid.rows.from_scan(np.stack([far.middle, near.li]))
    visible, known = np.stack([far.visible, near.visible]), np.stack([far.known, near.known])
    bulb, has_an_up = _in_the_bulb(example, x), example.has_an_up
    if example.backdrop and example.wall and rng.random() < _IN_A_REAL_NECK:
        _lay_into(image, example.backdrop, grid.rows.from_scan(near.ma), grid.rows.from_scan(far.ma), rng)

    crop, li_rows = rng.random(), grid.rows.from_scan(far.li)[far.visible > 0.5]
    if len(li_rows) and crop < _ZOOMED + _NO_FAR_WALL:
        edge = max(int(li_rows.min() - rng.uniform(1, 3.5) / OVERVIEW_ROW_MM), 0)
        has_an_up = False
        if crop < _ZOOMED:
            image[:edge] = 0
            visible[1] *= rows[1] > edge + 3
        else:
            image[edge:] = 0
            visible[0], visible[1], known[0] = 0, 0, 1
            known[1], bulb[:] = 0, 0
    visible *= (rows > 0) & (rows < _ROWS - 1)

    upside_down = has_an_up and rng.random() < _UPSIDE_DOWN
    if upside_down:  # the view is refused, so its walls need no labels
        image, known = image[::-1], 0 * known
    view = np.array([upside_down, example.is_cross_section])
    return {
        "image": normalise(image)[None],
        "rows": rows,
        "visible": visible,
        "known": known,
        "bulb": bulb,
        "view": view,
    }


def _grid_around_the_wall(example: Example, rng: np.random.Generator) -> Grid:
    whole, x = overview_grid(example.scan), np.array([example.random_column(rng)])

    def around(axis: Axis, px: np.ndarray, count: int) -> Axis:
        first = axis.from_scan(px)[0] - rng.uniform(0.3, 0.8) * count
        first = np.clip(first, min(axis.count - count, 0), max(axis.count - count, 0)) + rng.uniform(-1, 1)
        return axis.part(first, count)

    return Grid(around(whole.rows, example.labels(x).middle, _ROWS), around(whole.columns, x, _COLUMNS))


def _in_the_bulb(example: Example, x: np.ndarray) -> np.ndarray:
    if not (example.bulb and example.wall):
        return np.zeros(len(x))
    past_mm = (example.bulb.start_px - x) * example.scan.spacing.x_mm * (1 if example.bulb.on_left else -1)
    pictured = (x > max(example.wall.li.x[0], 0)) & (x < min(example.wall.li.x[-1], example.scan.width))
    return ramp(0.5 + past_mm / (2 * OVERVIEW_COLUMN_MM)) * pictured


def _lay_into(image: np.ndarray, neck: Scan, near_ma: np.ndarray, far_ma: np.ndarray, rng: np.random.Generator) -> None:
    """Real muscle and fascia above the artery and real depths below it, drawn out sideways as if seen lengthwise."""
    rows, pictured = np.arange(_ROWS)[:, None], image > 0
    step_px = OVERVIEW_ROW_MM / neck.spacing.y_mm
    column_px = rng.uniform(0.25, 0.75) * neck.width / _COLUMNS
    columns = Axis(rng.uniform(0.1, 0.2) * neck.width, column_px, _COLUMNS)
    brightness = np.float32(np.sqrt(image[pictured].mean() / 30) * rng.uniform(0.7, 1.4)) if pictured.any() else 1
    top, bottom = near_ma - rng.uniform(2, 6), far_ma + rng.uniform(4, 9)
    first_row = top.mean() - rng.uniform(0.5, 1.1) * _SUPERFICIAL_MM / OVERVIEW_ROW_MM
    above = Axis(-first_row * step_px, step_px, _ROWS)
    below = Axis(rng.uniform(0.35, 0.6) * neck.height - bottom.mean() * step_px, step_px, _ROWS)
    for depths, share in ((above, ramp((top - rows) / 3)), (below, ramp((rows - bottom) / 3))):
        if rng.random() < 0.75:
            real = (brightness * Grid(depths, columns).sample(neck.pixels)).clip(0, 255)
            image += share * pictured.any(axis=0) * (real - image)
