"""The result of one still image or one loop, which is what participants and reviewers deal in."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

import numpy as np

from cimtnet.core.flags import FINDINGS, PLAQUE
from cimtnet.core.measurement import Measurement
from cimtnet.results.frames import DIGITS, FLAGGED, OK, REFUSED, FrameResult, rejection
from cimtnet.results.loops import LoopResult
from cimtnet.results.record import Row
from cimtnet.results.reviews import EDITED, REJECTED, Review

_PROFILE_POINTS, _CURVE_POINTS = 48, 240


@dataclass(frozen=True)
class ScanResult:
    """`review` is that of the still image, or the decision on the whole loop."""

    frames: Sequence[FrameResult]
    loop: LoopResult | None
    review: Review | None

    @property
    def id(self) -> str:
        return self.frames[0].attempt.id

    @cached_property
    def counted(self) -> list[Measurement]:
        if self.loop:
            return [measured for beat in self.loop.readings for measured in beat]
        return [frame.measurement for frame in self.frames if frame.measurement]

    @property
    def flags(self) -> list[str]:
        return self.loop.flags if self.loop else self.frames[0].flags

    @cached_property
    def shown(self) -> FrameResult:
        """The frame that stands for the scan."""
        first = self.counted[0] if self.counted else None
        return next(frame for frame in self.frames if frame.measurement is first)

    def row(self) -> Row:
        """`trusted` says whether it may count for its participant. The rest is for `loops.csv` and the review page."""
        made = self.shown.attempt
        row: Row = {"id": self.id, "frame": made.frame, "frames": made.frames, "flags": self.flags}
        row |= {"same_as": f"{self.frames[0].attempt.pixels_hash} {self.id.rpartition('#')[2] * ('#' in self.id)}"}
        if review := self.review or next((frame.review for frame in self.frames if frame.review), None):
            row |= {"review": review.label if review is self.review else EDITED, "reviewer": review.reader}
        row |= self.loop.row() if self.loop else {}
        if not (measured := self.shown.measurement):
            rejected = self.review and self.review.decision == REJECTED
            return row | {
                "status": REFUSED,
                "reason": rejection(self.review) if self.review and rejected else self.shown.reason,
            }
        row |= {"status": FLAGGED if self.flags else OK, "reason": "; ".join(self.flags)}
        row |= {"trusted": bool(self.review) or set(self.flags) <= FINDINGS}
        row |= {"reader": measured.tracing.reader, "protocol": measured.protocol.name}
        return row | {name: round(value, DIGITS) for name, value in self._numbers().items()} | self._drawing(measured)

    def _numbers(self) -> dict[str, float]:
        average = fmean if not self.loop or self.loop.end_diastolic else median
        values = {
            "cimt_mm": [m.segment.mean_mm for m in self.counted if m.segment],
            "segment_max_mm": [m.segment.max_mm for m in self.counted if m.segment],
            "lumen_mm": [m.lumen_mm for m in self.counted if m.lumen_mm],
            "uncertainty_mm": [m.uncertainty_mm for m in self.counted if m.uncertainty_mm],
            "plaque_max_mm": [m.plaque_max_mm for m in self.counted if m.plaque_max_mm and PLAQUE in self.flags],
            "whole_mm": [m.cimt_mean_mm for m in self.counted],
            "length_mm": [m.length_mm for m in self.counted],
        }
        return {name: average(found) for name, found in values.items() if found}

    def _drawing(self, measured: Measurement) -> Row:
        """Places are in mm from the image's top left corner."""
        wall, spacing, made = measured.wall, measured.spacing, self.shown.attempt
        picked = np.arange(_PROFILE_POINTS) * (len(wall.li.x) - 1) // (_PROFILE_POINTS - 1)
        corners_px = wall.li.x[0], wall.li.y.min(), wall.li.x[-1], wall.ma.y.max()
        row: Row = {
            "profile_mm": measured.thickness_mm[picked].round(2).tolist(),
            "box_mm": np.multiply(corners_px, [spacing.x_mm, spacing.y_mm] * 2).round(1).tolist(),
            "screen_mm": made.shape and [round(made.shape[1] * spacing.x_mm), round(made.shape[0] * spacing.y_mm)],
            "segment_mm": measured.segment
            and [round(measured.segment.left_mm, 1), round(measured.segment.right_mm, 1)],
        }
        if self.loop:
            curve = self.loop.lumen_curve_mm[:: -(-len(self.frames) // _CURVE_POINTS)].round(2)
            row["curve_mm"] = [None if np.isnan(value) else value for value in curve.tolist()]
        return row
