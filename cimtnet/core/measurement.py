"""The numbers that a tracing gives, and the reasons to doubt them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cimtnet.core.distances import thickness_mm
from cimtnet.core.flags import COARSE, DOUBTFUL_SCALE, MAY_HAVE_PLAQUE, NO_SEGMENT, PLAQUE, TOO_THIN
from cimtnet.core.limits import LIMITS
from cimtnet.core.plaque import DISMISSED, DOUBTFUL, PRESENT, Plaque, apart_from, encroaches, find_plaque, plaques_in
from cimtnet.core.protocol import MANNHEIM, Protocol
from cimtnet.core.scan import Spacing
from cimtnet.core.stretches import sliding_mean
from cimtnet.core.tracing import FAR, NEAR, PlaqueOutline, Tracing
from cimtnet.core.validity import valid_wall
from cimtnet.core.wall import Wall


@dataclass(frozen=True)
class Segment:
    """The piece of wall that the protocol counts. Its ends are in mm from the image's left edge."""

    mean_mm: float
    max_mm: float
    left_mm: float
    right_mm: float


@dataclass(frozen=True, eq=False)
class Measurement:
    """A tracing whose far wall has a point a column, and the polyline thickness at each."""

    tracing: Tracing
    spacing: Spacing
    protocol: Protocol
    thickness_mm: np.ndarray

    @property
    def wall(self) -> Wall:
        return self.tracing.wall

    @property
    def cimt_mean_mm(self) -> float:
        return float(self.thickness_mm.mean())

    @property
    def cimt_max_mm(self) -> float:
        return float(self.thickness_mm.max())

    @property
    def cimt_sd_mm(self) -> float:
        """How much the thickness varies along the wall."""
        return float(self.thickness_mm.std())

    @property
    def length_mm(self) -> float:
        """The width of the traced stretch."""
        return (len(self.thickness_mm) - 1) * self.spacing.x_mm

    @property
    def confidence(self) -> float | None:
        return None if self.wall.confidence is None else float(self.wall.confidence.mean())

    @property
    def uncertainty_mm(self) -> float | None:
        return self.tracing.uncertainty_mm

    @cached_property
    def plaque_outlines(self) -> list[PlaqueOutline]:
        """Those that the author marked, and any other that the far wall's thickness shows. From left to right."""
        tracing = self.tracing
        others = apart_from(plaques_in(self.wall, self.spacing, self.thickness_mm), tracing.plaques)
        if tracing.searched:
            others = [outline for outline in others if encroaches(outline, self.spacing)]
        if tracing.searched and tracing.author.kind == "model":
            # A model that searched and saw no plaque there may have traced haze. It marks only focal ones, though.
            is_thick_throughout = others and np.median(self.thickness_mm) > LIMITS.plaque.thick_mm
            others = others if is_thick_throughout else [replace(outline, verdict=DOUBTFUL) for outline in others]
        return sorted([*tracing.plaques, *others], key=lambda outline: outline.lines.li.x[0])

    @cached_property
    def plaques(self) -> list[Plaque]:
        """One for each of the `plaque_outlines`, whatever its verdict."""
        bulb, knows_the_site = self.tracing.bulb, bool(self.tracing.searched)
        return [
            Plaque.of(outline, self.spacing, bulb, knows_the_site=knows_the_site) for outline in self.plaque_outlines
        ]

    @cached_property
    def plaque(self) -> np.ndarray:
        """For each column, whether the far wall has or may have plaque there."""
        return self._under_plaque(FAR)

    @property
    def plaque_max_mm(self) -> float | None:
        """The height of the highest plaque that is not in doubt."""
        return max((plaque.height_mm for plaque in self.plaques if plaque.verdict == PRESENT), default=None)

    @property
    def was_searched_for_plaque(self) -> bool:
        """Whether enough of both walls was looked at for no plaque to mean none."""
        searched = self.tracing.searched
        return bool(
            searched and min(searched.far_px, searched.near_px) * self.spacing.x_mm >= LIMITS.plaque.searched_mm
        )

    @cached_property
    def segment_columns(self) -> slice | None:
        """Which of the wall's columns are the segment."""
        x, column_mm = self.wall.li.x, self.spacing.x_mm
        count = self.protocol.columns(column_mm, len(x))
        if count > len(x):
            return None
        first: int | None
        if self.tracing.segment_left_px is None:
            first = self.protocol.choose(column_mm, self._raised, self._merit(count), self._from_bulb_mm())
        else:
            first = int(np.clip(round(self.tracing.segment_left_px - x[0]), 0, len(x) - count))
        return None if first is None else slice(first, first + count)

    @cached_property
    def segment(self) -> Segment | None:
        if not (columns := self.segment_columns):
            return None
        thickness, x_mm = self.thickness_mm[columns], self.wall.li.x[columns] * self.spacing.x_mm
        return Segment(*map(float, (thickness.mean(), thickness.max(), x_mm[0], x_mm[-1])))

    @property
    def bulb_distance_mm(self) -> float | None:
        """From the start of the bulb to the segment's nearer end."""
        from_bulb_mm, columns = self._from_bulb_mm(), self.segment_columns
        return None if from_bulb_mm is None or not columns else float(from_bulb_mm[columns].min())

    @cached_property
    def lumen_mm(self) -> float | None:
        """From the near LI to the far LI, across the artery's axis, wherever both are traced and free of plaque."""
        near, far, spacing = self.tracing.near, self.wall.li, self.spacing
        if near is None:
            return None
        both = self._plain_lumen if self._has_plain_lumen else (far.x >= near.x[0]) & (far.x <= near.x[-1])
        if both.sum() * spacing.x_mm < LIMITS.wall.shortest_lumen_mm:
            return None
        x, far_y = far.x[both], far.y[both]
        near_y = np.interp(x, near.x, near.y)
        centred_mm = (x - x.mean()) * spacing.x_mm
        axis_slope = centred_mm @ ((near_y + far_y) / 2 * spacing.y_mm) / (centred_mm @ centred_mm)
        return float((far_y - near_y).mean() * spacing.y_mm / np.hypot(1, axis_slope))

    @cached_property
    def flags(self) -> list[str]:
        """Why a person should look at this scan. Empty when there is no reason."""
        reasons = {
            PLAQUE: any(plaque.verdict == PRESENT for plaque in self.plaques),
            MAY_HAVE_PLAQUE: any(plaque.verdict == DOUBTFUL for plaque in self.plaques),
            NO_SEGMENT: self.segment is None,
            COARSE: self.spacing.y_mm > LIMITS.scale.coarsest_mm_per_px,
            TOO_THIN: self.cimt_mean_mm < LIMITS.wall.thinnest_mean_mm,
            DOUBTFUL_SCALE: self._doubts_the_scale,
        }
        own = [reason for reason, applies in reasons.items() if applies]
        return own + [flag for flag in self.tracing.flags if flag not in own]

    @cached_property
    def _plain_lumen(self) -> np.ndarray:
        """For each column, whether both walls are traced there and free of plaque."""
        near, x = self.tracing.near, self.wall.li.x
        assert near
        return (x >= near.x[0]) & (x <= near.x[-1]) & ~self.plaque & ~self._under_plaque(NEAR)

    @property
    def _has_plain_lumen(self) -> bool:
        return bool(self._plain_lumen.sum() * self.spacing.x_mm >= LIMITS.wall.shortest_lumen_mm)

    @property
    def _doubts_the_scale(self) -> bool:
        """A lumen that plaque narrows throughout may be as small as it likes."""
        if self.lumen_mm is None or is_a_carotids(self.lumen_mm):
            return False
        return self._has_plain_lumen or self.lumen_mm > LIMITS.scale.lumen_mm[1]

    @property
    def _raised(self) -> np.ndarray:
        """Plaque, and a dismissed one while the lines still run over it: they then follow something that is no wall."""
        if all(outline.verdict != DISMISSED for outline in self.plaque_outlines):
            return self.plaque
        return self.plaque | find_plaque(self.thickness_mm, self.spacing.x_mm)

    def _merit(self, count: int) -> np.ndarray:
        """The most confident stretch is best or, from an author without confidence, the most even."""
        if self.wall.confidence is not None:
            return sliding_mean(self.wall.confidence, count)
        return sliding_mean(self.thickness_mm, count) ** 2 - sliding_mean(self.thickness_mm**2, count)

    def _from_bulb_mm(self) -> np.ndarray | None:
        """For each column; negative inside the bulb."""
        if not (bulb := self.tracing.bulb):
            return None
        return -bulb.past_px(self.wall.li.x) * self.spacing.x_mm

    def _under_plaque(self, wall: str) -> np.ndarray:
        found = np.zeros(len(self.thickness_mm), bool)
        for outline in self.plaque_outlines:
            if outline.wall == wall and outline.verdict != DISMISSED:
                found |= outline.covers(self.wall.li.x)
        return found


def is_a_carotids(lumen_mm: float) -> bool:
    return LIMITS.scale.lumen_mm[0] <= lumen_mm <= LIMITS.scale.lumen_mm[1]


def measure_tracing(tracing: Tracing, spacing: Spacing, protocol: Protocol = MANNHEIM) -> Measurement:
    """Measure over the whole columns that both interfaces cover. Raises `WallNotFoundError`."""
    wall = valid_wall(tracing.wall, spacing)
    return Measurement(replace(tracing, wall=wall), spacing, protocol, thickness_mm(wall, spacing))


def measure_wall(wall: Wall, spacing: Spacing) -> Measurement:
    return measure_tracing(Tracing(wall), spacing)
