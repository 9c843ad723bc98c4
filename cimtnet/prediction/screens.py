"""An opened file, made ready for a method: its panes, each with its scale and its region."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice

from cimtnet.core.calibration import Calibration
from cimtnet.core.errors import InputError
from cimtnet.core.header import Header
from cimtnet.core.scan import Region
from cimtnet.datasets.panes import NO_PICTURE, Pane, find_panes, pane_id
from cimtnet.datasets.recording import Recording
from cimtnet.datasets.table_rows import REVIEWER
from cimtnet.imaging.ruler import Ruler
from cimtnet.io.image_file import ImageFile
from cimtnet.io.pixels import Frame
from cimtnet.prediction.job import Job
from cimtnet.prediction.rulers import require_usual_ruler, ruler_of

# A loop may begin with blank or damaged frames.
_FIRST_FRAMES = 10


@dataclass(frozen=True)
class ScaledPane:
    id: str
    pane: Pane
    calibration: Calibration
    ruler: Ruler | None
    region: Region | None
    region_source: str


@dataclass(frozen=True)
class Screen:
    """`frames` starts at the first. `opening` are those that were decoded to find the panes."""

    header: Header
    panes: list[ScaledPane]
    opening: list[Frame]
    frames: Iterator[Frame]


def prepare_screen(job: Job, recording: Recording, image: ImageFile) -> Screen:
    opening: list[Frame] = []
    panes: list[Pane] = []
    for frame in islice(image.frames, _FIRST_FRAMES):
        opening.append(frame)
        if not frame.fault and (panes := find_panes(image.header, frame.grey)):
            break
    if not panes and recording.row.source == REVIEWER and not opening[-1].fault:  # a person sees a picture there
        panes = [Pane()]
    if not panes:
        raise InputError(f"{recording.path}: {opening[-1].fault or NO_PICTURE}")
    scaled = [_scaled(job, recording, image.header, opening[-1], panes, index) for index in range(len(panes))]
    return Screen(image.header, scaled, opening, chain(opening, image.frames))


def _scaled(job: Job, recording: Recording, header: Header, frame: Frame, panes: list[Pane], index: int) -> ScaledPane:
    pane, ruler = panes[index], ruler_of(frame.grey, panes, index) if job.ruler_mm else None
    try:
        calibration = recording.calibration(
            header, pane.stated, job.ruler_mm / ruler.period_px if job.ruler_mm and ruler else None
        )
    except InputError as error:
        if job.ruler_mm and not ruler:
            raise InputError(
                f"{recording.path}: no ruler of four or more even ticks was found; give its mm_per_px in a manifest"
            ) from error
        raise
    if job.usual_rulers and calibration.source == "mm_per_px":
        require_usual_ruler(frame.grey, job.usual_rulers)
    region, region_source = job.region_of(recording, frame.grey.shape, calibration.spacing)
    name = pane_id(recording.id, index, len(panes))
    return ScaledPane(name, pane, calibration, ruler if calibration.source == "ruler" else None, region, region_source)
