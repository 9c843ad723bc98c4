"""Plaque, after the Mannheim consensus: 0.5 mm or 50% above the surrounding wall, or over 1.5 mm thick."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Spacing
from cimtnet.core.stretches import runs, sliding_mean
from cimtnet.core.tracing import FAR, Bulb, PlaqueOutline, Tracing
from cimtnet.core.wall import Wall

# Of one plaque. A scan or a participant has plaque present, absent or not assessable.
PRESENT: Final = "present"
DOUBTFUL: Final = "doubtful"
DISMISSED: Final = "dismissed"
ABSENT, NOT_ASSESSABLE = "absent", "not assessable"
COMMON_CAROTID, BULB = "common carotid", "bulb"
_BASE_SLOPE_MM = 4.0  # to each side: about from shoulder to shoulder, as MA may be hidden between them
_SURROUNDINGS_STEP_MM = 1.0


@dataclass(frozen=True)
class Plaque:
    """Its height is from MA and across the wall, and its length is along it. Its ends are from the image's left edge.

    Its `site` is the bulb if its top lies past the bulb's start, and empty where nobody looked for the bulb.
    """

    wall: str
    site: str
    verdict: str
    judged_by: str
    height_mm: float
    length_mm: float
    area_mm2: float
    left_mm: float
    right_mm: float

    @classmethod
    def of(cls, outline: PlaqueOutline, spacing: Spacing, bulb: Bulb | None, *, knows_the_site: bool) -> "Plaque":
        lines = outline.lines
        x_mm, base_mm = lines.ma.x * spacing.x_mm, lines.ma.y * spacing.y_mm
        heights_mm = heights_across_mm(lines, spacing)
        in_the_bulb = bulb and bulb.past_px(lines.li.x)[heights_mm.argmax()] > 0
        return cls(
            outline.wall,
            site=BULB if in_the_bulb else COMMON_CAROTID if bulb or knows_the_site else "",
            verdict=outline.verdict,
            judged_by=outline.judged_by,
            height_mm=float(heights_mm.max()),
            length_mm=float(np.hypot(x_mm[-1] - x_mm[0], base_mm[-1] - base_mm[0])),
            area_mm2=float(np.abs(lines.ma.y - lines.li.y).mean() * spacing.y_mm * (x_mm[-1] - x_mm[0])),
            left_mm=float(x_mm[0]),
            right_mm=float(x_mm[-1]),
        )


def heights_across_mm(lines: Wall, spacing: Spacing) -> np.ndarray:
    """From MA to LI, at right angles to MA. Both lines have a point at the same columns."""
    x_mm, base_mm = lines.ma.x * spacing.x_mm, lines.ma.y * spacing.y_mm
    left, right = (x_mm - _BASE_SLOPE_MM).clip(x_mm[0]), (x_mm + _BASE_SLOPE_MM).clip(None, x_mm[-1])
    slope = (np.interp(right, x_mm, base_mm) - np.interp(left, x_mm, base_mm)) / (right - left)
    return np.abs(lines.ma.y - lines.li.y) * spacing.y_mm / np.hypot(1, slope)


def plaque_limit_mm(surrounding_mm: np.ndarray | float) -> np.ndarray:
    """The thickness over which a wall is plaque, amid a wall of that thickness."""
    limits = LIMITS.plaque
    rise_mm = np.clip(limits.rise_share * surrounding_mm, limits.least_rise_mm, limits.rise_mm)
    return np.minimum(surrounding_mm + rise_mm, limits.thick_mm)


def find_plaque(thickness_mm: np.ndarray, column_mm: float) -> np.ndarray:
    """For each column, whether it is in a plaque."""
    limits, plaque = LIMITS.plaque, np.zeros(len(thickness_mm), bool)
    if thickness_mm.max() <= plaque_limit_mm(thickness_mm.min()):
        return plaque
    surrounding_mm = _thinnest_nearby(thickness_mm, column_mm, limits.surroundings_mm)
    beside_mm = _thinnest_nearby(thickness_mm, column_mm, limits.short_surroundings_mm)
    raised = thickness_mm > np.minimum(plaque_limit_mm(surrounding_mm), beside_mm + limits.rise_mm)
    flank_columns = round(limits.longest_flank_mm / column_mm)
    is_close = sliding_mean(np.pad(raised, flank_columns), 2 * flank_columns + 1) > 0
    for run in runs(raised | (is_close & (thickness_mm > surrounding_mm + limits.flank_mm))):
        plaque[run] = raised[run].sum() * column_mm >= limits.narrowest_mm
    return plaque


def plaques_in(wall: Wall, spacing: Spacing, thickness_mm: np.ndarray | None = None) -> list[PlaqueOutline]:
    """Those that a far wall with a point a column shows by its thickness."""
    found = find_plaque(heights_across_mm(wall, spacing) if thickness_mm is None else thickness_mm, spacing.x_mm)
    x, li, ma = wall.li.x, wall.li.y, wall.ma.y
    return [PlaqueOutline(FAR, Wall.from_depths(x[run], li[run], ma[run])) for run in runs(found)]


def encroaches(outline: PlaqueOutline, spacing: Spacing) -> bool:
    """Whether a far wall's thickening bulges into the lumen, and is no mere dip of MA. A thick one always counts."""
    li = outline.lines.li
    bulge_mm = (np.interp(li.x, li.x[[0, -1]], li.y[[0, -1]]) - li.y).max() * spacing.y_mm
    height_mm = heights_across_mm(outline.lines, spacing).max()
    return bool(bulge_mm > LIMITS.plaque.flank_mm or height_mm > LIMITS.plaque.thick_mm)


def apart_from(outlines: Sequence[PlaqueOutline], others: Sequence[PlaqueOutline]) -> list[PlaqueOutline]:
    """The `outlines` that overlap none of the `others`."""
    return [
        outline
        for outline in outlines
        if not any(other.wall == outline.wall and other.covers(outline.lines.li.x).any() for other in others)
    ]


def with_the_findings_of(earlier: Tracing, drawn: Tracing) -> Tracing:
    """Newly drawn lines speak for the far wall where they run over a whole plaque. The bulb and other plaques stay."""
    left, right = drawn.wall.li.x[[0, -1]]
    kept = tuple(
        plaque
        for plaque in earlier.plaques
        if plaque.wall != FAR or plaque.judged_by or plaque.lines.li.x[0] < left or plaque.lines.li.x[-1] > right
    )
    return replace(drawn, bulb=earlier.bulb, plaques=kept, searched=earlier.searched)


def with_the_verdicts_of(judged: Tracing, traced: Tracing) -> Tracing:
    """A plaque that a person confirmed or dismissed stays as they saw it, when a model traces the wall again."""
    kept = [plaque for plaque in judged.plaques if plaque.judged_by]
    return replace(traced, plaques=(*kept, *apart_from(traced.plaques, kept)))


def _thinnest_nearby(thickness_mm: np.ndarray, column_mm: float, length_mm: float) -> np.ndarray:
    """For each column, the mean of the thinnest stretch of that length within reach. So a slow taper is no plaque."""
    columns = np.arange(len(thickness_mm))
    count, step = min(round(length_mm / column_mm), len(columns)), max(round(_SURROUNDINGS_STEP_MM / column_mm), 1)
    means, places = sliding_mean(thickness_mm, count), np.append(columns[::step], columns[-1])
    firsts, reach = columns[: len(means)], LIMITS.plaque.surroundings_within_mm / column_mm
    within = (firsts >= places[:, None] - reach) & (firsts + count <= places[:, None] + reach)
    return np.interp(columns, places, np.where(within, means, np.inf).min(axis=1))
