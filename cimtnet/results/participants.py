"""A row for each participant and visit, from the scans that can be trusted."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from statistics import fmean

from cimtnet.core.flags import MAY_HAVE_PLAQUE, PLAQUE
from cimtnet.core.participant import LEFT, RIGHT, Participant, is_rounded
from cimtnet.core.plaque import ABSENT, NOT_ASSESSABLE, PRESENT
from cimtnet.results.entry import Entry
from cimtnet.results.rows import REFUSED, ScanRow, rounded


@dataclass(frozen=True, kw_only=True)
class ParticipantRow:
    patient: str
    visit: str
    cimt_mean_mm: float | None
    cimt_max_mm: float | None
    left_mean_mm: float | None
    right_mean_mm: float | None
    left_max_mm: float | None
    right_max_mm: float | None
    lumen_mm: float | None
    plaque_max_mm: float | None
    scans_used: int
    scans_left_out: int
    reader: str
    protocol: str
    note: str
    plaque: str
    left_plaque: str
    right_plaque: str


COLUMNS = tuple(column.name for column in fields(ParticipantRow))


@dataclass(slots=True)
class Share:
    """What one scan brings to its visit. It counts unless there is a `why_not`."""

    id: str
    who: Participant
    cimt_mm: float | None
    max_mm: float | None
    lumen_mm: float | None
    plaque_mm: float | None
    reader: str
    why_not: str
    recheck: str
    plaque: str
    may_have_plaque: bool


@dataclass
class Visit:
    """`patient` and `name` are spelt as in the tables."""

    patient: str
    name: str
    shares: list[Share] = field(default_factory=list)

    def by_side(self) -> dict[str, list[Share]]:
        """Those that count. Scans of no known side count, under "", only where none has one."""
        sides = defaultdict(list)
        for share in self.shares:
            if not share.why_not:
                sides[share.who.side if share.who.has_side else ""].append(share)
        return {side: sides[side] for side in (LEFT, RIGHT) if side in sides} or dict(sides)

    def row(self, protocol: str) -> ParticipantRow:
        sides = self.by_side()
        used = [share for shares in sides.values() for share in shares]
        means_mm, maxima_mm = _means(sides, "cimt_mm"), _means(sides, "max_mm")
        return ParticipantRow(
            patient=self.patient,
            visit=self.name,
            cimt_mean_mm=_of_the_sides(means_mm),
            cimt_max_mm=_of_the_sides(maxima_mm),
            left_mean_mm=rounded(means_mm.get(LEFT)),
            right_mean_mm=rounded(means_mm.get(RIGHT)),
            left_max_mm=rounded(maxima_mm.get(LEFT)),
            right_max_mm=rounded(maxima_mm.get(RIGHT)),
            lumen_mm=_of_the_sides(_means(sides, "lumen_mm")),
            plaque_max_mm=max((share.plaque_mm for share in self.shares if share.plaque_mm), default=None),
            scans_used=len(used),
            scans_left_out=len(self.shares) - len(used),
            reader=" and ".join(sorted({share.reader for share in used})),
            protocol=protocol if used else "",
            note="; ".join(self._notes({share.id for share in used})),
            plaque=self._plaque(),
            left_plaque=_plaque_among(self._of_side(LEFT)),
            right_plaque=_plaque_among(self._of_side(RIGHT)),
        )

    def _of_side(self, side: str) -> list[Share]:
        return [share for share in self.shares if share.who.side == side]

    def _plaque(self) -> str:
        """Absent only if it is so on every side that was scanned."""
        if (anywhere := _plaque_among(self.shares)) != ABSENT:
            return anywhere
        sides = {share.who.side for share in self.shares} & {LEFT, RIGHT}
        return ABSENT if all(_plaque_among(self._of_side(side)) == ABSENT for side in sides) else NOT_ASSESSABLE

    def _notes(self, used: set[str]) -> Iterator[str]:
        for share in self.shares:
            side = share.who.side
            if share.id not in used:
                yield f"{share.id}: {share.why_not or f'side {side!r} is not left or right'}"
            elif side and not share.who.has_side:
                yield f"{share.id}: side {side!r} is not left or right, and it counts as one side"
            elif share.recheck:
                yield f"{share.id} counts, and needs another look: {share.recheck.replace(';', ',')}"
            elif share.may_have_plaque and share.plaque != PRESENT:
                yield f"{share.id}: a doubtful plaque waits for a reviewer"


class Participants:
    """`unnamed` gathers the ids of scans that would count if their rows named a "patient", "visit" or "pane"."""

    def __init__(self, patients_with_visits: set[str]) -> None:
        self.visits: dict[tuple[str, str], Visit] = {}
        self.unnamed: dict[str, list[str]] = defaultdict(list)
        self._patients_with_visits = patients_with_visits
        self._first_with: dict[tuple[str, int], str] = {}

    def add(self, entry: Entry, scan: ScanRow, patient: str, visit: str) -> None:
        """`patient` and `visit` are spelt as in the tables."""
        who = entry.participant
        why_not = self._unclear_whose(entry, scan) or self._why_not(entry, scan)
        plaque = NOT_ASSESSABLE if self._is_of_unknown_visit(who) else scan.plaque
        share = Share(
            scan.id,
            who,
            scan.cimt_mm,
            scan.segment_max_mm,
            scan.lumen_mm,
            plaque_mm=scan.plaque_max_mm if plaque == PRESENT else None,
            reader=scan.reader,
            why_not=why_not,
            recheck=scan.recheck,
            plaque=plaque,
            may_have_plaque=MAY_HAVE_PLAQUE in scan.flags or PLAQUE in scan.flags or scan.is_rejected_for_plaque,
        )
        key = (who.patient, who.visit) if who.patient else ("", "")
        self.visits.setdefault(key, Visit(patient, visit if who.patient else "")).shares.append(share)

    def _is_of_unknown_visit(self, who: Participant) -> bool:
        lacks_a_visit = not who.visit and who.patient in self._patients_with_visits
        return not who.patient or is_rounded(who.patient) or lacks_a_visit

    def _unclear_whose(self, entry: Entry, scan: ScanRow) -> str:
        who = entry.participant
        if is_rounded(who.patient):
            return "a spreadsheet has rounded the patient's number"
        if self._is_of_unknown_visit(who):
            missing = "visit" if who.patient else "patient"
        elif entry.pane and not entry.pane_is_named:
            missing = "pane"
        else:
            return ""
        if scan.status != REFUSED:
            self.unnamed[missing].append(entry.id)
        return "no row names this pane of its split screen" if missing == "pane" else f"no {missing} is given"

    def _why_not(self, entry: Entry, scan: ScanRow) -> str:
        if scan.status == REFUSED:
            why = scan.review if scan.review == "rejected" else REFUSED
            return f"{why}, and may show plaque" if scan.is_rejected_for_plaque else why
        if not scan.trusted or scan.cimt_mm is None:
            return scan.reason.replace(";", ",")
        first = self._first_with.setdefault((entry.pixels, entry.pane), entry.id)
        return "" if first == entry.id else f"the same image as {first}"


def _plaque_among(shares: Sequence[Share]) -> str:
    found = {share.plaque for share in shares}
    if PRESENT in found:
        return PRESENT
    return ABSENT if ABSENT in found and not any(share.may_have_plaque for share in shares) else NOT_ASSESSABLE


def _means(sides: dict[str, list[Share]], measure: str) -> dict[str, float]:
    known = {side: values_of(shares, measure) for side, shares in sides.items()}
    return {side: fmean(values) for side, values in known.items() if values}


def values_of(shares: Sequence[Share], measure: str) -> list[float]:
    return [value for share in shares if (value := getattr(share, measure)) is not None]


def _of_the_sides(means: dict[str, float]) -> float | None:
    return rounded(fmean(means.values())) if means else None
