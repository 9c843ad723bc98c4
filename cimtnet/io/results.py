"""The results folder: `measurements.csv` and `contours/`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cimtnet.core.measurement import Measurement
from cimtnet.core.method import Provenance
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Wall
from cimtnet.io.profiles import read_wall, write_wall
from cimtnet.io.tables import read_table, write_table

COLUMNS = (
    "id", "frame", "status", "reason", "method", "fold", "trained_on", "region",
    "cimt_mean_mm", "cimt_max_mm", "length_mm", "mm_per_px_x", "mm_per_px_y", "seconds",
)  # fmt: skip


@dataclass(frozen=True)
class Outcome:
    """What came of one frame: a measurement, or the reason there is none.

    `region` is the help that the method had: "none", "user" or "reference".
    """

    id: str
    method: str
    measurement: Measurement | None
    reason: str = ""
    spacing: Spacing | None = None
    provenance: Provenance = Provenance()
    region: str = "none"
    seconds: float = 0.0
    frame: int = 1

    def row(self) -> dict[str, object]:
        row: dict[str, object] = {
            "id": self.id,
            "frame": self.frame,
            "status": "ok" if self.measurement else "refused",
            "reason": self.reason,
            "method": self.method,
            "fold": self.provenance.fold,
            "trained_on": "yes" if self.provenance.trained_on else "no",
            "region": self.region,
            "seconds": round(self.seconds, 4),
        }
        if self.spacing:
            row |= {"mm_per_px_x": self.spacing.x_mm, "mm_per_px_y": self.spacing.y_mm}
        if self.measurement:
            row |= {name: round(getattr(self.measurement, name), 4) for name in COLUMNS[8:11]}
        return row


def write_results(folder: Path, outcomes: Iterable[Outcome]) -> None:
    rows = []
    for outcome in outcomes:
        if outcome.measurement:
            write_wall(folder / "contours", outcome.id, outcome.measurement.wall)
        rows.append(outcome.row())
    write_table(folder / "measurements.csv", COLUMNS, rows)


class Results:
    """A results folder, opened for reading. `rows` are those of its table, as text."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.rows = read_table(folder / "measurements.csv", "id")

    def wall(self, row: dict[str, str]) -> Wall | None:
        return None if row["status"] == "refused" else read_wall(self.folder / "contours", row["id"])
