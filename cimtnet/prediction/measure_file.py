"""One input file, from its bytes to its rows, contours and overlays."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.core.wall import Wall
from cimtnet.imaging.overlay import draw_overlay
from cimtnet.io.calibration import Calibration, choose_calibration
from cimtnet.io.images import open_image
from cimtnet.io.profiles import read_wall, write_wall
from cimtnet.io.results import Outcome, file_stem
from cimtnet.prediction.attempt import attempt
from cimtnet.prediction.sources import Source

_PROFILE_POINTS = 48


@dataclass(frozen=True)
class Job:
    """What holds for every file of a batch. `region` is a `Region`, "reference" or None."""

    out: Path
    blanket: Spacing | None
    region: Region | str | None
    reference: str | None
    contours: Path | None
    overlays: bool

    def region_of(self, source: Source) -> tuple[Region | None, str]:
        """The region for one file, and whose it is."""
        if self.region == "reference" and source.archive:
            name = source.archive.reference(self.reference)
            if not (wall := read_wall(source.archive.sources[name], source.id)):
                raise InputError(f"{name} has no tracing of {source.id} to take limits from; leave out `region`")
            return wall.limits, "reference"
        region = source.region or (self.region if isinstance(self.region, Region) else None)
        return region, "user" if region else "none"


class GivenContours(Method):
    """Contours that someone traced or edited, measured like any method's."""

    name = "contours"

    def __init__(self, folder: Path, stem: str) -> None:
        self.folder, self.stem = folder, stem

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        if not (wall := read_wall(self.folder, self.stem)):
            raise InputError(f"{self.folder} has no {self.stem}-LI.txt and -MA.txt with points; add them")
        if not wall.lies_within(scan.height, scan.width):
            raise InputError(f"{self.folder / self.stem}: points lie off the image; give 1-based pixels, x before y")
        x, limits = wall.columns, scan.window(region)[1]
        return wall.on(x[(x >= limits.start) & (x < limits.stop)]) if region else wall


def measure_file(method: Method | None, job: Job, source: Source) -> list[dict[str, Any]]:
    """A row for every frame, whatever goes wrong with the file. Without `method`, the job's contours serve."""
    rows: list[dict[str, Any]] = []
    count = 1
    try:
        if source.fault:
            raise InputError(source.fault)
        image = open_image(Path(source.path))
        count = image.count
        calibrations = choose_calibration(Path(source.path), image.header, source.spacing, job.blanket)
        region, helped = job.region_of(source)
        for frame, pixels in enumerate(image.frames, 1):
            stem = file_stem(source.id, frame, count)
            tracer = method or GivenContours(job.contours or job.out, stem)
            outcome = _measure_frame(tracer, source.id, pixels, calibrations, region, helped)
            rows.append(replace(outcome, frame=frame, frames=count).row() | _write(job, stem, pixels, outcome))
    except CimtError as error:
        rows += refused_rows(method, source, str(error), len(rows) + 1, count)
    return rows


def refused_rows(
    method: Method | None, source: Source, reason: str, first: int = 1, count: int = 1
) -> list[dict[str, Any]]:
    name = method.name if method else GivenContours.name
    return [Outcome(source.id, name, None, reason, frame=n, frames=count).row() for n in range(first, count + 1)]


def _measure_frame(
    method: Method,
    name: str,
    pixels: np.ndarray,
    calibrations: list[Calibration],
    region: Region | None,
    helped: str,
) -> Outcome:
    """Where the screen has areas of different scales, the wall must show in exactly one."""
    outcomes = []
    for calibration in calibrations:
        scan = Scan(pixels, calibration.spacing)
        if calibration.area:
            window, shown = scan.window(calibration.area), np.zeros_like(pixels)
            shown[window] = pixels[window]
            scan = Scan(shown, scan.spacing)
        outcomes.append(replace(attempt(method, name, scan, region, helped), calibration=calibration.source))
    measured = [outcome for outcome in outcomes if outcome.measurement]
    if len(measured) > 1:
        reason = "a wall shows in regions of different scales; give this file's mm_per_px and region in a manifest"
        return replace(measured[0], measurement=None, reason=reason, spacing=None)
    return (measured or outcomes)[0]


def _write(job: Job, stem: str, pixels: np.ndarray, outcome: Outcome) -> dict[str, Any]:
    """Store the contours and the overlay, and return what the review page needs."""
    if not (measured := outcome.measurement):
        return {}
    write_wall(job.out / "contours", stem, measured.wall)
    if job.overlays:
        path = job.out / "overlays" / f"{stem}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", draw_overlay(Scan(pixels, measured.spacing), measured.wall))[1])
    picked = np.linspace(0, len(measured.thickness_mm) - 1, _PROFILE_POINTS).astype(int)
    return {"profile_mm": measured.thickness_mm[picked].round(2).tolist(), "has_overlay": job.overlays}
