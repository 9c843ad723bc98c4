"""Measuring one scan so that a failure becomes a refused outcome."""

from time import perf_counter

from cimtnet.core.errors import CimtError
from cimtnet.core.method import Method, Provenance
from cimtnet.core.scan import Region, Scan
from cimtnet.io.results import Outcome


def attempt(method: Method, name: str, scan: Scan, region: Region | None = None, helped: str = "none") -> Outcome:
    """`helped` says where the region came from."""
    measurement, reason, provenance, start = None, "", Provenance(), perf_counter()
    try:
        provenance = method.provenance(scan)
        measurement = method.measure(scan, region)
    except CimtError as error:
        reason = str(error)
    seconds = perf_counter() - start
    return Outcome(
        name,
        method.name,
        measurement,
        reason,
        scan.spacing,
        provenance,
        helped,
        round(seconds, 5),
        scan.digest(),
    )
