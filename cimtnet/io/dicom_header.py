"""The B-mode areas, the scale and the timing in a DICOM header."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate
from typing import Any

from pydicom import Dataset
from pydicom.multival import MultiValue

from cimtnet.core.errors import InputError
from cimtnet.core.header import Area, Header
from cimtnet.core.scan import Region, Spacing

_TWO_DIMENSIONAL, _TISSUE_OR_FLOW, _CENTIMETRES = 1, (1, 2), 3
# A region this much smaller than the largest is an overview or an icon.
_LEAST_SHARE = 0.2
_RESIZED = "its ultrasound region overruns the image, so it was resized and its scale is wrong"


def read_header(data: Dataset, count: int) -> Header:
    areas, faults = _areas(data)
    spacing = None
    try:
        spacing = _pixel_spacing(data)
    except InputError as error:
        faults.append(f"by its header, {str(error).partition(';')[0]}")
    has_scale = any(area.spacing for area in areas) or (spacing and not faults)
    down, across = _numbers(data.get("PixelAspectRatio")) or (1, 1)
    frame_time_ms = _numbers(data.get("FrameTime")) or [1000 / rate for rate in _numbers(data.get("CineRate")) if rate]
    steps_ms = _numbers(data.get("FrameTimeVector"))
    return Header(
        tuple(areas),
        spacing if has_scale else None,
        aspect=across / down if across and down else 1.0,
        scale_fault="" if has_scale or not faults else faults[0],
        frame_times_s=tuple(ms / 1000 for ms in accumulate(steps_ms))
        if len(steps_ms) == count and all(steps_ms[1:])
        else None,
        frame_time_s=frame_time_ms[0] / 1000 if any(frame_time_ms) else None,
        beat_times_s=tuple(ms / 1000 for ms in _numbers(data.get("RWaveTimeVector"))),
    )


def _numbers(value: Any) -> list[float]:
    with suppress(TypeError, ValueError):
        return [float(item) for item in (value if isinstance(value, MultiValue | list) else [value])]
    return []


def _areas(data: Dataset) -> tuple[list[Area], list[str]]:
    """From left to right, and why any region has no scale. A fault in one region leaves the others."""
    areas: list[Area] = []
    faults = []
    for region in data.get("SequenceOfUltrasoundRegions") or []:
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL and region.get("RegionDataType") in _TISSUE_OR_FLOW:
            try:
                areas += _area(region, data)
            except InputError as error:
                faults.append(str(error))
    kept: list[Area] = []
    for area in sorted(areas, key=_size, reverse=True):
        if not kept or (_size(area) >= _LEAST_SHARE * _size(kept[0]) and not any(_is_part_of(area, k) for k in kept)):
            kept.append(area)
    return sorted(kept, key=lambda area: (area.box.left_px, area.box.top_px)), faults


def _area(region: Dataset, data: Dataset) -> Iterator[Area]:
    left, right, top, bottom = (region.get(f"RegionLocation{end}") for end in ("MinX0", "MaxX1", "MinY0", "MaxY1"))
    if None in (left, right, top, bottom) or right - left < 2 or bottom - top < 2:
        return
    if right > data.Columns or bottom > data.Rows:
        raise InputError(_RESIZED)
    box, across, down = Region(left, right, top, bottom), region.get("PhysicalDeltaX"), region.get("PhysicalDeltaY")
    in_centimetres = region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    try:
        spacing = Spacing(10 * abs(across), 10 * abs(down)) if in_centimetres and across and down else None
    except InputError as error:
        raise InputError(f"by its header, {str(error).partition(';')[0]}") from error
    yield Area(box, spacing, upside_down=bool(down and down < 0))


def _size(area: Area) -> int:
    box = area.box
    return (box.right_px - box.left_px) * ((box.bottom_px or 0) - (box.top_px or 0))


def _is_part_of(inner: Area, outer: Area) -> bool:
    """As a colour box is: its centre lies in the other area, at the same scale."""
    same_scale = not (inner.spacing and outer.spacing) or inner.spacing.agrees_with(outer.spacing)
    return same_scale and outer.box.holds(*inner.box.centre)


def _pixel_spacing(data: Dataset) -> Spacing | None:
    """The file's own, or that of its functional groups."""
    groups = [
        *(data.get("SharedFunctionalGroupsSequence") or []),
        *(data.get("PerFrameFunctionalGroupsSequence") or []),
    ]
    holders = [data, *(measures for group in groups for measures in group.get("PixelMeasuresSequence") or [])]
    stated = [_numbers(holder.get("PixelSpacing")) for holder in holders]
    # Converters write 1 by 1 for "unknown".
    spacings = [Spacing(pair[1], pair[0]) for pair in stated if len(pair) == 2 and pair != [1, 1] and all(pair)]
    if not all(spacing.agrees_with(spacings[0]) for spacing in spacings):
        raise InputError("the scale changes from frame to frame")
    return spacings[0] if spacings else None
