"""From a recording's stored tracings and reviews to its results. No model and no scan is needed."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from cimtnet.core.measurement import Measurement, measure_tracing
from cimtnet.core.protocol import Protocol
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Wall
from cimtnet.io.tables import filled_cells
from cimtnet.results.attempt import IMPORTED, Attempt
from cimtnet.results.frames import FrameResult
from cimtnet.results.loops import LoopResult, blood_pressure
from cimtnet.results.record import Derived
from cimtnet.results.reviews import REJECTED, WHOLE_LOOP, Review, in_force, latest_reviews
from cimtnet.results.scans import ScanResult


@dataclass(frozen=True)
class RecordingResult:
    """A result for each pane."""

    scans: list[ScanResult]

    def derived(self) -> Derived:
        return Derived([f.row() for scan in self.scans for f in scan.frames], [scan.row() for scan in self.scans])


def derive(
    attempts: Sequence[Attempt],
    protocol: Protocol,
    reviews: Sequence[Review] = (),
    columns: Mapping[str, str] | None = None,
) -> RecordingResult:
    """`columns` are the manifest's."""
    latest, panes = latest_reviews(reviews), (list(pane) for _, pane in groupby(attempts, lambda made: made.id))
    return RecordingResult([_scan(pane, protocol, latest, columns or {}) for pane in panes])


def _scan(
    attempts: list[Attempt], protocol: Protocol, reviews: Mapping[tuple[str, int], Review], columns: Mapping[str, str]
) -> ScanResult:
    of_frames = [in_force(reviews.get((made.id, made.frame)), [made]) for made in attempts]
    if len(attempts) == 1:
        return ScanResult([_frame(attempts[0], of_frames[0], protocol, None)], None, of_frames[0])
    whole = in_force(reviews.get((attempts[0].id, WHOLE_LOOP)), attempts)
    if whole and whole.decision == REJECTED:
        of_frames = [whole] * len(attempts)
    chosen = [r for r in of_frames if r and r.tracing and r.tracing.segment_left_px is not None]
    latest = max(chosen, key=lambda review: review.number).tracing if chosen else None
    left_px = latest.segment_left_px if latest else _segment_of_loop(attempts, protocol)
    frames = [_frame(made, review, protocol, left_px) for made, review in zip(attempts, of_frames, strict=True)]
    return ScanResult(frames, LoopResult(frames, _with_usable_pressure(columns)), whole)


def _frame(made: Attempt, review: Review | None, protocol: Protocol, segment_left_px: float | None) -> FrameResult:
    tracing = (review and review.tracing) or made.tracing
    if not (isinstance(tracing, Tracing) and made.spacing) or (review and review.decision == REJECTED):
        return FrameResult(made, None, review)
    if segment_left_px is not None:
        tracing = replace(tracing, segment_left_px=segment_left_px)
    return FrameResult(made, measure_tracing(tracing, made.spacing, protocol), review)


def _segment_of_loop(attempts: Sequence[Attempt], protocol: Protocol) -> float | None:
    """Chosen once, on the method's mean wall, so that every frame measures the same piece."""
    own = [made for made in attempts if made.method != IMPORTED] or attempts
    if not (tracings := [made.tracing for made in own if made.tracing]):
        return None
    first, spacing = tracings[0], next(made.spacing for made in own if made.spacing)
    walls = [t.wall for t in tracings if np.array_equal(t.wall.li.x, first.wall.li.x)]
    li, ma = np.mean([(wall.li.y, wall.ma.y) for wall in walls], axis=0)
    mean_wall = Wall.from_depths(first.wall.li.x, li, ma, first.wall.confidence)
    measured: Measurement = measure_tracing(replace(first, wall=mean_wall), spacing, protocol)
    return float(mean_wall.li.x[columns.start]) if (columns := measured.segment_columns) else None


def _with_usable_pressure(columns: Mapping[str, str]) -> dict[str, str]:
    """A manifest's row with a wrong one is refused when it is read; a folder of format 1 may still hold one."""
    with suppress(ValueError):
        blood_pressure(attributes := filled_cells(columns))
        return attributes
    return {}
