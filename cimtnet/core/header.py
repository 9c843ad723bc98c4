"""What a file says of its frames, beside their pixels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cimtnet.core.scan import Region, Spacing


@dataclass(frozen=True)
class Area:
    """A B-mode area that the header names. It is `upside_down` where depth runs upward."""

    box: Region
    spacing: Spacing | None = None
    upside_down: bool = False


@dataclass(frozen=True)
class Header:
    """`spacing` holds wherever an area has none. `aspect` is a pixel's width over its height.

    `scale_fault` says why the scale that the file states cannot be used. `beat_times_s` are the ECG's R waves.
    """

    areas: tuple[Area, ...] = ()
    spacing: Spacing | None = None
    aspect: float = 1.0
    scale_fault: str = ""
    frame_times_s: tuple[float, ...] | None = None
    frame_time_s: float | None = None
    beat_times_s: tuple[float, ...] = ()

    def times_s(self, count: int) -> list[float] | None:
        """Of each frame, from the first."""
        if self.frame_times_s and len(self.frame_times_s) == count:
            return [time_s - self.frame_times_s[0] for time_s in self.frame_times_s]
        return [index * self.frame_time_s for index in range(count)] if self.frame_time_s else None


def nearest_frames(times_s: Sequence[float], moments_s: Sequence[float]) -> set[int]:
    """The indices, for the moments that lie within the loop."""
    within = [moment_s for moment_s in moments_s if times_s[0] <= moment_s <= times_s[-1]]
    return {int(np.abs(np.subtract(times_s, moment_s)).argmin()) for moment_s in within}
