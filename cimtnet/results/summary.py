"""What a command tells of a results folder when it is done."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from cimtnet.core.flags import MAY_HAVE_PLAQUE
from cimtnet.core.plaque import PRESENT
from cimtnet.results.rows import FLAGGED, OK, REFUSED, ScanRow

_REFUSALS_KEPT = 5
_REMEDIES = {
    "patient": "their rows name no patient; fill that in",
    "visit": "their rows name no visit, while others of the same patient do; fill that in",
    "pane": "they are panes of split screens; give each pane a row of its own, with 1 or 2 in a column pane",
}


class Recheck(NamedTuple):
    id: str
    why: str


class Unapplied(NamedTuple):
    """A decision that is still in the record, and concerns no scan in the tables. `id` is what its scan was called."""

    id: str
    decision: str
    decision_id: str

    @property
    def why(self) -> str:
        return f"{self.decision}, and that image is not in the tables, or not for that participant"


@dataclass
class Summary:
    """Scans by status, where a loop is one scan. Each of the `notes` and `problems` is a sentence for the user."""

    ok: int = 0
    flagged: int = 0
    refused: int = 0
    refusals: list[str] = field(default_factory=list)  # the first few
    with_plaque: int = 0
    with_doubtful_plaque: int = 0
    imported: int = 0
    resumed: int = 0  # traced by an earlier command
    stray: int = 0
    rechecks: list[Recheck] = field(default_factory=list)
    unapplied: list[Unapplied] = field(default_factory=list)
    has_newly_unapplied: bool = False
    # By table, how many scans or rows no longer have the numbers that they had.
    moved: dict[str, int] = field(default_factory=dict)
    # The files that a person changed, which are left as they are.
    spared: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def needs_attention(self) -> bool:
        """For more than its refused scans."""
        return bool(self.rechecks or self.problems or self.has_newly_unapplied)

    def count(self, scan: ScanRow) -> None:
        self.ok += scan.status == OK
        self.flagged += scan.status == FLAGGED
        self.refused += scan.status == REFUSED
        self.with_plaque += scan.plaque == PRESENT
        self.with_doubtful_plaque += MAY_HAVE_PLAQUE in scan.flags
        self.imported += scan.has_a_label
        if scan.status == REFUSED and len(self.refusals) < _REFUSALS_KEPT:
            self.refusals.append(f"{scan.id}: {scan.reason}")
        if scan.recheck:
            self.rechecks.append(Recheck(scan.id, scan.recheck))

    def note_unnamed(self, unnamed: Mapping[str, Sequence[str]]) -> None:
        for missing, ids in unnamed.items():
            self.notes.append(f"{len(ids)} scans, such as {ids[0]}, count for no participant: {_REMEDIES[missing]}.")
