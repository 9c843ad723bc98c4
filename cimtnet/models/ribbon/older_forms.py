"""What the first network says of a whole scan: which view it is, where the walls run, and where the bulb begins."""

from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import MAY_BE_UPSIDE_DOWN
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Region, Scan
from cimtnet.core.stretches import longest_run, runs
from cimtnet.core.tracing import Bulb
from cimtnet.core.wall import Contour
from cimtnet.imaging.crop import lit_window
from cimtnet.imaging.grid import Grid
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.learned import Network
from cimtnet.models.ribbon.strips import OVERVIEW_COLUMN_MM, OVERVIEW_ROW_MM, Strip, normalise, overview_grid

_RIDGE_PROBABILITY = 0.02
_COURSE_MM = 1.5
_FEWEST_ROWS = 96  # a zoom is padded with black, as in training
_NARROWEST_LUMEN_MM = 1.5
_RIVAL_NEAR_WALL = 0.3  # of two, the lower one bounds the lumen
_SHORTEST_BULB_COLUMNS, _BULB_BEYOND_WALL_COLUMNS = 3, 4


@dataclass(frozen=True)
class Ridge:
    """A wall's rough course in the scan, and its probability at each point."""

    line: Contour
    presence: np.ndarray

    @property
    def sure_part(self) -> Contour | None:
        sure = longest_run(self.presence > 0.5, bridge=2)
        return Contour(self.line.x[sure], self.line.y[sure]) if sure.stop - sure.start > 1 else None

    @classmethod
    def along(cls, line: Contour, strip: Strip, scan: Scan) -> "Ridge":
        """A smooth course near a traced line."""
        count = max(round((line.x[-1] - line.x[0]) * scan.spacing.x_mm / strip.column_mm), 1) + 1
        x = np.linspace(line.x[0], line.x[-1], count)
        return cls(Contour(x, smooth(np.interp(x, line.x, line.y), _COURSE_MM / strip.column_mm)), np.ones(count))


@dataclass(frozen=True)
class Overview:
    """Probabilities on `grid`: of the far wall's middle and the near LI in a cell, and of the bulb in a column."""

    scan: Scan
    grid: Grid
    far: np.ndarray
    near: np.ndarray | None = None
    bulb_columns: np.ndarray | None = None
    upside_down: float = 0.0
    cross_section: float = 0.0

    @classmethod
    def read(cls, network: Network, scan: Scan, *, whole_artery: bool = True) -> "Overview":
        grid = overview_grid(scan, lit_window(scan.pixels), _FEWEST_ROWS) if whole_artery else overview_grid(scan)
        output, rows = network(normalise(grid.sample(scan.pixels))[None, None])[0, 0], grid.rows.count
        if not whole_artery:
            return cls(scan, grid, output)
        return cls(scan, grid, output[:rows], output[rows : 2 * rows], output[-3], output[-2, 0], output[-1, 0])

    @property
    def flags(self) -> tuple[str, ...]:
        return (MAY_BE_UPSIDE_DOWN,) if self.upside_down > LIMITS.model.doubtful_view else ()

    def far_wall(self, region: Region | None) -> Ridge:
        """Refuses a wrong view, and says which it is."""
        if self.cross_section > LIMITS.model.wrong_view:
            raise WallNotFoundError("this is a cross-section; the image should show the artery lengthwise")
        if self.upside_down > LIMITS.model.wrong_view:
            raise WallNotFoundError("the image appears to be upside down; export it with the probe at the top")
        if not (ridge := self._ridge(self.far * self.grid.inside(self.scan.window(region)))):
            raise WallNotFoundError("no artery is visible; the image should show its far wall lengthwise")
        return ridge

    def near_wall(self, far_li: Contour) -> Ridge | None:
        """Over the columns of the far wall."""
        if self.near is None:
            return None
        x, depths = self.grid.columns.centres_px, self.grid.rows.centres_px[:, None]
        lowest = np.interp(x, far_li.x, far_li.y, -np.inf, -np.inf) - _NARROWEST_LUMEN_MM / self.scan.spacing.y_mm
        return self._ridge(self.near * (depths < lowest), _RIVAL_NEAR_WALL)

    def bulb(self, far: Ridge) -> Bulb | None:
        """The stretch of bulb that adjoins the far wall."""
        if self.bulb_columns is None:
            return None
        probability = self.bulb_columns
        wall = self.grid.columns.from_scan(far.line.x[far.presence >= far.presence.max() / 2])
        for run in sorted(runs(probability > 0.5), key=lambda run: -probability[run].sum()):
            on_left = bool(run.start + run.stop - 1 < wall[0] + wall[-1])
            inside, outside = (run.stop - 1, run.stop) if on_left else (run.start, run.start - 1)
            adjoins = wall[0] - _BULB_BEYOND_WALL_COLUMNS <= inside <= wall[-1] + _BULB_BEYOND_WALL_COLUMNS
            if adjoins and run.stop - run.start >= _SHORTEST_BULB_COLUMNS and 0 <= outside < len(probability):
                start = np.interp(0.5, probability[[outside, inside]], [outside, inside])
                return Bulb(float(self.grid.columns.to_scan(start)), on_left)
        return None

    def _ridge(self, probability: np.ndarray, rival_share: float = 1) -> Ridge | None:
        """The deepest of those with `rival_share` of the heaviest one's weight.

        A ridge is connected, so the curve cannot jump across a gap to another vessel.
        """
        _, ridges = cv2.connectedComponents((probability > _RIDGE_PROBABILITY).view(np.uint8))
        mass = np.bincount(ridges.ravel(), probability.ravel())
        mass[0] = 0
        if mass.max() * OVERVIEW_COLUMN_MM < LIMITS.wall.shortest_found_mm / 2:
            return None
        chosen = mass.argmax()
        if len(rivals := np.flatnonzero(mass >= rival_share * mass.max())) > 1:
            moments = np.bincount(ridges.ravel(), (probability * np.arange(len(ridges))[:, None]).ravel())
            depths = moments[rivals] / mass[rivals]
            if depths.max() > moments[chosen] / mass[chosen] + _NARROWEST_LUMEN_MM / OVERVIEW_ROW_MM:
                chosen = rivals[depths.argmax()]
        probability = probability * (ridges == chosen)
        presence = probability.sum(axis=0)
        columns = np.flatnonzero(presence)
        weights = probability[:, columns] ** 2
        rows = np.arange(len(weights)) @ weights / weights.sum(axis=0)
        line = Contour(self.grid.columns.to_scan(columns), self.grid.rows.to_scan(smooth(rows, 1)))
        return Ridge(line, presence[columns])
