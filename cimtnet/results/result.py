"""One scan's result, from the lines in force and a protocol. No model and no pixels are needed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import (
    COPIES_DISAGREE,
    DOUBTFUL_SCALE,
    FINDINGS,
    MAY_HAVE_PLAQUE,
    NO_BEATS,
    OF_THE_SCALE,
    PLAQUE,
    TWO_PARTICIPANTS,
    UNCERTAIN,
)
from cimtnet.core.measurement import Measurement, measure_tracing
from cimtnet.core.plaque import ABSENT, NOT_ASSESSABLE, PRESENT
from cimtnet.core.prediction import Prediction
from cimtnet.core.protocol import PROTOCOLS
from cimtnet.core.tracing import PlaqueOutline, Tracing
from cimtnet.core.wall import Wall
from cimtnet.loops.endpoints import Loop
from cimtnet.results.decisions import ACCEPTED, Decision
from cimtnet.results.entry import Entry
from cimtnet.results.lines_in_force import Tracings, lines_in_force
from cimtnet.results.settings import Settings


class ScanResult:
    """Of a still image or a loop. Its lists have an item a frame, so `measurements[0]` is frame 1's."""

    def __init__(
        self,
        entry: Entry,
        decisions: Sequence[Decision],
        tracings: Tracings,
        settings: Settings,
        blind_round: tuple[str, int] | None = None,
    ) -> None:
        self.entry, self.protocol = entry, PROTOCOLS[settings.protocol]
        self.lines = lines = lines_in_force(entry, decisions, tracings, settings.model, blind_round)
        self.spacing = lines.calibration.spacing if lines.calibration else None
        numbers = range(1, entry.frames + 1)
        has_to_be_traced = bool(blind_round and self.spacing)
        untraced = Prediction(settings.model.method, reason="" if has_to_be_traced else entry.why_untraced)
        self.predictions = [lines.uncorrected(number) or untraced for number in numbers]
        self._faults: dict[int, str] = {}
        self._segment_left_px = self._segment_of_the_loop() if entry.frames > 1 else None
        self._judged_plaques = self._plaques_that_were_judged() if entry.frames > 1 else None
        self.measurements = [self._measure(lines.tracing(number), number) for number in numbers]
        self.loop = self._as_a_loop() if entry.frames > 1 else None

    @cached_property
    def counted(self) -> list[int]:
        """The indices of the frames that the scan's numbers come from."""
        return self.loop.counted if self.loop else [0] if self.measurements[0] else []

    @property
    def shown(self) -> int:
        """The index of the frame that stands for the scan."""
        return self.counted[0] if self.counted else 0

    @cached_property
    def flags(self) -> list[str]:
        return self._with_those_of_the_study(self.loop.flags) if self.loop and self.counted else self.flags_of(0)

    def flags_of(self, index: int) -> list[str]:
        measured = self.measurements[index]
        return self._with_those_of_the_study(measured.flags) if measured else []

    def reason_of(self, index: int) -> str:
        if self.lines.is_rejected:
            return "; ".join(f"rejected by {r.person}" + (f": {r.note}" if r.note else "") for r in self.lines.reviews)
        if self.measurements[index]:
            return "; ".join(self.flags_of(index))
        no_scale = "" if self.spacing else self.entry.why_untraced
        return self.entry.fault or no_scale or self._faults.get(index + 1) or self.predictions[index].reason

    @cached_property
    def rechecks(self) -> list[str]:
        """Why someone should look at it again, or at its row in the manifest."""
        entry, review = self.entry, self.lines.review
        rechecks = [*self.lines.rechecks, entry.differs_between_copies]
        if entry.shared_with:
            rechecks.append(f"{entry.shared_with} is the same image, under another participant; reject the wrong one")
        if not review:
            rechecks.append("" if self.lines.labelled else entry.work_on_an_earlier_image)
        elif self._was_accepted_at_another_scale:
            rechecks.append(f"{review.person} accepted it at another scale, and the new one is doubtful")
        elif review.verdict == ACCEPTED and not self.counted:
            rechecks.append(f"{review.person} {review.review} it, and it can no longer be measured")
        return [text for text in rechecks if text]

    @property
    def is_trusted(self) -> bool:
        """Whether its numbers may count for its participant."""
        doubts, review = set(self.flags) - FINDINGS, self.lines.review
        if not self.counted or doubts & {TWO_PARTICIPANTS, COPIES_DISAGREE}:
            return False
        return not doubts or bool(review and review.verdict == ACCEPTED and not self._was_accepted_at_another_scale)

    @cached_property
    def showing_plaque(self) -> Measurement | None:
        """The frame whose plaques are the scan's: the first that counts and agrees with the loop about them."""
        counted = [measured for index in self.counted if (measured := self.measurements[index])]
        of_plaque = {PLAQUE, MAY_HAVE_PLAQUE}
        agreeing = (
            each for each in counted if of_plaque.intersection(each.flags) == of_plaque.intersection(self.flags)
        )
        return next(agreeing, counted[0] if counted else None)

    @cached_property
    def plaque(self) -> str:
        """Whether it is present, absent or not assessable."""
        measured = self.showing_plaque
        if not measured:
            return NOT_ASSESSABLE
        if PLAQUE in self.flags:
            return PRESENT if self.is_trusted or self._is_sure_of_plaque(measured) else NOT_ASSESSABLE
        is_clear = self.is_trusted and measured.was_searched_for_plaque and MAY_HAVE_PLAQUE not in self.flags
        return ABSENT if is_clear else NOT_ASSESSABLE

    def _is_sure_of_plaque(self, measured: Measurement) -> bool:
        """Some doubts of a scan do not touch its plaque, and fewer still one that a person has confirmed."""
        if any(plaque.judged_by and plaque.verdict == PRESENT for plaque in measured.plaques):
            return {*OF_THE_SCALE, TWO_PARTICIPANTS, COPIES_DISAGREE}.isdisjoint(self.flags)
        return bool(measured.tracing.searched) and {*FINDINGS, UNCERTAIN, MAY_HAVE_PLAQUE, NO_BEATS} >= set(self.flags)

    def _plaques_that_were_judged(self) -> tuple[PlaqueOutline, ...] | None:
        """A verdict on one frame of a loop holds for all."""
        drawn = (each.tracing.plaques for each in self.lines.corrections.values() if each.tracing)
        return next((plaques for plaques in drawn if any(plaque.judged_by for plaque in plaques)), None)

    def _measure(self, tracing: Tracing | None, number: int) -> Measurement | None:
        if not (tracing and self.spacing) or self.lines.is_rejected or self.entry.fault:
            return None
        if self._segment_left_px is not None:
            tracing = replace(tracing, segment_left_px=self._segment_left_px)
        if self._judged_plaques:
            tracing = replace(tracing, plaques=self._judged_plaques)
        try:
            return measure_tracing(tracing, self.spacing, self.protocol)
        except WallNotFoundError as error:  # the lines were made at another scale
            self._faults[number] = str(error)
            return None

    def _segment_of_the_loop(self) -> float | None:
        """Where a person put it, or else chosen once, on the mean wall, so that every frame measures the same piece."""
        drawn = [each.tracing for each in self.lines.corrections.values() if each.tracing]
        if placed := [tracing.segment_left_px for tracing in drawn if tracing.segment_left_px is not None]:
            return placed[0]
        tracings = [each.tracing for each in self._followed.values() if each.tracing]
        if not (tracings and self.spacing):
            return None
        first = tracings[0].wall
        walls = [tracing.wall for tracing in tracings if np.array_equal(tracing.wall.li.x, first.li.x)]
        li, ma = np.mean([(wall.li.y, wall.ma.y) for wall in walls], axis=0)
        mean_tracing = replace(tracings[0], wall=Wall.from_depths(first.li.x, li, ma, first.confidence))
        with suppress(WallNotFoundError):
            if columns := measure_tracing(mean_tracing, self.spacing, self.protocol).segment_columns:
                return float(first.li.x[columns.start])
        return None

    @property
    def _followed(self) -> dict[int, Prediction]:
        """The tracings that run through the whole loop: the model's or, without any, the label's."""
        of_the_model = self.lines.of_the_model
        return dict(of_the_model if any(each.tracing for each in of_the_model.values()) else self.lines.labelled)

    def _as_a_loop(self) -> Loop:
        followed, lines = self._followed, self.lines
        corrected = {*lines.corrections, *(n for n, label in lines.labelled.items() if followed.get(n) is not label)}
        uncorrected = list(self.measurements)
        for number in corrected:
            own = followed.get(number)
            uncorrected[number - 1] = self._measure(own.tracing if own else None, 0)
        times_s = np.array(self.entry.times_s) if self.entry.times_s else None
        return Loop(self.measurements, uncorrected, {n - 1 for n in corrected}, times_s, self.entry.r_waves)

    def _with_those_of_the_study(self, flags: list[str]) -> list[str]:
        of_the_study = {
            DOUBTFUL_SCALE: self.entry.has_doubtful_scale and self.lines.calibration == self.entry.calibration,
            TWO_PARTICIPANTS: self.entry.shared_with,
            COPIES_DISAGREE: self.lines.disputed or self.entry.differs_between_copies,
        }
        return flags + [flag for flag, applies in of_the_study.items() if applies and flag not in flags]

    @property
    def _was_accepted_at_another_scale(self) -> bool:
        """An acceptance stays when the scale changes, but it cannot vouch for a doubt that the new scale raises."""
        review = self.lines.review
        if not (review and review.verdict == ACCEPTED and review.spacing and self.spacing):
            return False
        return not review.spacing.agrees_with(self.spacing) and not OF_THE_SCALE.isdisjoint(self.flags)
