"""A data set whose labels are plaques: masks, polygons in COCO or CVAT files, or outlines as text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cimtnet.calibration.sources import MmPerPx
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.scan import Spacing
from cimtnet.core.tracing import PlaqueOutline
from cimtnet.core.wall import Wall
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.datasets.recording import Recording
from cimtnet.labels.source import LabelFiles, Part

_SHORTEST_MM, _HIGHEST_MM = 1.0, 12.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutlinedScan:
    """A still image with all its plaques, whose LI is their top and MA their bottom. `digest` is that of its pixels."""

    recording: Recording
    digest: str
    plaques: tuple[PlaqueOutline, ...]


def read_outlined_scans(root: Path, mm_per_px: MmPerPx, classes: Sequence[str]) -> list[OutlinedScan]:
    """Lists every problem at once. An empty label says that its scan has no plaque."""
    recordings = find_traced_recordings([root], mm_per_px)
    sources = {}
    for data_set in dict.fromkeys(recording.data_set for recording in recordings if recording.data_set):
        paths = [path for own in data_set.label_paths.values() for path in own]
        if not paths:
            raise InputError(f"{data_set.folder}: no plaque labels here; add masks/ or annotations beside images/")
        sources[data_set] = LabelFiles(paths, {name: [name] for name in data_set.names}, outlines=True)
        for remark in sources[data_set].remarks():
            log.warning(remark)
    found, problems = [], []
    for recording in recordings:
        assert recording.data_set
        try:
            found.append(_outlined(recording, sources[recording.data_set], classes))
        except CimtError as error:
            problems.append(f"\n  {recording.id}: {error}")
    if problems:
        raise InputError(f"{len(problems)} images of {root} cannot be used:{''.join(problems)}\nMend or remove them.")
    if not any(each.plaques for each in found):
        raise InputError(f"{root}: no label marks a plaque; name the plaque's class with data.plaque_class=")
    return found


def _outlined(recording: Recording, source: LabelFiles, classes: Sequence[str]) -> OutlinedScan:
    if not (labels := source.labels_of(recording.name).get(Part())):
        raise InputError("it has no label; give it one, which is empty if it shows no plaque")
    scan = recording.scan()
    area = np.any([label.plaque_area(scan.pixels.shape, scan.spacing, classes) for label in labels], axis=0)
    return OutlinedScan(recording, scan.digest(), _outlines_of(area, scan.spacing))


def _outlines_of(area: np.ndarray, spacing: Spacing) -> tuple[PlaqueOutline, ...]:
    _, pieces, boxes, _ = cv2.connectedComponentsWithStats(area.view(np.uint8))
    outlines = []
    for number, (left, _, width, _, _) in enumerate(boxes[1:], 1):
        piece = pieces[:, left : left + width] == number
        top, bottom = piece.argmax(axis=0) - 0.5, len(piece) - piece[::-1].argmax(axis=0) - 0.5
        if (height_mm := (bottom - top).max() * spacing.y_mm) > _HIGHEST_MM:
            raise InputError(f"it marks an area {height_mm:.0f} mm high, which no plaque is; check its class and scale")
        if width * spacing.x_mm >= _SHORTEST_MM:
            outlines.append(PlaqueOutline("", Wall.from_depths(np.arange(left, left + width), top, bottom)))
    return tuple(outlines)
