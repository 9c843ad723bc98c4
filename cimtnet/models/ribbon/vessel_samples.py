"""Overviews for ribbon's first network: as scanned, laid into a real neck, cropped, or upside down."""

import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Scan
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.models.example import Example
from cimtnet.models.ribbon.strips import OVERVIEW_ROW_MM, normalise, overview_grid
from cimtnet.models.ribbon.vessel_map import MAPS, sample_overview
from cimtnet.models.stage import Sample
from cimtnet.phantoms.shapes import ramp

_ROWS, _COLUMNS = 128, 40
_IN_A_REAL_NECK, _UPSIDE_DOWN, _ZOOMED, _NO_FAR_WALL = 0.5, 0.12, 0.06, 0.03
_SUPERFICIAL_MM = 9  # of a cross-section, this much shows skin and muscle and no vessel
# In rows: about a real scan's rough near wall, and beside its tracing, where the artery may go anywhere.
_ROUGH_ROWS, _NEAR_WALL_ROWS, _UNTRACED_ROWS = 2.5, 2.4, 14
_PLAQUE_TIP_COLUMNS = 0.7
_BEFORE_A_PAINTED_BULB_MM = 12


def cut_overview(example: Example, rng: np.random.Generator) -> Sample:
    grid = _grid_around_the_wall(example, rng)
    image = sample_overview(example.scan, grid)
    maps, known = _maps(example, grid)
    has_an_up = example.has_an_up
    x = grid.columns.centres_px
    far, near = example.labels(x), example.near_labels(x)
    if example.backdrop and example.wall and rng.random() < _IN_A_REAL_NECK:
        near_ma, far_ma = (grid.rows.from_scan(depths).repeat(2) for depths in (near.ma, far.ma))
        _lay_into(image, example.backdrop, near_ma, far_ma, rng)

    crop, li_rows = rng.random(), grid.rows.from_scan(far.li)[far.visible > 0.5]
    if len(li_rows) and crop < _ZOOMED + _NO_FAR_WALL:
        edge = max(int(li_rows.min() - rng.uniform(1, 3.5) / OVERVIEW_ROW_MM), 0)
        has_an_up = False
        if crop < _ZOOMED:
            image[:edge], maps[:, :edge] = 0, 0
        else:  # an artery without its far wall is of no use
            image[edge:], maps[:] = 0, 0

    upside_down = has_an_up and rng.random() < _UPSIDE_DOWN
    if upside_down:  # the view is refused, so it needs no maps
        image, known = image[::-1], 0 * known
    view = np.array([upside_down, example.is_cross_section])
    return {"image": normalise(image)[None], "maps": maps, "known": known, "view": view}


def _grid_around_the_wall(example: Example, rng: np.random.Generator) -> Grid:
    whole, x = overview_grid(example.scan), np.array([example.random_column(rng)])

    def around(axis: Axis, px: np.ndarray, count: int) -> Axis:
        first = axis.from_scan(px)[0] - rng.uniform(0.35, 0.8) * count
        first = np.clip(first, min(axis.count - count, 0), max(axis.count - count, 0)) + rng.uniform(-1, 1)
        return axis.part(first, count)

    return Grid(around(whole.rows, example.labels(x).middle, _ROWS), around(whole.columns, x, _COLUMNS))


def _between(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """The share of each cell that lies between two rows, which are given for each column."""
    rows = np.arange(_ROWS, dtype=np.float32)[:, None]
    return (np.minimum(bottom, rows + 0.5) - np.maximum(top, rows - 0.5)).clip(0, 1)


def _maps(example: Example, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """What each cell is, and where that is known. A label that nobody gave is unknown, not negative."""
    x, to_rows = grid.columns.centres_px, grid.rows.from_scan
    far, lumen = example.labels(x), example.lumen_labels(x)
    near_li, li, ma = to_rows(lumen.li), to_rows(far.li), to_rows(far.ma)
    near_ma, near_shows = near_li - _NEAR_WALL_ROWS, lumen.visible
    if example.near_wall:
        near = example.near_labels(x)
        near_ma, near_shows = to_rows(near.ma), near.visible
    shows = lumen.visible if example.lumen else far.visible
    plaque = _plaque_map(example, grid)
    maps = {
        "lumen": _between(near_li, li) * lumen.visible,
        "wall": np.maximum(_between(li, ma) * shows + _between(near_ma, near_li) * near_shows, plaque),
        "plaque": plaque,
        "bulb": _between(near_ma, ma) * lumen.visible * _in_the_bulb(example, x),
    }
    known = dict.fromkeys(MAPS, np.ones_like(plaque))
    if not example.wall and not example.is_known_everywhere:
        known = {"lumen": plaque, "wall": plaque, "plaque": known["plaque"], "bulb": 0 * plaque}
    elif not example.is_known_everywhere:
        known = _known_of_a_real_scan(example, x, far.known, near_li if example.lumen else li, ma, plaque)
    # A wall that is thick throughout is plaque by its thickness alone, which the fine strip measures.
    is_thick = (ma - li) * OVERVIEW_ROW_MM > LIMITS.plaque.thick_mm - 0.2
    known["plaque"] = known["plaque"] * (1 - is_thick * (plaque.max(axis=0) == 0) * _between(near_ma - 1, ma + 1))
    return np.stack([maps[name] for name in MAPS]), np.stack([known[name] for name in MAPS])


def _known_of_a_real_scan(
    example: Example, x: np.ndarray, traced: np.ndarray, near_li: np.ndarray, ma: np.ndarray, plaque: np.ndarray
) -> dict[str, np.ndarray]:
    """The traced columns but for the rough near wall, and all that lies far from the artery."""
    assert example.wall
    top = near_li if example.lumen else np.full_like(ma, -_ROWS)
    elsewhere = 1 - _between(top - _UNTRACED_ROWS, ma + _UNTRACED_ROWS)
    about_near_wall = _between(top - _NEAR_WALL_ROWS - _ROUGH_ROWS, near_li + _ROUGH_ROWS * bool(example.lumen))
    sure = np.maximum(traced * (1 - about_near_wall * (1 - plaque)), elsewhere)
    left, right = example.wall.li.x[[0, -1]]
    if example.bulb:
        in_no_other_bulb = example.bulb.past_px(x) * example.scan.spacing.x_mm > -_BEFORE_A_PAINTED_BULB_MM
    else:  # a tracing is of the common carotid, but its ends may run into the bulb
        in_no_other_bulb = np.abs(x - (left + right) / 2) < (right - left) / 4
    return {
        "lumen": sure,
        # Where the near wall lies is rough, but it is there.
        "wall": np.maximum(sure, 0.2 * traced * bool(example.lumen)),
        "plaque": np.maximum(sure, 0.5 * traced * bool(example.lumen)),
        "bulb": np.maximum(traced * in_no_other_bulb, elsewhere),
    }


def _plaque_map(example: Example, grid: Grid) -> np.ndarray:
    x, found = grid.columns.centres_px, np.zeros((_ROWS, _COLUMNS), np.float32)
    for plaque in example.plaques:
        li, ma = (grid.rows.from_scan(np.interp(x, line.x, line.y)) for line in (plaque.lines.li, plaque.lines.ma))
        inside_px = np.minimum(x - plaque.lines.li.x[0], plaque.lines.li.x[-1] - x)
        inside = ramp(inside_px / grid.columns.step_px / _PLAQUE_TIP_COLUMNS) * (x >= 0) * (x < example.scan.width)
        found = np.maximum(found, _between(np.minimum(li, ma), np.maximum(li, ma)) * inside)
    return found


def _in_the_bulb(example: Example, x: np.ndarray) -> np.ndarray:
    past_mm = example.bulb.past_px(x) * example.scan.spacing.x_mm if example.bulb else np.full(len(x), -np.inf)
    return ramp(0.5 + past_mm / 2)


def _lay_into(image: np.ndarray, neck: Scan, near_ma: np.ndarray, far_ma: np.ndarray, rng: np.random.Generator) -> None:
    """Real muscle and fascia above the artery and real depths below it, drawn out sideways as if seen lengthwise."""
    rows, pictured = np.arange(_ROWS)[:, None], image > 0
    step_px = OVERVIEW_ROW_MM / neck.spacing.y_mm
    column_px = rng.uniform(0.25, 0.75) * neck.width / image.shape[1]
    columns = Axis(rng.uniform(0.1, 0.2) * neck.width, column_px, image.shape[1])
    brightness = np.float32(np.sqrt(image[pictured].mean() / 30) * rng.uniform(0.7, 1.4)) if pictured.any() else 1
    top, bottom = near_ma - rng.uniform(2, 6), far_ma + rng.uniform(4, 9)
    first_row = top.mean() - rng.uniform(0.5, 1.1) * _SUPERFICIAL_MM / OVERVIEW_ROW_MM
    above = Axis(-first_row * step_px, step_px, _ROWS)
    below = Axis(rng.uniform(0.35, 0.6) * neck.height - bottom.mean() * step_px, step_px, _ROWS)
    for depths, share in ((above, ramp((top - rows) / 3)), (below, ramp((rows - bottom) / 3))):
        if rng.random() < 0.75:
            real = (brightness * Grid(depths, columns).sample(neck.pixels)).clip(0, 255)
            image += share * pictured.any(axis=0) * (real - image)
