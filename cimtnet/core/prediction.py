"""What a method made of one frame: a tracing, or the reason why there is none."""

from dataclasses import dataclass
from time import perf_counter

from cimtnet.core.errors import CimtError, MissingFoldError
from cimtnet.core.method import Method, Provenance
from cimtnet.core.scan import Region, Scan
from cimtnet.core.tracing import Tracing

# The `method` of tracings that were read from files.
IMPORTED = "contours"


@dataclass(frozen=True)
class Prediction:
    """`region` says who limited the search: "none", "user" or "reference".

    It `awaits_a_fold` if the only fold that could have measured the frame is not trained.
    """

    method: str
    tracing: Tracing | None = None
    reason: str = ""
    fold: str = ""
    trained_on: bool = False
    awaits_a_fold: bool = False
    region: str = "none"
    seconds: float | None = None


def predict_frame(
    method: Method,
    scan: Scan,
    region: Region | None = None,
    region_source: str = "none",
    previous: Tracing | None = None,
) -> Prediction:
    """`previous` is the tracing of the frame before, in a loop."""
    start = perf_counter()
    provenance = Provenance()
    tracing, refusal = None, None
    try:
        provenance = method.provenance(scan)
        tracing = method.trace_picture(scan, region, previous)
    except CimtError as error:
        refusal = error
    return Prediction(
        method.name,
        tracing,
        reason=str(refusal or ""),
        fold=provenance.fold,
        trained_on=provenance.trained_on,
        awaits_a_fold=isinstance(refusal, MissingFoldError),
        region=region_source,
        seconds=round(perf_counter() - start, 5),
    )
