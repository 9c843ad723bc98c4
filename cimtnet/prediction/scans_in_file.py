"""The scans in an input file: each pane, with its pixels' hashes, its scale and its region."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from cimtnet.calibration.checks import require_usual_ruler
from cimtnet.calibration.ruler import Ruler, find_ruler
from cimtnet.calibration.sources import RULER, Calibration
from cimtnet.core.errors import CimtError, InputError
from cimtnet.core.header import Header, nearest_frames
from cimtnet.core.scan import USUAL_SPACING, Region, pixels_digest
from cimtnet.datasets.panes import NO_PICTURE, Pane, find_panes
from cimtnet.datasets.recording import Recording
from cimtnet.io.frames import FrameReader
from cimtnet.io.pixels import Frame, upright
from cimtnet.results.entry import Entry, path_from
from cimtnet.results.settings import REFERENCE_REGION, Settings

# The rulers that scans are held to, by the scale that they are all given.
UsualRulers = Mapping[Calibration, Sequence[Ruler]]
# A loop may begin with blank or damaged frames.
_FIRST_FRAMES = 10


def unopened_entry(recording: Recording, folder: Path, file_hash: str = "") -> Entry:
    return Entry(
        recording.id,
        path_from(folder, recording.path),
        file_hash=file_hash,
        participant=recording.participant,
        pane_is_named=bool(recording.pane),
        columns=dict(recording.columns),
        fault=recording.fault,
    )


def first_picture(reader: FrameReader) -> tuple[Frame, list[Pane]]:
    """The first frame that shows one or more, or else a frame without any."""
    readable = None
    for frame in islice(reader, _FIRST_FRAMES):
        if not frame.fault:
            readable = frame
            if panes := find_panes(reader.header, frame.grey):
                return frame, panes
    if not readable:
        raise InputError(f"{reader.path}: {frame.fault}")
    return readable, []


def scans_in(
    recording: Recording, unopened: Entry, reader: FrameReader, settings: Settings, usual_rulers: UsualRulers
) -> list[Entry]:
    """A loop's entries still lack their frames' hashes."""
    frame, panes = first_picture(reader)
    shape, is_split = frame.grey.shape, len(panes) > 1
    entry = replace(unopened, shape=shape, has_colour=frame.rgb is not None)
    if not panes:  # a reviewer may still see one there, and set a scale
        return [replace(entry, why_untraced=f"{recording.typed}: {NO_PICTURE}")]
    if recording.pane > len(panes):
        raise InputError(f"{recording.path}: it has no pane {recording.pane}, but {len(panes)}; mend that row")
    entries = []
    for number, pane in enumerate(panes, 1):
        if recording.pane in (0, number):
            name = f"{recording.id}#{number}" if is_split and not recording.pane else recording.id
            own = replace(entry, id=name, pane=number * is_split, area=pane.area, mirrored_rows=pane.mirrored_rows)
            ruler = _ruler_of(frame.grey, panes, number - 1) if settings.ruler_mm else None
            try:
                calibration = _calibration(recording, reader.header, pane, ruler, settings.ruler_mm)
                if not recording.overrides_scale and (usual := usual_rulers.get(calibration)):
                    require_usual_ruler(frame.grey, usual)
                own = replace(own, calibration=calibration, ruler=ruler if calibration.source == RULER else None)
            except InputError as error:
                own = replace(own, why_untraced=in_the_users_words(error, recording))
            entries.append(_with_region(own, recording, settings))
    return entries


def hashed(frames: Iterable[Frame], entry: Entry, hashes: list[str]) -> Iterator[Frame]:
    """Adds each frame's hash to `hashes` as it passes."""
    for frame in frames:
        hashes.append("" if frame.fault else pixels_digest(upright(frame.grey, entry.mirrored_rows)))
        yield frame


def frame_hashes(reader: FrameReader, entry: Entry) -> list[str]:
    hashes: list[str] = []
    for _ in hashed(reader, entry, hashes):
        pass
    return hashes


def with_frames(entry: Entry, hashes: Sequence[str], header: Header) -> Entry:
    entry = entry.with_frames(hashes)
    if len(hashes) < 2 or not (times_s := header.times_s(len(hashes))):
        return entry
    r_waves = tuple(sorted(nearest_frames(times_s, header.beat_times_s)))
    return replace(entry, times_s=tuple(round(time_s, 5) for time_s in times_s), r_waves=r_waves)


def in_the_users_words(error: CimtError | str, recording: Recording) -> str:
    """With the path as it was typed, which need not be valid text."""
    return str(error).replace(recording.path, recording.typed).encode(errors="backslashreplace").decode()


def _ruler_of(pixels: np.ndarray, panes: Sequence[Pane], index: int) -> Ruler | None:
    """On a split screen, each pane has its own, as their depths may differ."""
    edges = [0, *(pane.area.left_px for pane in panes[1:] if pane.area), pixels.shape[1]]
    if edges != sorted(set(edges)):  # panes above one another
        return None
    ruler = find_ruler(np.ascontiguousarray(pixels[:, edges[index] : edges[index + 1]]))
    return ruler and replace(ruler, column=ruler.column + edges[index])


def _calibration(
    recording: Recording, header: Header, pane: Pane, ruler: Ruler | None, ruler_mm: float | None
) -> Calibration:
    try:
        return recording.calibration(header, pane.stated, ruler_mm / ruler.period_px if ruler_mm and ruler else None)
    except InputError as error:
        if ruler_mm and not ruler:
            raise InputError(
                f"{recording.path}: no ruler of four or more even ticks was found; give its mm_per_px in a manifest"
            ) from error
        raise


def _with_region(entry: Entry, recording: Recording, settings: Settings) -> Entry:
    if settings.region != REFERENCE_REGION or not (data_set := recording.data_set):
        region = recording.region or (settings.region if isinstance(settings.region, Region) else None)
        return replace(entry, region=region, region_source="user") if region else entry
    spacing = entry.calibration.spacing if entry.calibration else USUAL_SPACING
    try:
        name = data_set.reference(settings.reference)
        if not (wall := data_set.sources[name].valid_wall(recording.name, entry.shape or (), spacing)):
            raise InputError(f"{name} has no tracing of {recording.id} to take limits from; use region=none")
    except CimtError as error:
        return replace(entry, fault=in_the_users_words(error, recording))
    return replace(entry, region=wall.limits, region_source=REFERENCE_REGION)
