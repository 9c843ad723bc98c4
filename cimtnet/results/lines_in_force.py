"""Which lines and which scale count for a scan, given all that models, labels and people have said of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cimtnet.calibration.sources import REVIEWER, Calibration
from cimtnet.core.plaque import with_the_findings_of, with_the_verdicts_of
from cimtnet.core.prediction import Prediction
from cimtnet.core.tracing import Tracing
from cimtnet.results.decisions import ACCEPTED, REJECTED, Decision, are_disputed, scale_set, standing
from cimtnet.results.entry import Entry
from cimtnet.results.packing import Predictions
from cimtnet.results.settings import Model

# The record's tracings under a key.
Tracings = Callable[[str], Predictions]
_SAME_PX = 0.01


@dataclass
class LinesInForce:
    """A person's lines go before a label's, and a label's before the model's.

    `reviews` is empty, or holds decisions that agree. `disputed` are those that do not, and of which none counts.
    `rechecks` say why someone should look again.
    """

    calibration: Calibration | None
    prediction: str = ""
    label: str = ""
    reviews: list[Decision] = field(default_factory=list)
    of_the_model: Predictions = field(default_factory=dict)
    labelled: Predictions = field(default_factory=dict)
    corrections: Predictions = field(default_factory=dict)
    disputed: list[Decision] = field(default_factory=list)
    rechecks: list[str] = field(default_factory=list)

    @property
    def review(self) -> Decision | None:
        return self.reviews[-1] if self.reviews else None

    @property
    def is_rejected(self) -> bool:
        return any(review.verdict == REJECTED for review in self.reviews)

    def uncorrected(self, frame: int) -> Prediction | None:
        """A label has no near wall, bulb or plaque beside it, so those stay as the model saw them."""
        own, label = self.of_the_model.get(frame), self.labelled.get(frame)
        if label and label.tracing and own and own.tracing:
            return replace(
                label, tracing=replace(with_the_findings_of(own.tracing, label.tracing), near=own.tracing.near)
            )
        return label or own

    def tracing(self, frame: int) -> Tracing | None:
        shown = self.corrections.get(frame) or self.uncorrected(frame)
        return shown.tracing if shown else None


def lines_in_force(
    entry: Entry,
    decisions: Sequence[Decision],
    tracings: Tracings,
    model: Model,
    blind_round: tuple[str, int] | None = None,
) -> LinesInForce:
    """A blind round shows that reader's own lines of that round, and no others."""
    spacing = scale_set(decisions, entry)
    lines = LinesInForce(Calibration(spacing, REVIEWER) if spacing else entry.calibration)
    lines.reviews = _unless_disputed(lines, standing(decisions, entry, "review", blind_round))
    if not blind_round:
        _unless_disputed(lines, standing(decisions, entry, "scale"))
        labels = _unless_disputed(lines, standing(decisions, entry, "label"))
        lines.prediction, lines.label = entry.prediction, labels[0].label if labels else ""
        lines.of_the_model, lines.labelled = tracings(lines.prediction), _in_its_pane(tracings(lines.label), entry)
    if lines.review:
        _apply_review(lines, lines.review, entry, tracings, model)
    return lines


def _unless_disputed(lines: LinesInForce, heads: list[Decision]) -> list[Decision]:
    if not are_disputed(heads):
        return heads
    lines.disputed += heads
    remedy = "; set its scale anew" if heads[0].subject == "scale" else ""
    lines.rechecks.append(", but ".join(map(str, heads)) + remedy)
    return []


def _apply_review(lines: LinesInForce, review: Decision, entry: Entry, tracings: Tracings, model: Model) -> None:
    drawn = tracings(review.corrections)
    lines.corrections = _in_its_pane(drawn, entry)
    if review.verdict == REJECTED:
        return
    if len(lines.corrections) < len(drawn):
        lines.rechecks.append(f"the lines that {review.person} drew lie in another pane than this")
        lines.reviews, lines.corrections = [], {}
        return
    if (review.prediction, review.label) == (lines.prediction, lines.label):
        return
    seen = _seen_in(review, tracings)
    _ask_about_an_earlier_convention(lines, review, seen)
    # Whoever only moved the segment, or judged a plaque, drew no lines, so those stay the model's.
    marked = {n: p for n, p in lines.corrections.items() if _are_same(p.tracing, seen.tracing(n))}
    own = {n: p for n, p in lines.corrections.items() if n not in marked}
    lines.corrections = own
    if review.verdict == ACCEPTED and not any(
        _keeps_accepted(lines, each, entry, tracings, model) for each in lines.reviews
    ):
        lines.rechecks.append(f"{review.person} accepted other lines than those of today's model, label and region")
        lines.reviews = [replace(review, verdict="edited")] if own or marked else []
    lines.corrections = own | {n: _marked_anew(p, lines.tracing(n)) for n, p in marked.items() if lines.tracing(n)}


def _seen_in(review: Decision, tracings: Tracings) -> LinesInForce:
    return LinesInForce(None, of_the_model=tracings(review.prediction), labelled=tracings(review.label))


def _marked_anew(marked: Prediction, tracing: Tracing | None) -> Prediction:
    assert marked.tracing and tracing
    if _are_same(marked.tracing, tracing):
        return marked
    tracing = replace(tracing, segment_left_px=marked.tracing.segment_left_px)
    return replace(marked, tracing=with_the_verdicts_of(marked.tracing, tracing))


def _ask_about_an_earlier_convention(lines: LinesInForce, review: Decision, seen: LinesInForce) -> None:
    """Corrected lines are mostly still the model's, and keep its convention when the study moves to another."""
    for frame, corrected in lines.corrections.items():
        drawn, then, now = corrected.tracing, seen.tracing(frame), lines.uncorrected(frame)
        if not (drawn and then and now and now.tracing) or _are_same(drawn, then):
            continue
        if drawn.reader == then.reader != now.tracing.reader:
            lines.rechecks.append(
                f"{review.person} corrected lines of the convention {drawn.reader}, and the other scans now follow "
                f"{now.tracing.reader}; correct it anew, or accept it again"
            )
            return


def _keeps_accepted(lines: LinesInForce, review: Decision, entry: Entry, tracings: Tracings, model: Model) -> bool:
    """Whether the lines that were accepted count. They do where the same model traced again, as at another scale."""
    if (review.prediction, review.label) == (lines.prediction, lines.label):
        return True
    seen = _seen_in(review, tracings)
    frames = [frame for frame in range(1, entry.frames + 1) if frame not in lines.corrections]
    changed = [frame for frame in frames if not _are_same(seen.tracing(frame), lines.tracing(frame))]
    if any(frame in seen.labelled or frame in lines.labelled for frame in changed):
        return False
    accepted = [tracing for frame in frames if frame not in seen.labelled and (tracing := seen.tracing(frame))]
    if changed and not all(t.author.name == model.fingerprint and _is_where_asked(t, entry) for t in accepted):
        return False
    if changed:
        lines.prediction, lines.of_the_model = review.prediction, seen.of_the_model
    return True


def _are_same(a: Tracing | None, b: Tracing | None) -> bool:
    if not (a and b):
        return a is b
    if not np.array_equal(a.wall.li.x, b.wall.li.x):
        return False
    return bool(np.abs([a.wall.li.y - b.wall.li.y, a.wall.ma.y - b.wall.ma.y]).max() < _SAME_PX)


def _is_where_asked(tracing: Tracing, entry: Entry) -> bool:
    li = tracing.wall.li
    in_region = not entry.region or all(entry.region.holds(li.x[end], li.y[end]) for end in (0, -1))
    return in_region and (not entry.place or entry.place.holds(*tracing.wall.centre))


def _in_its_pane(predictions: Predictions, entry: Entry) -> Predictions:
    """The panes may have been found differently when these were made."""
    if not (place := entry.place):
        return predictions
    return {frame: p for frame, p in predictions.items() if not p.tracing or place.holds(*p.tracing.wall.centre)}
