"""Tracings from `contours=`, laid over those of the method."""

from dataclasses import replace

import numpy as np

from cimtnet.core.errors import CimtError
from cimtnet.core.tracing import Tracing
from cimtnet.core.validity import valid_wall
from cimtnet.core.wall import Wall
from cimtnet.datasets.tracing_sources import TracingSource
from cimtnet.results.attempt import IMPORTED, Attempt

# Contour files have three decimals.
_SAME_PX = 0.002


def with_imported(made: Attempt, source: TracingSource, limits: tuple[int, int] | None) -> Attempt:
    """`made` itself where the source has no tracing, or one that nobody changed. `limits` are a region's columns."""
    if not (made.spacing and made.shape):
        return made
    theirs = replace(made, method=IMPORTED, tracing=None, reason="", fold="", trained_on=False, seconds=None)
    try:
        if not (wall := source.valid_wall(made.stem, made.shape, made.spacing)):
            return made
        if made.tracing and _is_same(wall, made.tracing.wall):
            return made
        x = wall.columns
        wall = valid_wall(wall.on(x[(x >= limits[0]) & (x <= limits[1])]) if limits else wall, made.spacing)
    except CimtError as error:
        return replace(theirs, reason=str(error))
    # The near wall and the bulb are no part of a contour file, and stay as the method saw them.
    near, bulb = (made.tracing.near, made.tracing.bulb) if made.tracing else (None, None)
    return replace(theirs, tracing=Tracing(wall, near, bulb, reader=source.path.stem))


def _is_same(given: Wall, traced: Wall) -> bool:
    return all(
        a.x.shape == b.x.shape and np.abs([a.x - b.x, a.y - b.y]).max() < _SAME_PX
        for a, b in ((given.li, traced.li), (given.ma, traced.ma))
    )
