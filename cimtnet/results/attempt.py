"""What came of giving one frame to a method: a tracing, or the reason there is none."""

from dataclasses import dataclass
from time import perf_counter

from cimtnet.core.errors import CimtError
from cimtnet.core.measurement import Measurement, measure_tracing
from cimtnet.core.method import Method, Provenance
from cimtnet.core.protocol import MANNHEIM, Protocol
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.imaging.ruler import Ruler
from cimtnet.results.layout import file_stem

# The `method` of tracings that were read from files.
IMPORTED = "contours"


@dataclass(frozen=True)
class Attempt:
    """Frames count from 1. One that could not be read has no `pixels_hash` and no `shape`.

    `region` says who limited the search: "none", "user" or "reference". `calibration` is the source of `spacing`.
    In a loop, `time_s` is from its start, and `r_wave` marks the frame nearest to an R wave of the ECG.
    `area` and `mirrored_rows` are those of its pane. A pane's first frame has the `ruler` that gave its scale.
    """

    id: str
    method: str
    tracing: Tracing | None = None
    reason: str = ""
    spacing: Spacing | None = None
    calibration: str = ""
    fold: str = ""
    trained_on: bool = False
    region: str = "none"
    seconds: float | None = None
    pixels_hash: str = ""
    shape: tuple[int, ...] | None = None
    frame: int = 1
    frames: int = 1
    time_s: float | None = None
    r_wave: bool | None = None
    area: Region | None = None
    mirrored_rows: tuple[int, int] | None = None
    ruler: Ruler | None = None

    @property
    def stem(self) -> str:
        return file_stem(self.id, self.frame, self.frames)

    def measure(self, protocol: Protocol = MANNHEIM) -> Measurement | None:
        return measure_tracing(self.tracing, self.spacing, protocol) if self.tracing and self.spacing else None


def attempt(
    method: Method,
    name: str,
    scan: Scan,
    region: Region | None = None,
    region_source: str = "none",
    previous: Tracing | None = None,
) -> Attempt:
    """`previous` is the tracing of the frame before, in a loop."""
    tracing, reason, provenance, start = None, "", Provenance(), perf_counter()
    try:
        provenance = method.provenance(scan)
        tracing = method.trace_picture(scan, region, previous)
    except CimtError as error:
        reason = str(error)
    return Attempt(
        name,
        method.name,
        tracing,
        reason,
        scan.spacing,
        fold=provenance.fold,
        trained_on=provenance.trained_on,
        region=region_source,
        seconds=round(perf_counter() - start, 5),
        pixels_hash=scan.digest(),
        shape=scan.pixels.shape,
        area=scan.area,
    )
