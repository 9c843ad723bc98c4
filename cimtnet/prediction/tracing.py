"""Giving each frame of a pane to the method."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from cimtnet.core.calibration import agree
from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.header import Header, nearest_frames
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Wall
from cimtnet.imaging.tracking import Shifts, WallTracker
from cimtnet.io.pixels import Frame
from cimtnet.prediction.fusing import fuse_frames
from cimtnet.prediction.screens import ScaledPane
from cimtnet.prediction.view_check import ViewCheck
from cimtnet.results.attempt import IMPORTED, Attempt, attempt

_SAME_SCALE = 1e-6
_AFRESH_EVERY, _KEPT_SHARE = 15, 0.8
_RETRIES = 10  # a zoom has no near wall to find again


class NoMethod(Method):
    """Stands where only imported tracings are measured."""

    name = IMPORTED

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        raise WallNotFoundError("`contours` has no tracing of it; add one")


@dataclass
class PaneTracer:
    """`earlier` are attempts from elsewhere, by id and frame. They stand where pixels and scale are the same."""

    method: Method
    view_check: ViewCheck | None
    pane: ScaledPane
    earlier: Mapping[tuple[str, int], Attempt]
    is_loop: bool
    _attempts: list[Attempt] = field(default_factory=list)
    _shifts: dict[int, Shifts | None] = field(default_factory=dict)
    _tracker: WallTracker = field(default_factory=WallTracker)
    _lost_for: int = 0

    def add(self, frame: Frame) -> None:
        number = len(self._attempts) + 1
        if frame.fault:
            self._attempts.append(Attempt(self.pane.id, self.method.name, reason=frame.fault))
            return
        scan = self.pane.pane.scan(frame, self.pane.calibration.spacing)
        self._attempts.append(self._recall(number, scan) or self._trace(number, scan))

    def finish(self, header: Header) -> list[Attempt]:
        count, pane, attempts = len(self._attempts), self.pane, self._attempts
        if count > 1 and self._shifts:
            attempts = fuse_frames(attempts, self._shifts)
        times_s = header.times_s(count) if count > 1 else None
        r_waves = nearest_frames(times_s, header.beat_times_s) if times_s else set()
        return [
            replace(
                made,
                frame=index + 1,
                frames=count,
                time_s=round(times_s[index], 5) if times_s else None,
                r_wave=index in r_waves or None,
                calibration=pane.calibration.source,
                mirrored_rows=pane.pane.mirrored_rows,
                ruler=None if index else pane.ruler,
            )
            for index, made in enumerate(attempts)
        ]

    def _recall(self, number: int, scan: Scan) -> Attempt | None:
        made = self.earlier.get((self.pane.id, number))
        if not (made and made.spacing and agree(made.spacing, scan.spacing, _SAME_SCALE)):
            return None
        if made.pixels_hash != scan.digest():
            return None
        if self.view_check and not made.shape:  # format 1 had no such check
            made = self.view_check(made, scan, self.pane.region)
        return replace(made, spacing=scan.spacing, shape=scan.pixels.shape, area=scan.area)

    def _trace(self, number: int, scan: Scan) -> Attempt:
        """A loop's frame is traced afresh now and then, and wherever a wall was lost."""
        previous = self._attempts[-1].tracing if number % _AFRESH_EVERY != 1 else None
        made = self._attempt(scan, previous)
        if not self.is_loop:
            return made
        shifts = self._tracker.track(number, scan, made.tracing)
        self._lost_for = 0 if shifts else self._lost_for + 1
        if (
            previous
            and self.method.judges_the_view
            and (_is_shrinking(made, previous) or 0 < self._lost_for <= _RETRIES)
        ):
            made = self._attempt(scan, None)
            shifts = shifts or self._tracker.track(number, scan, made.tracing)
        self._shifts[number - 1] = shifts
        return made

    def _attempt(self, scan: Scan, previous: Tracing | None) -> Attempt:
        made = attempt(self.method, self.pane.id, scan, self.pane.region, self.pane.region_source, previous)
        return self.view_check(made, scan, self.pane.region) if self.view_check else made


def _is_shrinking(made: Attempt, previous: Tracing) -> bool:
    return not made.tracing or len(made.tracing.wall.li.x) < _KEPT_SHARE * len(previous.wall.li.x)
