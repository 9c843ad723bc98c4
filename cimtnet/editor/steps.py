"""From what a reader does with a scan to the decisions that record it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.measurement import measure_tracing
from cimtnet.core.plaque import with_the_findings_of, with_the_verdicts_of
from cimtnet.core.prediction import Prediction
from cimtnet.core.scan import Scan
from cimtnet.core.tracing import Author, Tracing
from cimtnet.core.validity import valid_wall
from cimtnet.editor import corrections, requests
from cimtnet.editor.remeasuring import Remeasurer
from cimtnet.results.decisions import ACCEPTED, EDITED, Decision, Verdict, decide
from cimtnet.results.entry import Entry
from cimtnet.results.packing import Packed, Predictions, content_key, pack
from cimtnet.results.result import ScanResult
from cimtnet.results.scan_files import ScanFiles

_STATE = ("verdict", "note", "corrections", "unsigned", "prediction", "label", "spacing")


@dataclass
class Steps:
    """On the scan as the reader sees it in `result`. `twins` are the other rows with its pixels."""

    result: ScanResult
    decisions: Sequence[Decision]
    twins: Sequence[Entry]
    scans: ScanFiles
    remeasurer: Remeasurer

    def take(self, change: requests.Change, frame: int) -> tuple[list[Decision], dict[str, list[Packed]]]:
        """The new decisions, and the tracings that they name."""
        action, lines = change.action, self.result.lines
        if isinstance(action, requests.Restore):
            return self._restored(change, action.decisions), {}
        drawn = dict(lines.corrections)
        note = ""
        if isinstance(action, requests.Decide):
            verdict: Verdict = action.kind
            note = action.note
            if verdict == ACCEPTED and not any(map(lines.tracing, range(1, self.result.entry.frames + 1))):
                raise InputError("there is nothing to accept; trace the wall, or reject the scan")
        else:
            drawn = self._redrawn(change, frame, drawn)
            verdict = self._verdict_after_a_change(action, has_lines=bool(drawn))
        packed = pack(drawn)
        key = content_key(self.result.entry.key, packed)
        own = {"corrections": key, "unsigned": content_key(self.result.entry.key, pack(_unsigned(drawn)))}
        seen = {"prediction": lines.prediction, "label": lines.label, "spacing": self.result.spacing}
        return [self._decide(change, change.reader, verdict=verdict, note=note, **own | seen)], {key: packed}

    def _restored(self, change: requests.Change, ids: Sequence[str]) -> list[Decision]:
        """Several bring a dispute back. Whoever made each stays its maker."""
        own_round = Decision("review", change.reader, blind_round=change.blind_round).round
        earlier = [
            each for each in self.decisions if each.id in ids and (each.subject, each.round) == ("review", own_round)
        ]
        restored = [
            self._decide(change, each.person, **{name: getattr(each, name) for name in _STATE}) for each in earlier
        ]
        return restored or [self._decide(change, change.reader)]

    def _decide(self, change: requests.Change, person: str, **state: Any) -> Decision:
        return decide(
            self.result.entry, self.decisions, "review", person, self.twins, blind_round=change.blind_round, **state
        )

    def _verdict_after_a_change(self, action: requests.Action, *, has_lines: bool) -> Verdict:
        """A still image counts once it is corrected, and a loop once it is accepted. Judging a plaque is neither."""
        review = self.result.lines.review
        if not (self.result.loop or isinstance(action, requests.JudgePlaque)):
            return ACCEPTED if has_lines else ""
        if review and review.verdict == ACCEPTED:
            return ACCEPTED
        return EDITED if has_lines else ""

    def _redrawn(self, change: requests.Change, frame: int, drawn: dict[int, Prediction]) -> dict[int, Prediction]:
        if isinstance(change.action, requests.Discard):
            return {number: lines for number, lines in drawn.items() if number != frame}
        tracing = replace(self._corrected(change, frame), author=Author("person", change.reader))
        drawn = drawn | {frame: Prediction("", tracing)}
        # A loop has one segment, and one set of plaques.
        shared: dict[str, Any] = {}
        if isinstance(change.action, requests.MoveSegment):
            shared = {"segment_left_px": tracing.segment_left_px}
        elif isinstance(change.action, requests.JudgePlaque):
            shared = {"plaques": tracing.plaques}
        return {number: Prediction("", replace(p.tracing, **shared)) for number, p in drawn.items() if p.tracing}

    def _corrected(self, change: requests.Change, frame: int) -> Tracing:
        entry, spacing, action = self.result.entry, self.result.spacing, change.action
        if entry.fault or not spacing:
            raise InputError(entry.fault or "this scan has no scale yet; set it first")
        scan, tracing = Scan(self.scans.pixels(entry, frame), spacing, entry.area), self.result.lines.tracing(frame)
        if isinstance(action, requests.PickVessel):
            if change.blind_round:
                raise InputError("a blind reading is traced by hand")
            traced = self.remeasurer.trace_vessel(scan, action.at)
            traced = replace(traced, plaques=tuple(measure_tracing(traced, spacing).plaque_outlines))
            if tracing and corrections.is_one_wall(tracing.wall, traced.wall, spacing):
                return with_the_verdicts_of(tracing, traced)
            return traced
        if isinstance(action, requests.Draw):
            drawn = corrections.from_clicks(scan, action.first, action.second, action.snap, change.reader)
            if entry.place and not entry.place.holds(*drawn.wall.centre):
                raise InputError("these lines lie in the other pane, which is a scan of its own in the list")
            return with_the_findings_of(tracing, drawn) if tracing else drawn
        if not tracing:
            raise InputError("there is no tracing to change; trace the wall first")
        if measured := self.result.measurements[frame - 1]:  # so that the plaques stay as the reader saw them
            tracing = replace(tracing, plaques=tuple(measured.plaque_outlines))
        if isinstance(action, requests.JudgePlaque):
            return corrections.judge_plaque(tracing, action.index, action.verdict, change.reader)
        if isinstance(action, requests.MoveSegment):
            return replace(tracing, segment_left_px=action.x)
        before = tracing.wall
        if isinstance(action, requests.Drag):
            tracing = corrections.drag(tracing, scan, action.line, action.to, action.reach_mm, action.snap)
        elif isinstance(action, requests.MoveEnd):
            tracing = corrections.move_end(tracing, scan, action.kind, action.x)
        # The model's flags were about its own lines.
        wall = valid_wall(tracing.wall, scan.spacing, scan.pixels.shape)
        plaques = corrections.untouched_plaques(tracing.plaques, before, wall)
        return replace(tracing, wall=wall, plaques=plaques, flags=(), uncertainty_mm=None)


def _unsigned(drawn: Predictions) -> Predictions:
    unsigned = {}
    for frame, prediction in drawn.items():
        assert prediction.tracing
        plaques = tuple(replace(each, judged_by=each.judged_by and "someone") for each in prediction.tracing.plaques)
        unsigned[frame] = Prediction("", replace(prediction.tracing, author=Author("person", ""), plaques=plaques))
    return unsigned
