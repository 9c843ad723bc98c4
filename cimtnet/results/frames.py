"""A frame's result under a protocol, and its row in `measurements.csv`."""

from dataclasses import dataclass

from cimtnet.core.measurement import Measurement
from cimtnet.results.attempt import Attempt
from cimtnet.results.record import Row
from cimtnet.results.reviews import REJECTED, Review

OK, FLAGGED, REFUSED = "ok", "flagged", "refused"
_MEASURES = ("cimt_mean_mm", "cimt_max_mm", "length_mm", "confidence")
_SEGMENT = ("segment_mean_mm", "segment_max_mm", "segment_left_mm", "segment_right_mm")
_ARTERY = ("cimt_sd_mm", "uncertainty_mm", "lumen_mm", "bulb_distance_mm", "plaque_max_mm")
COLUMNS = (
    *("id", "frame", "frames", "status", "reason", "method", "fold", "trained_on", "region"),
    *_MEASURES,
    *_SEGMENT,
    *("mm_per_px_x", "mm_per_px_y", "calibration", "pixels_hash"),
    *_ARTERY,
    *("reader", "protocol", "review", "reviewer"),
)
DIGITS = 4


@dataclass(frozen=True)
class FrameResult:
    """`attempt` is the method's. The `measurement` is of the reader's tracing where the `review` has one."""

    attempt: Attempt
    measurement: Measurement | None
    review: Review | None = None

    @property
    def flags(self) -> list[str]:
        return self.measurement.flags if self.measurement else []

    @property
    def status(self) -> str:
        return REFUSED if not self.measurement else FLAGGED if self.flags else OK

    @property
    def reason(self) -> str:
        if self.review and self.review.decision == REJECTED:
            return rejection(self.review)
        return "; ".join(self.flags) if self.measurement else self.attempt.reason

    def row(self) -> Row:
        """With `seconds`."""
        attempt = self.attempt
        copied = ("id", "frame", "frames", "method", "fold", "region", "calibration", "pixels_hash", "seconds")
        row = {name: getattr(attempt, name) for name in copied}
        row |= {"status": self.status, "reason": self.reason, "trained_on": "yes" if attempt.trained_on else "no"}
        if self.review:
            row |= {"review": self.review.label, "reviewer": self.review.reader}
        if attempt.spacing:
            row |= {"mm_per_px_x": round(attempt.spacing.x_mm, 8), "mm_per_px_y": round(attempt.spacing.y_mm, 8)}
        if measured := self.measurement:
            numbers = {name: getattr(measured, name) for name in (*_MEASURES, *_ARTERY)}
            if measured.segment:
                numbers |= zip(_SEGMENT, vars(measured.segment).values(), strict=True)
            row |= {name: round(value, DIGITS) for name, value in numbers.items() if value is not None}
            row |= {"reader": measured.tracing.reader, "protocol": measured.protocol.name}
        return row


def rejection(review: Review) -> str:
    return f"rejected by {review.reader}" + (f": {review.note}" if review.note else "")
