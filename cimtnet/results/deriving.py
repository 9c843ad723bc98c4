"""From a recording's stored tracings to its results. No model and no scan is needed."""

from collections.abc import Sequence
from dataclasses import dataclass

from cimtnet.core.protocol import Protocol
from cimtnet.results.attempt import Attempt
from cimtnet.results.frames import FrameResult
from cimtnet.results.record import Derived


@dataclass(frozen=True)
class RecordingResult:
    frames: list[FrameResult]

    def derived(self) -> Derived:
        return Derived([frame.row() for frame in self.frames])


def derive(attempts: Sequence[Attempt], protocol: Protocol) -> RecordingResult:
    return RecordingResult([FrameResult(attempt, attempt.measure(protocol)) for attempt in attempts])
