"""Single files and arrays as scans, for Python callers."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cimtnet.core.calibration import MmPerPx, as_spacing
from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan
from cimtnet.datasets.loader import recording_of
from cimtnet.io.pixels import to_grey


def read_scans(path: str | Path, mm_per_px: MmPerPx = None) -> Iterator[Scan]:
    """Every frame of a file. `mm_per_px`, one number or (across, in depth), serves a file without its own."""
    recording = recording_of(Path(path).expanduser())
    recording.option = as_spacing(mm_per_px)
    image = recording.open()
    spacing = recording.calibration(image).spacing
    return (Scan(pixels, spacing) for pixels in image.frames)


def read_scan(source: str | Path | np.ndarray, mm_per_px: MmPerPx = None) -> Scan:
    """A single-frame file, or an array of grey, RGB or RGBA pixels."""
    if isinstance(source, np.ndarray):
        if not (spacing := as_spacing(mm_per_px)):
            raise InputError("an array has no calibration; give mm_per_px")
        return Scan(to_grey(source), spacing)
    scans = read_scans(source, mm_per_px)
    first = next(scans)
    if next(scans, None):
        raise InputError(f"{source}: it has several frames; use cimtnet.read_scans")
    return first
