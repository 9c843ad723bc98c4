"""The shipped model's judgement of the view, for the methods that have none of their own."""

from dataclasses import replace

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import MAY_BE_ANOTHER_WALL
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.models.ribbon.overview import Overview, Ridge
from cimtnet.networks.onnx_runner import OnnxNetwork
from cimtnet.results.attempt import Attempt
from cimtnet.runs.run import Run

_SAME_WALL_MM = 1.5


class ViewCheck:
    def __init__(self) -> None:
        shipped = Run.named("default")
        self._network = OnnxNetwork(shipped.fold_folder(0) / "locate.onnx", threads=1)

    def __call__(self, made: Attempt, scan: Scan, region: Region | None) -> Attempt:
        """A wrong view is refused for that reason, whatever the method made of it. A right one gains its near wall."""
        overview = Overview.read(self._network, scan.picture())
        try:
            ridge = overview.far_wall(region)
        except WallNotFoundError as error:
            if scan.flow is not None and not made.tracing:  # the flow hides the artery, and that is the better reason
                return made
            return replace(made, tracing=None, reason=str(error))
        if not made.tracing:
            return made
        tracing = made.tracing
        doubts = (*tracing.doubts, *overview.doubts)
        if _is_elsewhere(tracing.wall, ridge, scan):
            doubts += (MAY_BE_ANOTHER_WALL,)
        near = tracing.near
        if not near and (near_ridge := overview.near_wall(tracing.wall.li)):
            near = near_ridge.sure_part
        return replace(made, tracing=replace(tracing, near=near, doubts=doubts))


def _is_elsewhere(wall: Wall, ridge: Ridge, scan: Scan) -> bool:
    apart_px = np.interp(wall.li.x, ridge.line.x, ridge.line.y) - (wall.li.y + wall.ma.y) / 2
    return bool(np.median(np.abs(apart_px)) * scan.spacing.y_mm > _SAME_WALL_MM)
