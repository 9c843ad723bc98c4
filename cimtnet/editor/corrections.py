"""A reader's changes to a tracing. Places are in the scan's pixels."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from cimtnet.core.distances import depth_apart_mm
from cimtnet.core.errors import InputError
from cimtnet.core.limits import LIMITS
from cimtnet.core.plaque import DISMISSED
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.tracing import FAR, PlaqueOutline, Tracing
from cimtnet.core.validity import valid_wall
from cimtnet.core.wall import Contour, Wall, common_support
from cimtnet.imaging.straighten import smooth, straighten

Point = tuple[float, float]
_SNAP_OFFSETS_MM = np.arange(-0.4, 0.41, 0.02)
_SNAP_REACH_MM, _SNAP_ALONG_MM, _SNAP_ACROSS_MM = 0.15, 0.5, 0.05
_FAINTEST_EDGE = 0.01  # in square roots of grey, a step
_THINNEST_MM = 0.1
_MOVED_PX, _TRACED_SHARE = 0.5, 0.75


def drag(tracing: Tracing, scan: Scan, line: str, to: Point, reach_mm: float, snap: bool) -> Tracing:
    """Pull "li", "ma" or "near" through a point. The line follows for `reach_mm` on either side."""
    wall = tracing.wall
    if not (contour := {"li": wall.li, "ma": wall.ma, "near": tracing.near}[line]):
        raise InputError("this scan has no near wall")
    x = float(np.clip(to[0], contour.x[0], contour.x[-1]))
    distance = np.abs(contour.x - x) * scan.spacing.x_mm / reach_mm
    pull = np.cos(np.pi / 2 * distance.clip(0, 1)) ** 2
    y = contour.y + pull * (to[1] - np.interp(x, contour.x, contour.y))
    if snap:
        y += (2 * pull).clip(0, 1) * _to_the_echo_px(scan, Contour(contour.x, y))
    y, gap_px = y.clip(0, scan.height - 1), _THINNEST_MM / scan.spacing.y_mm
    if line == "near":
        return replace(tracing, near=Contour(contour.x, y))
    li, ma = (
        (np.minimum(y, wall.ma.y - gap_px), wall.ma.y)
        if line == "li"
        else (wall.li.y, np.maximum(y, wall.li.y + gap_px))
    )
    return replace(tracing, wall=Wall.from_depths(contour.x, li, ma, wall.confidence))


def move_end(tracing: Tracing, scan: Scan, end: str, x: float) -> Tracing:
    """Trim the "left" or "right" end, or draw it out along the wall's slope."""
    wall, shortest = tracing.wall, int(LIMITS.wall.shortest_mm / scan.spacing.x_mm) + 2
    left, right, x = wall.li.x[0], wall.li.x[-1], round(float(np.clip(x, 0, scan.width - 1)))
    left, right = (min(x, right - shortest), right) if end == "left" else (left, max(x, left + shortest))
    columns = np.arange(left, right + 1, dtype=float)
    slope = np.polyfit(wall.ma.x, wall.ma.y, 1)[0]
    beyond = slope * (columns - columns.clip(wall.li.x[0], wall.li.x[-1]))
    li, ma = (np.interp(columns, line.x, line.y) + beyond for line in (wall.li, wall.ma))
    confidence = None if wall.confidence is None else np.interp(columns, wall.li.x, wall.confidence)
    return replace(tracing, wall=Wall.from_depths(columns, li, ma, confidence))


def from_clicks(scan: Scan, first: Sequence[Point], second: Sequence[Point], snap: bool, reader: str) -> Tracing:
    """A smooth curve through each line's clicks. The upper one is LI, whichever came first."""
    if min(len(first), len(second)) < 2:
        raise InputError("click at least two points along each line")
    upper, lower = sorted(
        (Contour.from_points(*np.array(points).T) for points in (first, second)), key=lambda c: c.y.mean()
    )
    wall = valid_wall(Wall(upper, lower), scan.spacing, scan.pixels.shape)
    if snap:
        li, ma = (line.y + _to_the_echo_px(scan, line) for line in (wall.li, wall.ma))
        wall = Wall.from_depths(wall.li.x, np.minimum(li, ma - _THINNEST_MM / scan.spacing.y_mm), ma)
    return Tracing(wall, reader=reader)


def judge_plaque(tracing: Tracing, index: int, verdict: Literal["present", "dismissed"], reader: str) -> Tracing:
    plaques = list(tracing.plaques)
    if index >= len(plaques):
        raise InputError("this frame has no such plaque")
    plaques[index] = replace(plaques[index], verdict=verdict, judged_by=reader)
    return replace(tracing, plaques=tuple(plaques))


def is_one_wall(a: Wall, b: Wall, spacing: Spacing) -> bool:
    return depth_apart_mm(a.ma, b.ma, spacing) < LIMITS.model.another_wall_mm


def untouched_plaques(plaques: Sequence[PlaqueOutline], before: Wall, after: Wall) -> tuple[PlaqueOutline, ...]:
    """Where a person moves the far wall's lines over a plaque, those lines say whether it is one, and how high."""
    x = common_support(before, after)
    moved_px = np.abs([before.li.at(x) - after.li.at(x), before.ma.at(x) - after.ma.at(x)]).max(axis=0, initial=0)
    moved = x[moved_px > _MOVED_PX]

    def is_redrawn(plaque: PlaqueOutline) -> bool:
        is_mostly_traced = plaque.covers(after.li.x).sum() >= _TRACED_SHARE * np.ptp(plaque.lines.li.x)
        return plaque.wall == FAR and is_mostly_traced and bool(plaque.covers(moved).any())

    return tuple(plaque for plaque in plaques if plaque.verdict == DISMISSED or not is_redrawn(plaque))


def _to_the_echo_px(scan: Scan, line: Contour) -> np.ndarray:
    """How far each point lies above the nearest leading edge. Where there is no echo, it stays."""
    step_mm, column_mm = _SNAP_OFFSETS_MM[1] - _SNAP_OFFSETS_MM[0], np.diff(line.x).mean() * scan.spacing.x_mm
    strip = np.sqrt(straighten(scan.pixels, line.x, line.y, _SNAP_OFFSETS_MM / scan.spacing.y_mm))
    strip = cv2.GaussianBlur(strip, (0, 0), _SNAP_ALONG_MM / column_mm, sigmaY=_SNAP_ACROSS_MM / step_mm)
    nearness = np.exp(-0.5 * (_SNAP_OFFSETS_MM / _SNAP_REACH_MM) ** 2)[:, None]
    weights = (np.gradient(strip, axis=0).clip(0) * nearness) ** 4
    offsets_mm = _SNAP_OFFSETS_MM @ weights / (weights.sum(axis=0) + _FAINTEST_EDGE**4)
    return smooth(offsets_mm, _SNAP_ALONG_MM / column_mm) / scan.spacing.y_mm
