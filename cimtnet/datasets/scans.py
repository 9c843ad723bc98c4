"""Single files and arrays as scans, for Python callers."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from cimtnet.calibration.sources import MmPerPx, as_spacing
from cimtnet.core.errors import InputError
from cimtnet.core.header import Header
from cimtnet.core.scan import Scan
from cimtnet.datasets.loader import recording_of
from cimtnet.datasets.panes import Pane, find_panes
from cimtnet.datasets.recording import Recording
from cimtnet.io.pixels import Frame, to_frame


def read_scans(path: str | Path, mm_per_px: MmPerPx = None) -> Iterator[Scan]:
    """Every frame of a file, and every pane of a split screen.

    `mm_per_px`, one number or (across, in depth), serves a file without its own.
    """
    recording = recording_of(Path(path).expanduser(), mm_per_px)
    image = recording.open()
    first = _whole(next(image.frames), recording)
    header = image.header
    panes = find_panes(header, first.grey) or [Pane(stated=header.areas[0].spacing if header.areas else header.spacing)]
    spacings = [recording.calibration(header, pane.stated).spacing for pane in panes]
    frames = (_whole(frame, recording) for frame in chain([first], image.frames))
    return (pane.scan(frame, spacing) for frame in frames for pane, spacing in zip(panes, spacings, strict=True))


def _whole(frame: Frame, recording: Recording) -> Frame:
    if frame.fault:
        raise InputError(f"{recording.path}: {frame.fault}")
    return frame


def read_scan(source: str | Path | np.ndarray, mm_per_px: MmPerPx = None) -> Scan:
    """A single-frame file, or an array of grey, RGB or RGBA pixels."""
    if isinstance(source, np.ndarray):
        if not (spacing := as_spacing(mm_per_px)):
            raise InputError("an array has no calibration; give mm_per_px")
        frame = to_frame(source)
        pane, *others = find_panes(Header(), frame.grey) or [Pane()]
        if others:
            raise InputError("the array shows a split screen; give one pane at a time")
        return pane.scan(frame, spacing)
    scans = read_scans(source, mm_per_px)
    first = next(scans)
    if next(scans, None):
        raise InputError(f"{source}: it has several frames or panes; use cimtnet.read_scans")
    return first
