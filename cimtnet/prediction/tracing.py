"""Giving each frame of an opened file to the method."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cimtnet.core.calibration import Calibration
from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.results.attempt import IMPORTED, Attempt, attempt


class NoMethod(Method):
    """Stands where only imported tracings are measured."""

    name = IMPORTED

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        raise WallNotFoundError("`contours` has no tracing of it; add one")


@dataclass(frozen=True)
class FileTracer:
    """`earlier` are attempts from elsewhere, which stand for the frames whose pixels and scale they were made on."""

    method: Method
    name: str
    calibrations: Sequence[Calibration]
    region: Region | None
    region_source: str
    earlier: Sequence[Attempt]

    def trace(self, frames: Iterator[np.ndarray], count: int) -> Iterator[Attempt]:
        for frame, pixels in enumerate(frames, 1):
            made = self._recall(frame, pixels) or self._trace_frame(pixels)
            yield replace(made, id=self.name, frame=frame, frames=count)

    def _recall(self, frame: int, pixels: np.ndarray) -> Attempt | None:
        if frame > len(self.earlier) or not (made := self.earlier[frame - 1]).spacing:
            return None
        for calibration in self.calibrations:
            same_scale = np.allclose([*vars(made.spacing).values()], [*vars(calibration.spacing).values()], atol=1e-8)
            if same_scale and made.pixels_hash == _scan_of(pixels, calibration).digest():
                return replace(made, spacing=calibration.spacing, calibration=calibration.source, shape=pixels.shape)
        return None

    def _trace_frame(self, pixels: np.ndarray) -> Attempt:
        """Where the screen has areas of different scales, the wall must show in exactly one."""
        attempts = [
            replace(
                attempt(self.method, "", _scan_of(pixels, c), self.region, self.region_source), calibration=c.source
            )
            for c in self.calibrations
        ]
        traced = [made for made in attempts if made.tracing]
        if len(traced) > 1:
            reason = "a wall shows in regions of different scales; give this file's mm_per_px and region in a manifest"
            return replace(traced[0], tracing=None, reason=reason, spacing=None)
        return (traced or attempts)[0]


def _scan_of(pixels: np.ndarray, calibration: Calibration) -> Scan:
    scan = Scan(pixels, calibration.spacing)
    if not calibration.area:
        return scan
    window, shown = scan.window(calibration.area), np.zeros_like(pixels)
    shown[window] = pixels[window]
    return Scan(shown, scan.spacing)
