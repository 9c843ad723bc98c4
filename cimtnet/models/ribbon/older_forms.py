"""The ribbons of releases 0.1 and 0.2, frozen so that their runs give the lines that they always gave.

Their first network marks a ridge for each wall, and no plaque. That of 0.1 knows the far wall alone.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import LOW_CONFIDENCE, MAY_HAVE_PLAQUE, UNCERTAIN
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Region, Scan
from cimtnet.core.stretches import longest_run, runs
from cimtnet.core.tracing import Bulb, Tracing
from cimtnet.core.wall import Contour, Wall
from cimtnet.imaging.crop import lit_window
from cimtnet.imaging.grid import Grid
from cimtnet.imaging.straighten import smooth
from cimtnet.methods.learned import LearnedMethod, Network
from cimtnet.models.ribbon.fine_lines import FarStrip, before_the_bulb, course_of, trace_near_wall
from cimtnet.models.ribbon.strips import (
    FAR_STRIP,
    OVERVIEW_COLUMN_MM,
    OVERVIEW_ROW_MM,
    Course,
    normalise,
    overview_grid,
)
from cimtnet.models.ribbon.vessel_map import NO_ARTERY, view_flags

_RIDGE_PROBABILITY = 0.02
_DOUBTFUL_VIEW = 0.25
_FEWEST_ROWS = 96
_NARROWEST_LUMEN_MM = 1.5
_RIVAL_NEAR_WALL = 0.3  # of two, the lower one bounds the lumen
_SHORTEST_BULB_COLUMNS, _BULB_BEYOND_WALL_COLUMNS = 3, 4
_LEAST_CONFIDENCE = 0.97  # for networks that give no error
# The tracing ends at a faint plaque. Its lines are then guessed, and this much further apart over this length.
_GUESSED_CONFIDENCE, _SURELY_LOCATED, _FAINT_RISE_MM, _FAINT_LENGTH_MM = 0.2, 0.5, 0.5, 1.5


class OlderRibbon(LearnedMethod):
    name = "ribbon"
    heavy = False
    judges_the_view = True

    def __init__(self, networks: Mapping[str, Network], *, min_confidence: float) -> None:
        super().__init__(networks)
        self.min_confidence, self._whole_artery = min_confidence, "near" in networks

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        return self.trace_artery(scan, region).wall

    def trace_artery(self, scan: Scan, region: Region | None = None) -> Tracing:
        overview = _Overview.read(self.networks["locate"], scan, whole_artery=self._whole_artery)
        flags = view_flags(overview.upside_down, overview.cross_section, _DOUBTFUL_VIEW)
        ridge = overview.far_wall(region)
        bulb = overview.bulb(ridge)
        far = self._far_wall(scan, ridge, before_the_bulb(scan.window(region)[1], bulb))
        near_ridge = overview.near_wall(far.wall.li)
        near = trace_near_wall(near_ridge, scan, self.networks["near"]) if near_ridge else None
        return replace(far, near=near, bulb=bulb, flags=(*flags, *far.flags))

    def follow(self, scan: Scan, region: Region | None, previous: Tracing) -> Tracing:
        if not self._whole_artery:
            return self.trace_artery(scan, region)
        far = self._far_wall(
            scan, course_of(previous.wall, scan), before_the_bulb(scan.window(region)[1], previous.bulb)
        )
        of_the_view = [flag for flag in previous.flags if flag != UNCERTAIN and flag not in far.flags]
        return replace(far, bulb=previous.bulb, flags=(*of_the_view, *far.flags))

    def _far_wall(self, scan: Scan, ridge: Course, limits: slice) -> Tracing:
        strip = FarStrip.along(ridge, scan, self.networks["trace"])
        wall = strip.clear_wall(np.ones(len(strip.x), bool), self.min_confidence, limits, trim=self._whole_artery)
        if strip.error_mm is None:
            is_unsure = np.interp(wall.li.x, strip.x, strip.confidence).mean() < _LEAST_CONFIDENCE
            return Tracing(wall, flags=(LOW_CONFIDENCE,) if is_unsure else ())
        uncertainty_mm = strip.uncertainty_mm(wall.li.x)
        flags = {
            UNCERTAIN: uncertainty_mm > LIMITS.model.uncertainty_mm,
            MAY_HAVE_PLAQUE: _rises_beyond_the_tracing(strip, wall.li.x, limits),
        }
        return Tracing(wall, uncertainty_mm=uncertainty_mm, flags=tuple(flag for flag in flags if flags[flag]))


def _rises_beyond_the_tracing(strip: FarStrip, columns: np.ndarray, limits: slice) -> bool:
    x, thickness_mm = strip.x, strip.thickness_mm
    traced = (x >= columns[0]) & (x <= columns[-1])
    in_view = (x >= limits.start) & (x < limits.stop) & (strip.presence > _SURELY_LOCATED)
    guessed = in_view & ~traced & (strip.confidence > _GUESSED_CONFIDENCE)
    raised = guessed & (thickness_mm > thickness_mm[traced].mean() + _FAINT_RISE_MM)
    return bool(raised[longest_run(raised)].sum() * FAR_STRIP.column_mm >= _FAINT_LENGTH_MM)


@dataclass(frozen=True)
class _Overview:
    """Probabilities on `grid`: of the far wall's middle and the near LI in a cell, and of the bulb in a column."""

    scan: Scan
    grid: Grid
    far: np.ndarray
    near: np.ndarray | None = None
    bulb_columns: np.ndarray | None = None
    upside_down: float = 0.0
    cross_section: float = 0.0

    @classmethod
    def read(cls, network: Network, scan: Scan, *, whole_artery: bool) -> "_Overview":
        grid = overview_grid(scan, lit_window(scan.pixels), _FEWEST_ROWS) if whole_artery else overview_grid(scan)
        output, rows = network(normalise(grid.sample(scan.pixels))[None, None])[0, 0], grid.rows.count
        if not whole_artery:
            return cls(scan, grid, output)
        return cls(scan, grid, output[:rows], output[rows : 2 * rows], output[-3], output[-2, 0], output[-1, 0])

    def far_wall(self, region: Region | None) -> Course:
        if not (ridge := self._ridge(self.far * self.grid.inside(self.scan.window(region)))):
            raise WallNotFoundError(NO_ARTERY)
        return ridge

    def near_wall(self, far_li: Contour) -> Course | None:
        """Over the columns of the far wall."""
        if self.near is None:
            return None
        x, depths = self.grid.columns.centres_px, self.grid.rows.centres_px[:, None]
        lowest = np.interp(x, far_li.x, far_li.y, -np.inf, -np.inf) - _NARROWEST_LUMEN_MM / self.scan.spacing.y_mm
        return self._ridge(self.near * (depths < lowest), _RIVAL_NEAR_WALL)

    def bulb(self, far: Course) -> Bulb | None:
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

    def _ridge(self, probability: np.ndarray, rival_share: float = 1) -> Course | None:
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
        return Course(line, presence[columns])
