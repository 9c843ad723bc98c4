"""Who is compared, and on which images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.wall import Wall
from cimtnet.datasets.cubs import Case
from cimtnet.io.results import Results, wall_of
from cimtnet.io.tables import column_key

TRUTH_PREFIX = "GT-"


@dataclass(frozen=True)
class Entrant:
    """A results folder with its rows by id, or, without `folder`, a tracing source of the data set."""

    name: str
    folder: Path | None = None
    rows: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def kind(self) -> str:
        """A "method" answers for every image; an "analyst" or the "truth" only for those it traced."""
        if self.folder or self.name.startswith("Computerized"):
            return "method"
        return "truth" if self.name.startswith(TRUTH_PREFIX) else "analyst"

    def applies_to(self, case: Case) -> bool:
        return bool(self.folder) or self.name in case.archive.sources

    def wall(self, case: Case) -> Wall | None:
        if not self.folder:
            return case.wall(self.name)
        return wall_of(self.folder, self.rows[case.id]) if case.id in self.rows else None

    def about(self, case: Case) -> "Entrant":
        """Cut down to one image, which is cheap to hand to a worker."""
        return Entrant(self.name, self.folder, {case.id: self.rows[case.id]} if case.id in self.rows else {})


def gather_entrants(cases: Sequence[Case], results: Sequence[Path], reference: str | None) -> list[Entrant]:
    archives = {case.archive.folder: case.archive for case in cases}.values()
    sources = sorted({name for archive in archives for name in archive.sources})
    ids = {case.id for case in cases}
    folders = list(dict.fromkeys(folder.resolve() for folder in results))
    entrants = []
    for folder in folders:
        rows = {row["id"]: row for row in Results(folder).rows if row["id"] in ids and row["frames"] == "1"}
        if not rows:
            raise InputError(f"{folder}: none of its ids is in the data set; predict with input= the same data.root")
        depth = 1
        while sum(f.parts[-depth:] == folder.parts[-depth:] for f in folders) > 1 or (
            depth == 1 and folder.name in sources
        ):
            depth += 1
        entrants.append(Entrant("/".join(folder.parts[-depth:]), folder, rows))
    references = {archive.reference(reference) for archive in archives if not reference or reference in archive.sources}
    if not references:
        raise InputError(f"there are no tracings named {reference!r}; choose from {', '.join(sources)}")
    return entrants + [Entrant(name) for name in sources]


def filter_cases(cases: Sequence[Case], where: Mapping[str, Sequence[str]]) -> list[Case]:
    """Those whose column has one of the values, for each column. Letter case does not matter."""
    kept = list(cases)
    for column, values in where.items():
        key = require_column(cases, column)
        wanted = {value.casefold() for value in values}
        kept = [case for case in kept if case.attributes.get(key, "").casefold() in wanted]
        if not kept:
            choices = sorted({case.attributes[key] for case in cases if key in case.attributes})[:20]
            raise InputError(f"no image is left with {column} in {list(values)}; its values are {', '.join(choices)}")
    return kept


def require_column(cases: Sequence[Case], column: str, computed: Sequence[str] = ()) -> str:
    columns = sorted({name for case in cases for name in case.attributes}.union(computed))
    key = column_key(column)
    if key not in columns:
        raise InputError(f"the data set has no column {column!r}; choose from {', '.join(columns)}")
    return key
