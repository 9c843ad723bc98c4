"""The shipped model's judgement of the view, for the methods that have none of their own."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import MAY_BE_ANOTHER_WALL
from cimtnet.core.limits import LIMITS
from cimtnet.core.prediction import Prediction
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall

from cimtnet.networks.onnx_runner import OnnxNetwork
from cimtnet.runs.run import Run


class ViewCheck:
    def __init__(self, judge: Path) -> None:
        """`judge` is an export of the shipped model."""
        self._network = OnnxNetwork(Run(judge).fold_folder(0) / "locate.onnx", threads=1)

    def __call__(self, prediction: Prediction, scan: Scan, region: Region | None) -> Prediction:
        """A wrong view is refused for that reason, whatever the method found. A right one gains its near wall."""
        overview = Overview.read(self._network, scan.picture())
        try:
            ridge = overview.far_wall(region)
        except WallNotFoundError as error:
            if (
                scan.flow is not None and not prediction.tracing
            ):  # the flow hides the artery, and that is the better reason
                return prediction
            return replace(prediction, tracing=None, reason=str(error))
        if not prediction.tracing:
            return prediction
        tracing = prediction.tracing
        flags = (*tracing.flags, *overview.flags)
        if _is_elsewhere(tracing.wall, ridge, scan):
            flags += (MAY_BE_ANOTHER_WALL,)
        near = tracing.near
        if not near and (near_ridge := overview.near_wall(tracing.wall.li)):
            near = near_ridge.sure_part
        return replace(prediction, tracing=replace(tracing, near=near, flags=flags))


def _is_elsewhere(wall: Wall, ridge: Ridge, scan: Scan) -> bool:
    apart_px = np.interp(wall.li.x, ridge.line.x, ridge.line.y) - (wall.li.y + wall.ma.y) / 2
    return bool(np.median(np.abs(apart_px)) * scan.spacing.y_mm > LIMITS.model.another_wall_mm)
