"""Plaque on either wall. The map says where it may be, and the wall's thickness there must meet Mannheim's rule."""

from dataclasses import replace

import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.plaque import DOUBTFUL, PRESENT, apart_from, heights_across_mm, plaque_limit_mm
from cimtnet.core.scan import Spacing
from cimtnet.core.stretches import runs
from cimtnet.core.tracing import FAR, NEAR, PlaqueOutline, Searched
from cimtnet.core.wall import Wall
from cimtnet.models.ribbon.fine_lines import FarStrip
from cimtnet.models.ribbon.vessel_map import RoughWall, VesselMap

_OUTLINED = 0.3  # the map's probability at a plaque's ends
_FINE_FROM, _FINE_BY = 0.25, 0.5  # the strip's confidence at which its lines begin to replace the map's, and have
_FEWEST_PLAIN_COLUMNS = 3
_USUAL_WALL_MM = 1.0  # where no plain wall shows beside a plaque


def find_plaques(vessel: VesselMap, strip: FarStrip, limits: slice) -> tuple[PlaqueOutline, ...]:
    """Within the scan's columns in `limits`."""
    spacing, found = strip.scan.spacing, []
    if vessel.far.plaque.max() > LIMITS.model.doubtful_plaque:
        found += _plaques_on(FAR, _refined(vessel.far, strip), spacing, limits)
        # The strip may run under a dark plaque that the map sees.
        disputed = apart_from(_plaques_on(FAR, vessel.far, spacing, limits), found)
        found += [replace(plaque, verdict=DOUBTFUL) for plaque in disputed]
    if vessel.near.plaque.max() > LIMITS.model.doubtful_plaque:
        found += _plaques_on(NEAR, vessel.near, spacing, limits)
    return tuple(found)


def searched(vessel: VesselMap, limits: slice) -> Searched:
    x = vessel.far.x
    within = (x >= limits.start) & (x < limits.stop)
    far, near = (round((within & wall.shows).sum() * (x[1] - x[0])) for wall in (vessel.far, vessel.near))
    return Searched(far, near)


def _refined(rough: RoughWall, strip: FarStrip) -> RoughWall:
    """With the strip's lines wherever it trusts them."""
    inside = (strip.x >= rough.x[0]) & (strip.x <= rough.x[-1])
    x = strip.x[inside]
    li, ma, presence, plaque = (
        np.interp(x, rough.x, v) for v in (rough.li_px, rough.ma_px, rough.presence, rough.plaque)
    )
    trust = np.interp(strip.confidence[inside], [_FINE_FROM, _FINE_BY], [0, 1])
    return RoughWall(
        x, li + trust * (strip.li_px[inside] - li), ma + trust * (strip.ma_px[inside] - ma), presence, plaque
    )


def _plaques_on(name: str, wall: RoughWall, spacing: Spacing, limits: slice) -> list[PlaqueOutline]:
    heights_mm = heights_across_mm(Wall.from_depths(wall.x, wall.li_px, wall.ma_px), spacing)
    is_plain = (wall.plaque < _OUTLINED) & wall.shows
    found = []
    for run in runs((wall.plaque >= _OUTLINED) & (wall.x >= limits.start) & (wall.x < limits.stop)):
        top = run.start + int(heights_mm[run].argmax())
        around = is_plain & (np.abs(wall.x - wall.x[top]) * spacing.x_mm < LIMITS.plaque.surroundings_within_mm)
        surrounding_mm = np.median(heights_mm[around]) if around.sum() >= _FEWEST_PLAIN_COLUMNS else _USUAL_WALL_MM
        probability = wall.plaque[run].max()
        if probability > LIMITS.model.doubtful_plaque and heights_mm[top] > plaque_limit_mm(surrounding_mm):
            columns = slice(max(run.start - 1, 0), run.stop + 1)
            lines = Wall.from_depths(wall.x[columns], wall.li_px[columns], wall.ma_px[columns])
            found.append(PlaqueOutline(name, lines, PRESENT if probability > LIMITS.model.sure_plaque else DOUBTFUL))
    return found
