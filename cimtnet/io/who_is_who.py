"""Whether a table says for sure who is who."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from cimtnet.core.participant import label_key, loose_key, unclear_labels
from cimtnet.io.columns import MISSING, cell_for, column_key, columns_for, filled_cells, participant_of

Row = Mapping[str, str]
_MAY_TELL_VISITS_APART = re.compile(
    r"visit|time_?point|session|follow_?up|baseline|occasion|date($|_)"
    r"|(^|_)(exam|examination|event|wave|phase|period|round|year|month|week|day|time|stage|fu|tp)(s|\d+)?($|_)"
)
_CLOCK = re.compile(r"[ t]?\d\d?:\d\d.*")


def unclear_patients(rows: Sequence[Row]) -> Iterator[str]:
    """Each doubt, with its remedy."""
    yield from _rival_columns(rows, "patient")
    yield from unclear_labels((participant_of(row), cell_for("patient", row), "") for row in rows)


def unclear_participants(rows: Sequence[Row]) -> Iterator[str]:
    """As `unclear_patients`, and also about their sides and visits."""
    for meaning in ("patient", "side", "visit"):
        yield from _rival_columns(rows, meaning)
    yield from unclear_labels((participant_of(row), cell_for("patient", row), cell_for("visit", row)) for row in rows)
    yield from _unnamed_visits(rows)
    yield from _codes_in_two_centres(rows)


def _codes_in_two_centres(rows: Sequence[Row]) -> Iterator[str]:
    """Each centre may number its own patients from 1."""
    first_centre: dict[tuple[str, str], str] = {}
    for row in rows:
        who, centre = participant_of(row), filled_cells(row).get("center")
        if who.patient and centre:
            first = first_centre.setdefault((who.patient, who.visit), centre)
            if loose_key(first) != loose_key(centre):
                yield (
                    f"the patient {cell_for('patient', row)!r} has scans from {first} and from {centre}, and may be "
                    "two people; put the centre into each patient's code"
                )


def _rival_columns(rows: Sequence[Row], meaning: str) -> Iterator[str]:
    if rows and len(names := columns_for(meaning, tuple(rows[0]))) > 1:
        yield f"the columns {names[0]!r} and {names[1]!r} may both hold the {meaning}; name the right one {meaning}"


def _unnamed_visits(rows: Sequence[Row]) -> Iterator[str]:
    """Baseline and follow-up must not be averaged because their column has a name that we do not know."""
    rows = [row for row in rows if not cell_for("visit", row)]
    for name in (name for name in (rows[0] if rows else ()) if _MAY_TELL_VISITS_APART.search(column_key(name))):
        by_patient = defaultdict(set)
        for row in rows:
            if (patient := label_key(cell_for("patient", row))) and row.get(name, "").lower() not in MISSING:
                by_patient[patient].add(_CLOCK.sub("", label_key(row[name])))
        if any(len(values) > 1 for values in by_patient.values()):
            yield (
                f"the column {name!r} differs between one patient's scans, which would be averaged; name it visit "
                "if it tells visits apart, and otherwise add a column visit with 1 in every row"
            )
