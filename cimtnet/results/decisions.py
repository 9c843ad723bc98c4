"""What people decide about a scan, and which of their decisions stand.

A decision names the ones that it replaces. Where two copies of a folder were worked on, neither's decision replaces
the other's, so both stand after a merge, and the scan is disputed unless they agree.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from statistics import fmean
from typing import Any, Literal

from cimtnet.core.participant import label_key
from cimtnet.core.scan import Region, Spacing
from cimtnet.results.entry import Entry, digest

Subject = Literal["review", "scale", "label"]
Verdict = Literal["", "accepted", "rejected", "edited"]
ACCEPTED: Verdict = "accepted"
REJECTED: Verdict = "rejected"
EDITED: Verdict = "edited"
# Two of the editor's reasons for a rejection.
DUPLICATE, HIDDEN_BY_PLAQUE = "duplicate", "plaque or shadow"
# How many of an entry's `listing` digests a rejection is bound to.
_ANY_ROW, _THAT_ROW = 0, 3


@dataclass(frozen=True)
class Decision:
    """A person's review of a scan, the scale that they set, or the label that was imported for it.

    Each holds the whole state of its subject, and one that holds nothing takes the earlier ones back.
    """

    subject: Subject
    person: str
    verdict: Verdict = ""
    note: str = ""
    # Keys of tracings: the person's own, and the model's and the imported ones that they saw.
    corrections: str = ""
    prediction: str = ""
    label: str = ""
    # The key that the person's tracings would have without anyone's name in them.
    unsigned: str = ""
    # The scale that was set, or at which the lines were seen.
    spacing: Spacing | None = None
    # Above 0, it is a reading for reproducibility, which the tables do not show.
    blind_round: int = 0

    scan: str = ""
    place: Region | None = None
    # The row for which it was made, and how much of that matters, since the scan had other rows too.
    listing: tuple[str, str, str] = ("", "", "")
    scope: int = _ANY_ROW
    replaces: tuple[str, ...] = ()
    made_at: str = ""
    id: str = ""

    @property
    def is_withdrawal(self) -> bool:
        return not {"review": self.verdict, "scale": self.spacing, "label": self.label}[self.subject]

    @property
    def round(self) -> tuple[str, int] | None:
        """A blind round is one reader's."""
        return blind_round_of(self.person, self.blind_round)

    @property
    def review(self) -> str:
        """For the tables' column of that name."""
        return EDITED if self.corrections and self.verdict != REJECTED else self.verdict

    def __str__(self) -> str:
        if self.subject == "label":
            return f"its lines were imported from {self.person}"
        if self.subject == "scale" and self.spacing:
            return f"{self.person} set its scale to {self.spacing.y_mm:.4g} mm per pixel"
        if self.blind_round:
            return f"{self.person} read it in blind round {self.blind_round}"
        return f"{self.person} {self.review} it" + (f" ({self.note})" if self.note else "")

    def concerns(self, entry: Entry) -> bool:
        """Of the decisions on the entry's file or pixels."""
        place, own = self.place, entry.place
        if place and own and not (place.holds(*own.centre) or own.holds(*place.centre)):
            return False
        if self.verdict != REJECTED or self.blind_round:
            return True
        if self.scope == _ANY_ROW:
            return self.listing[0] not in entry.rejected_for
        return self.listing[: self.scope] == entry.listing[: self.scope]


def blind_round_of(reader: str, number: int) -> tuple[str, int] | None:
    return (label_key(reader), number) if number else None


def decide(
    entry: Entry, earlier: Sequence[Decision], subject: Subject, person: str, twins: Sequence[Entry] = (), **state: Any
) -> Decision:
    """One that replaces all that stand on its subject. `twins` are the other rows with the same pixels."""
    decision = Decision(subject, person, **state)
    replaced = tuple(each.id for each in _unreplaced(earlier, entry, subject, decision.round))
    made_at = datetime.now(UTC).isoformat()
    decision = bound_to(replace(decision, replaces=replaced, made_at=made_at), entry, twins)
    return replace(decision, id=digest(vars(decision)))


def bound_to(decision: Decision, entry: Entry, twins: Sequence[Entry]) -> Decision:
    """Where a scan is listed more than once, rejecting one row must leave the others, unless they say the same."""
    scope = max((_first_difference(entry.listing, twin.listing) for twin in twins), default=_ANY_ROW)
    if scope == _THAT_ROW and decision.verdict == REJECTED and decision.note.casefold() != DUPLICATE:
        others = (_first_difference(entry.listing, twin.listing) for twin in twins)
        scope = max((each for each in others if each != _THAT_ROW), default=_ANY_ROW)
    return replace(decision, scan=entry.key, place=entry.place, listing=entry.listing, scope=scope)


def standing(
    decisions: Sequence[Decision], entry: Entry, subject: Subject, blind_round: tuple[str, int] | None = None
) -> list[Decision]:
    """None, one, or after a merge several."""
    heads = [each for each in _unreplaced(decisions, entry, subject, blind_round) if not each.is_withdrawal]
    rejections = [each for each in heads if each.verdict == REJECTED]
    return [each for each in heads if not any(_was_for_a_twin(each, rejection) for rejection in rejections)]


def are_disputed(heads: Sequence[Decision]) -> bool:
    return any(not _agree(heads[0], other) for other in heads[1:])


def scale_set(decisions: Sequence[Decision], entry: Entry) -> Spacing | None:
    """The scale that reviewers measured, which goes before every other. Two that agree are averaged."""
    heads = standing(decisions, entry, "scale")
    spacings = [each.spacing for each in heads if each.spacing]
    if not spacings or are_disputed(heads):
        return None
    return Spacing(fmean(each.x_mm for each in spacings), fmean(each.y_mm for each in spacings))


def replaced_ids(by: Iterable[Decision], decisions: Sequence[Decision]) -> set[str]:
    """Of the decisions that those replace, directly or through others."""
    replaces = {each.id: each.replaces for each in decisions}
    found: set[str] = set()
    waiting = [earlier for each in by for earlier in each.replaces]
    while waiting:
        if (earlier := waiting.pop()) not in found:
            found.add(earlier)
            waiting += replaces.get(earlier, ())
    return found


def _unreplaced(
    decisions: Sequence[Decision], entry: Entry, subject: Subject, blind_round: tuple[str, int] | None
) -> list[Decision]:
    own = [each for each in decisions if each.subject == subject and each.round == blind_round and each.concerns(entry)]
    if len(own) < 2:
        return own
    replaced = replaced_ids(own, decisions)
    return [each for each in own if each.id not in replaced]


def _first_difference(listing: Sequence[str], other: Sequence[str]) -> int:
    """Counted from 1."""
    return next((k for k, (a, b) in enumerate(zip(listing, other, strict=True), 1) if a != b), _THAT_ROW)


def _was_for_a_twin(decision: Decision, rejection: Decision) -> bool:
    """Then its maker never saw that rejection, and does not dispute it."""
    if decision.verdict == REJECTED or decision.scope == _ANY_ROW:
        return False
    depth = rejection.scope or 1
    return decision.listing[:depth] != rejection.listing[:depth]


def _agree(a: Decision, b: Decision) -> bool:
    if a.subject == "scale":
        return bool(a.spacing and b.spacing and a.spacing.agrees_with(b.spacing))
    if a.subject == "label":
        return a.label == b.label
    drew_the_same = (a.unsigned or a.corrections) == (b.unsigned or b.corrections)
    return a.verdict == b.verdict and (a.verdict == REJECTED or drew_the_same)
