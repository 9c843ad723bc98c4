"""What holds for every file of a batch."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.protocol import Protocol
from cimtnet.core.scan import Region, Spacing
from cimtnet.datasets.recording import Recording
from cimtnet.datasets.tracing_sources import ImageShape, TracingSource
from cimtnet.imaging.ruler import Ruler
from cimtnet.results.frame_files import Extras

REFERENCE_REGION = "reference"


@dataclass(frozen=True)
class Job:
    """`loading` are the arguments of `cimtnet.load`, or None where the tracings in `given` are all there is.

    `model` is its fingerprint. `region` is a `Region`, "reference" or None. Scans that rely on `mm_per_px`
    are held to the `usual_rulers`.
    """

    out: Path
    model: str
    protocol: Protocol
    extras: Extras
    checks_the_view: bool
    loading: dict[str, Any] | None = None
    region: Region | str | None = None
    reference: str | None = None
    given: TracingSource | None = None
    ruler_mm: float | None = None
    usual_rulers: tuple[Ruler, ...] = ()

    def region_of(self, recording: Recording, shape: ImageShape, spacing: Spacing) -> tuple[Region | None, str]:
        """The region for one file, and whose it is."""
        if self.region == REFERENCE_REGION and (data_set := recording.data_set):
            name = data_set.reference(self.reference)
            if not (wall := data_set.sources[name].valid_wall(recording.name, shape, spacing)):
                raise InputError(f"{name} has no tracing of {recording.id} to take limits from; leave out `region`")
            return wall.limits, REFERENCE_REGION
        region = recording.region or (self.region if isinstance(self.region, Region) else None)
        return region, "user" if region else "none"
