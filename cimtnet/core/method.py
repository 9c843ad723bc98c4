"""The one interface through which training, prediction and the editor use a method."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

from cimtnet.core.errors import WallNotFoundError
from cimtnet.core.flags import DRAWN_LINES
from cimtnet.core.measurement import Measurement, measure_tracing
from cimtnet.core.scan import Region, Scan
from cimtnet.core.tracing import Author, Tracing
from cimtnet.core.validity import UNDER_FLOW, is_drawn_on, require_no_flow, valid_wall
from cimtnet.core.wall import Wall


@dataclass(frozen=True)
class Provenance:
    """Which folds measure a scan ("2", "0+1+2+3+4", "" for none), and whether they saw it or its patient."""

    fold: str = ""
    trained_on: bool = False


class Method(ABC):
    """A way of finding the far wall. One object may be called from several threads at once.

    `name` is its key in the table of methods. `fingerprint`, set by `cimtnet.load`, changes with the
    parameters and the weights. In a batch, the shipped model judges the view for a method that does not.
    """

    name: str
    fingerprint: str = ""
    judges_the_view = False

    @abstractmethod
    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        """The wall in the scan's own pixels, inside `region` if given. Raises `WallNotFoundError`."""

    def trace_artery(self, scan: Scan, region: Region | None = None) -> Tracing:
        """The wall, with whatever else the method sees or doubts."""
        return Tracing(self.trace(scan, region), reader=self.name)

    def follow(self, scan: Scan, region: Region | None, previous: Tracing) -> Tracing:
        """As `trace_artery`, on a loop's frame. A method may start from its tracing of the frame before."""
        return self.trace_artery(scan, region)

    def trace_picture(self, scan: Scan, region: Region | None = None, previous: Tracing | None = None) -> Tracing:
        """Trace or follow, on the B-mode picture alone. Refuses a wall under colour flow."""
        try:
            picture = scan.picture()
            tracing = self.follow(picture, region, previous) if previous else self.trace_artery(picture, region)
        except WallNotFoundError as error:
            if not scan.shows_flow:
                raise
            raise WallNotFoundError(UNDER_FLOW) from error
        wall = valid_wall(tracing.wall, scan.spacing)
        require_no_flow(wall, scan)
        if DRAWN_LINES not in tracing.flags and is_drawn_on(wall, scan):
            tracing = replace(tracing, flags=(*tracing.flags, DRAWN_LINES))
        return replace(tracing, wall=wall, author=Author("model", self.fingerprint or self.name))

    def measure(self, scan: Scan, region: Region | None = None) -> Measurement:
        """Trace the wall and measure its thickness. Raises `WallNotFoundError`."""
        return measure_tracing(self.trace_picture(scan, region), scan.spacing)

    def for_patient(self, patient: str) -> "Method":
        """The method that measures this patient's scans. Only one that has learnt from patients differs."""
        return self

    def provenance(self, scan: Scan) -> Provenance:
        return Provenance()
