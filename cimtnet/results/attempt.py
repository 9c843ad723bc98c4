"""What came of giving one frame to a method: a tracing, or the reason there is none."""

from dataclasses import dataclass, replace
from time import perf_counter

from cimtnet.core.errors import CimtError
from cimtnet.core.measurement import Measurement, measure_tracing
from cimtnet.core.method import Method
from cimtnet.core.protocol import MANNHEIM, Protocol
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.core.validity import valid_wall
from cimtnet.results.layout import file_stem

# The `method` of tracings that were read from files.
IMPORTED = "contours"


@dataclass(frozen=True)
class Attempt:
    """Frames count from 1. One that could not be read has no `pixels_hash` and no `shape`.

    `region` says who limited the search: "none", "user" or "reference". `calibration` is the source of `spacing`.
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

    @property
    def stem(self) -> str:
        return file_stem(self.id, self.frame, self.frames)

    def measure(self, protocol: Protocol = MANNHEIM) -> Measurement | None:
        return measure_tracing(self.tracing, self.spacing, protocol) if self.tracing and self.spacing else None


def attempt(
    method: Method, name: str, scan: Scan, region: Region | None = None, region_source: str = "none"
) -> Attempt:
    blank = Attempt(name, method.name, spacing=scan.spacing, region=region_source)
    blank = replace(blank, pixels_hash=scan.digest(), shape=scan.pixels.shape)
    start = perf_counter()
    try:
        provenance = method.provenance(scan)
        blank = replace(blank, fold=provenance.fold, trained_on=provenance.trained_on)
        tracing = method.trace_artery(scan, region)
        tracing = replace(tracing, wall=valid_wall(tracing.wall, scan.spacing))
    except CimtError as error:
        return replace(blank, reason=str(error), seconds=round(perf_counter() - start, 5))
    return replace(blank, tracing=tracing, seconds=round(perf_counter() - start, 5))
