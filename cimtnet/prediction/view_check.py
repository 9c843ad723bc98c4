"""The shipped model's judgement of the view, for the methods that have none of their own."""

from dataclasses import replace
from pathlib import Path

from cimtnet.core.distances import depth_apart_mm
from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import DRAWN_LINES, MAY_BE_ANOTHER_WALL
from cimtnet.core.limits import LIMITS
from cimtnet.core.prediction import Prediction
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Contour, Wall
from cimtnet.models.ribbon.fine_lines import FarStrip, course_of
from cimtnet.models.ribbon.vessel_map import VesselMap
from cimtnet.networks.onnx_runner import OnnxNetwork
from cimtnet.runs.run import Run


class ViewCheck:
    def __init__(self, judge: Path) -> None:
        """`judge` is an export of the shipped model."""
        folder = Run(judge).fold_folder(0)
        self._vessel = OnnxNetwork(folder / "vessel.onnx", threads=1)
        self._trace = OnnxNetwork(folder / "trace.onnx", threads=1)

    def __call__(self, prediction: Prediction, scan: Scan, region: Region | None) -> Prediction:
        """A wrong view is refused for that reason, whatever the method found. A right one gains its near wall."""
        picture = scan.picture()
        try:
            vessel = VesselMap.read(self._vessel, picture, region)
        except WallNotFoundError as error:
            is_hidden_by_flow = scan.shows_flow and not prediction.tracing  # which is the better reason
            return prediction if is_hidden_by_flow else replace(prediction, tracing=None, reason=str(error))
        if not (tracing := prediction.tracing):
            return prediction
        wall = tracing.wall
        strip = FarStrip.along(course_of(wall, scan), picture, self._trace)
        doubts = {
            MAY_BE_ANOTHER_WALL: _is_elsewhere(wall, vessel.far_course.line, scan) or not strip.shows_two_lines,
            DRAWN_LINES: strip.has_drawn_lines(wall),
        }
        flags = dict.fromkeys([*tracing.flags, *vessel.flags, *(flag for flag in doubts if doubts[flag])])
        near = tracing.near
        if not near and (near_course := vessel.near_course(wall.li)):
            near = near_course.sure_part
        return replace(prediction, tracing=replace(tracing, near=near, flags=tuple(flags)))


def _is_elsewhere(wall: Wall, course: Contour, scan: Scan) -> bool:
    middle = Contour(wall.li.x, (wall.li.y + wall.ma.y) / 2)
    return depth_apart_mm(middle, course, scan.spacing) > LIMITS.model.another_wall_mm
