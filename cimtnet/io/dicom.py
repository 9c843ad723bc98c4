"""DICOM files: their pixels and their scale, and no other field."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pydicom
from pydicom.pixels import apply_color_lut, iter_pixels

from cimtnet.core.calibration import Calibration, agree
from cimtnet.core.errors import InputError
from cimtnet.core.scan import Region, Spacing
from cimtnet.io.pixels import bits_of, check_size, to_grey

_TWO_DIMENSIONAL, _TISSUE_OR_FLOW, _CENTIMETRES = 1, (1, 2), 3
_WHOLE_WORD = 16  # converters write this whatever the values need


def open_dicom(path: Path) -> tuple[int, tuple[int, int], list[Calibration] | str, Iterator[np.ndarray]]:
    """The number of frames, their shape, the calibrations or why there are none, and the frames, decoded one by one."""
    header = pydicom.dcmread(path, stop_before_pixels=True)
    if "Rows" not in header:
        raise InputError("this DICOM file holds no image; remove it, or export the scan again")
    count = int(header.get("NumberOfFrames") or 1)
    if count < 1:
        raise InputError(f"its header counts {count} frames; export the scan again")
    check_size(header.Columns, header.Rows, count)
    try:
        calibrations: list[Calibration] | str = _calibrations(header)
    except InputError as error:
        calibrations = str(error).partition(";")[0]
    return count, (header.Rows, header.Columns), calibrations, _frames(path, header)


def _frames(path: Path, header: pydicom.Dataset) -> Iterator[np.ndarray]:
    bits = header.BitsStored
    if bits >= _WHOLE_WORD or header.PhotometricInterpretation == "PALETTE COLOR":
        bits = bits_of(_decoded(path, header))
    for pixels in _decoded(path, header):
        yield to_grey(pixels, bits)


def _decoded(path: Path, header: pydicom.Dataset) -> Iterator[np.ndarray]:
    deflated = header.file_meta.TransferSyntaxUID.is_deflated  # has to be unpacked whole
    for pixels in iter_pixels(pydicom.dcmread(path) if deflated else path):  # YBR arrives as RGB
        if header.PhotometricInterpretation == "PALETTE COLOR":
            pixels = apply_color_lut(pixels, header)
        elif header.PhotometricInterpretation == "MONOCHROME1":
            pixels = 2**header.BitsStored - 1 - pixels
        yield pixels


def _calibrations(header: pydicom.Dataset) -> list[Calibration]:
    regions = [
        region
        for region in header.get("SequenceOfUltrasoundRegions") or []
        if region.get("RegionSpatialFormat") == _TWO_DIMENSIONAL
        and region.get("RegionDataType") in _TISSUE_OR_FLOW
        and region.get("PhysicalUnitsXDirection") == region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    ]
    areas = [_area(region, header) for region in regions]
    found = [
        Calibration(Spacing(10 * abs(region.PhysicalDeltaX), 10 * abs(region.PhysicalDeltaY)), "dicom", area)
        for region, area in zip(regions, areas, strict=True)
    ]
    if not found and header.get("PixelSpacing"):
        between_rows, between_columns = map(float, header.PixelSpacing)
        found = [Calibration(Spacing(between_columns, between_rows), "dicom")]
    if not found:
        raise InputError("its DICOM header gives no scale")
    if all(agree(other.spacing, found[0].spacing) for other in found):
        return [Calibration(found[0].spacing, "dicom")]
    return found


def _area(region: pydicom.Dataset, header: pydicom.Dataset) -> Region:
    right, bottom = region.RegionLocationMaxX1, region.RegionLocationMaxY1
    if right > header.Columns or bottom > header.Rows:
        raise InputError("its ultrasound region overruns the image, so it was resized and its scale is wrong")
    return Region(region.RegionLocationMinX0, right, region.RegionLocationMinY0, bottom)
