"""Following one wall through a loop's frames."""

from collections.abc import Callable

from cimtnet.core.prediction import Prediction
from cimtnet.core.scan import Scan, Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.loops.echo_tracking import Shifts, WallTracker
from cimtnet.loops.fusing import fuse_frames

_AFRESH_EVERY, _KEPT_SHARE = 15, 0.8
_RETRIES = 10  # a zoom has no near wall to find again


class LoopFollower:
    """`predict` traces a frame, from the tracing of the frame before if it is given one.

    A frame is traced afresh now and then and, with `retries`, wherever a wall was lost.
    """

    def __init__(
        self, predict: Callable[[Scan, Tracing | None], Prediction], spacing: Spacing, *, retries: bool
    ) -> None:
        self._predict, self._spacing, self._retries = predict, spacing, retries
        self._predictions: list[Prediction] = []
        self._shifts: dict[int, Shifts | None] = {}
        self._tracker = WallTracker()
        self._lost_for = 0

    def skip(self, refusal: Prediction) -> None:
        """For a frame that cannot be read."""
        self._predictions.append(refusal)

    def add(self, scan: Scan) -> None:
        index = len(self._predictions)
        previous = self._predictions[-1].tracing if index % _AFRESH_EVERY else None
        prediction = self._predict(scan, previous)
        shifts = self._tracker.track(index + 1, scan, prediction.tracing)
        self._lost_for = 0 if shifts else self._lost_for + 1
        if previous and self._retries and (_is_shrinking(prediction, previous) or 0 < self._lost_for <= _RETRIES):
            prediction = self._predict(scan, None)
            shifts = shifts or self._tracker.track(index + 1, scan, prediction.tracing)
        self._shifts[index] = shifts
        self._predictions.append(prediction)

    def finish(self) -> list[Prediction]:
        return fuse_frames(self._predictions, self._shifts, self._spacing)


def _is_shrinking(prediction: Prediction, previous: Tracing) -> bool:
    return not prediction.tracing or len(prediction.tracing.wall.li.x) < _KEPT_SHARE * len(previous.wall.li.x)
