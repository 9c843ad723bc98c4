"""Ribbon: judge the view and map the artery, then trace each wall on a strip straightened along it."""

from collections.abc import Mapping
from dataclasses import replace

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import DRAWN_LINES, UNCERTAIN
from cimtnet.core.limits import LIMITS
from cimtnet.core.plaque import DOUBTFUL
from cimtnet.core.scan import Region, Scan
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Wall
from cimtnet.methods.learned import LearnedMethod, Network
from cimtnet.models.ribbon.bulb import find_bulb
from cimtnet.models.ribbon.fine_lines import FarStrip, before_the_bulb, course_of, trace_near_wall
from cimtnet.models.ribbon.plaques import find_plaques, searched
from cimtnet.models.ribbon.vessel_map import VesselMap


class Ribbon(LearnedMethod):
    """The wall is kept for the longest stretch of the common carotid whose confidence reaches `min_confidence`."""

    name = "ribbon"
    heavy = False
    judges_the_view = True
    is_reader_free = True

    def __init__(self, networks: Mapping[str, Network], *, min_confidence: float) -> None:
        super().__init__(networks)
        self.min_confidence = min_confidence

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        return self.trace_artery(scan, region).wall

    def trace_artery(self, scan: Scan, region: Region | None = None) -> Tracing:
        vessel, limits = VesselMap.read(self.networks["vessel"], scan, region), scan.window(region)[1]
        strip = FarStrip.along(vessel.far_course, scan, self.networks["trace"])
        bulb, plaques = find_bulb(vessel, strip), find_plaques(vessel, strip, limits)
        try:
            far = self._far_wall(strip, before_the_bulb(limits, bulb))
        except WallNotFoundError:
            # The most diseased arteries have no clear wall, and a study must not lose them. Nor has a picture
            # without an artery, so a reviewer decides.
            if not plaques:
                raise
            far = Tracing(vessel.far.lines_within(limits), flags=(UNCERTAIN,))
            plaques = tuple(replace(plaque, verdict=DOUBTFUL) for plaque in plaques)
        near_course = vessel.near_course(far.wall.li)
        return replace(
            far,
            near=trace_near_wall(near_course, scan, self.networks["near"]) if near_course else None,
            bulb=bulb,
            plaques=plaques,
            searched=searched(vessel, limits),
            flags=(*vessel.flags, *far.flags),
        )

    def follow(self, scan: Scan, region: Region | None, previous: Tracing) -> Tracing:
        """The far wall is where it was, to well within a strip. The near wall is left to be tracked."""
        strip = FarStrip.along(course_of(previous.wall, scan), scan, self.networks["trace"])
        far = self._far_wall(strip, before_the_bulb(scan.window(region)[1], previous.bulb))
        of_the_view = [flag for flag in previous.flags if flag not in (UNCERTAIN, DRAWN_LINES)]
        return replace(far, bulb=previous.bulb, flags=(*of_the_view, *far.flags))

    def _far_wall(self, strip: FarStrip, limits: slice) -> Tracing:
        within = (strip.x > limits.start - strip.column_px) & (strip.x < limits.stop + strip.column_px)
        wall = strip.certain_part(strip.clear_wall(within, self.min_confidence, limits))
        uncertainty_mm = strip.uncertainty_mm(wall.li.x[strip.is_plain(wall)])
        flags = {UNCERTAIN: uncertainty_mm > LIMITS.model.uncertainty_mm, DRAWN_LINES: strip.has_drawn_lines(wall)}
        return Tracing(wall, uncertainty_mm=uncertainty_mm, flags=tuple(flag for flag in flags if flags[flag]))
