"""What the first network says of a whole scan: which view it is, and the artery's walls, plaque and bulb."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import MAY_BE_UPSIDE_DOWN
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Region, Scan
from cimtnet.core.stretches import longest_run
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.crop import lit_window
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.learned import Network
from cimtnet.models.ribbon.strips import OVERVIEW_COLUMN_MM, OVERVIEW_ROW_MM, Course, normalise, overview_grid

MAPS = ("lumen", "wall", "plaque", "bulb")
NO_ARTERY = "no artery is visible; the image should show its far wall lengthwise"
_FEWEST_ROWS = 96  # a zoom is padded with black, as in training
_INSIDE, _SHOWS = 0.3, 0.5
_EDGE_ROWS, _WALL_ROWS = 3, 28


def sample_overview(scan: Scan, grid: Grid) -> np.ndarray:
    """Two columns of grey values for each column of the maps."""
    step_px = grid.columns.step_px / 2
    return Grid(grid.rows, Axis(grid.columns.start_px - step_px / 2, step_px, 2 * grid.columns.count)).sample(
        scan.pixels
    )


def view_flags(
    upside_down: float, cross_section: float, doubtful: float = LIMITS.model.doubtful_view
) -> tuple[str, ...]:
    """From the probabilities of those views. Refuses a wrong one, and says which it is."""
    if cross_section > LIMITS.model.wrong_view:
        raise WallNotFoundError("this is a cross-section; the image should show the artery lengthwise")
    if upside_down > LIMITS.model.wrong_view:
        raise WallNotFoundError("the image appears to be upside down; export it with the probe at the top")
    return (MAY_BE_UPSIDE_DOWN,) if upside_down > doubtful else ()


@dataclass(frozen=True)
class RoughWall:
    """At the columns `x`: its lines in px, and the probabilities that it shows and that it has plaque."""

    x: np.ndarray
    li_px: np.ndarray
    ma_px: np.ndarray
    presence: np.ndarray
    plaque: np.ndarray

    @property
    def shows(self) -> np.ndarray:
        return self.presence > _SHOWS

    def lines_within(self, columns: slice) -> Wall:
        """Where the wall shows, among those columns of the scan."""
        shown = self.x[longest_run(self.shows, bridge=2)]
        x = np.arange(max(np.ceil(shown[0]), columns.start), min(shown[-1], columns.stop)) if len(shown) else shown
        if len(x) < 2:
            raise WallNotFoundError(NO_ARTERY)
        return Wall.from_depths(x, np.interp(x, self.x, self.li_px), np.interp(x, self.x, self.ma_px))


@dataclass(frozen=True)
class VesselMap:
    """The artery from end to end. For each column of the walls: the probability of the `lumen`, and of the `bulb`."""

    far: RoughWall
    near: RoughWall
    lumen: np.ndarray
    bulb: np.ndarray
    flags: tuple[str, ...]

    @classmethod
    def read(cls, network: Network, scan: Scan, region: Region | None) -> "VesselMap":
        """Of the likeliest artery that reaches into the region. Raises `WallNotFoundError`."""
        grid = overview_grid(scan, lit_window(scan.pixels), _FEWEST_ROWS)
        output = network(normalise(sample_overview(scan, grid))[None, None])[0]
        flags = view_flags(*output[-2:, 0])
        maps = output[:-2].reshape(len(MAPS), grid.rows.count, -1)
        inside = _likeliest_lumen(maps[0], maps[2], grid.inside(_reach_of(region, scan)))
        columns = np.flatnonzero(inside.any(axis=0))
        inside, maps = inside[:, columns], maps[:, :, columns]
        x, lumen = grid.columns.to_scan(columns), (maps[0] * inside).max(axis=0).clip(_INSIDE)

        is_blood = inside & (maps[0] >= lumen / 2)
        top, bottom = is_blood.argmax(axis=0), len(inside) - 1 - is_blood[::-1].argmax(axis=0)
        far, near = (
            _wall_beyond(edge, outward, maps, lumen, x, grid.rows) for edge, outward in ((bottom, 1), (top, -1))
        )
        in_bulb = (maps[3] * is_blood).sum(axis=0) / (maps[0] * is_blood).sum(axis=0).clip(_INSIDE)
        return cls(far, near, lumen, in_bulb.clip(0, 1), flags)

    @property
    def far_course(self) -> Course:
        return Course(Contour(self.far.x, smooth((self.far.li_px + self.far.ma_px) / 2, 1)), self.lumen)

    def near_course(self, far_li: Contour) -> Course | None:
        """Over the columns of the far wall."""
        near = self.near
        over = (near.x >= far_li.x[0]) & (near.x <= far_li.x[-1])
        if over.sum() < 2 or near.presence[over].max() < _INSIDE:
            return None
        return Course(Contour(near.x[over], smooth(near.li_px, 1)[over]), near.presence[over])


def _reach_of(region: Region | None, scan: Scan) -> tuple[slice, slice]:
    """A region may hold the far wall alone, and the lumen lies above that."""
    rows, columns = scan.window(region)
    return slice(rows.start - round(2 / scan.spacing.y_mm), rows.stop), columns


def _likeliest_lumen(lumen: np.ndarray, plaque: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """One connected piece, with its plaques, so that it cannot jump to another vessel."""
    _, pieces = cv2.connectedComponents((lumen + plaque > _INSIDE).view(np.uint8), connectivity=4)
    weights = np.bincount(pieces.ravel(), (lumen**4 * allowed).ravel())
    weights[0] = 0
    inside = pieces == weights.argmax()
    is_long_enough = inside.any(axis=0).sum() * OVERVIEW_COLUMN_MM >= LIMITS.wall.shortest_found_mm
    if not (is_long_enough and weights.max() * OVERVIEW_ROW_MM * OVERVIEW_COLUMN_MM >= LIMITS.model.least_lumen_mm2):
        raise WallNotFoundError(NO_ARTERY)
    return inside


def _wall_beyond(
    edge: np.ndarray, outward: int, maps: np.ndarray, presence: np.ndarray, x: np.ndarray, rows: Axis
) -> RoughWall:
    """`edge` is the lumen's last row in each column. Adding up probabilities places the lines between rows."""
    steps = np.arange(1 - _EDGE_ROWS, _WALL_ROWS)[:, None]
    lumen, wall, plaque = maps[:3, (edge + outward * steps).clip(0, rows.count - 1), np.arange(len(x))]
    li = edge + outward * ((lumen[: 2 * _EDGE_ROWS] / presence).clip(0, 1).sum(axis=0) - _EDGE_ROWS + 0.5)
    wall = np.maximum(wall, plaque)
    thickness = (wall / presence).clip(0, 1).sum(axis=0).clip(1)
    shows = wall.sum(axis=0).clip(0, 1) * presence
    return RoughWall(x, rows.to_scan(li), rows.to_scan(li + outward * thickness), shows, plaque.max(axis=0))
