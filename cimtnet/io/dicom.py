"""DICOM files: their frames, one at a time. No field is read but those of the pixels, the scale and the timing."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import encapsulate, generate_fragments, generate_frames, parse_basic_offsets
from pydicom.pixels import apply_color_lut, as_pixel_options, convert_color_space, get_decoder, iter_pixels

from cimtnet.core.errors import InputError
from cimtnet.io.dicom_header import read_header
from cimtnet.io.image_file import ImageFile
from cimtnet.io.pixels import Frame, bits_of, check_size, to_frame
from cimtnet.io.video import is_video, open_video

MAX_VIDEO_BYTES = 2**30
_WHOLE_WORD = 16  # converters write this whatever the values need
_PIXEL_DATA_TAG_BYTES = 12
_MPEG_2_STARTS = (b"\x00\x00\x01", b"\x00\x00\x00\x01", b"\x47")
_NEUTRAL_CHROMA = 128


def open_dicom(path: Path) -> ImageFile:
    with path.open("rb") as file:
        data = pydicom.dcmread(file, stop_before_pixels=True, force=True)
        pixels_at = file.tell()
    if "Rows" not in data:
        kind = data.SOPClassUID.name if "SOPClassUID" in data and not data.SOPClassUID.is_private else "no image"
        raise InputError(f"this DICOM file holds no image ({kind}); remove it, or export the scan again")
    if (modality := data.get("Modality")) in ("CT", "MR", "CR", "DX", "XA", "MG", "PT", "NM"):
        raise InputError(f"this DICOM file is {modality}, and not ultrasound; remove it")
    count = int(data.get("NumberOfFrames") or 1)
    if count < 1:
        raise InputError(f"its header counts {count} frames; export the scan again")
    check_size(data.Columns, data.Rows, count)
    syntax = _syntax(data)
    if syntax in uid.MPEGTransferSyntaxes:
        return replace(open_video(_video_stream(path, pixels_at)), header=read_header(data, count))
    return ImageFile(count, read_header(data, count), _frames(path, data, pixels_at, count))


def _syntax(data: pydicom.Dataset) -> uid.UID:
    """A file without a preamble does not name it."""
    implicit, _ = data.original_encoding
    return data.file_meta.get("TransferSyntaxUID") or (
        uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
    )


def _video_stream(path: Path, pixels_at: int) -> bytes:
    if path.stat().st_size > MAX_VIDEO_BYTES:
        raise InputError(f"a video inside DICOM may hold {MAX_VIDEO_BYTES >> 20} MiB at most; split the loop")
    with path.open("rb") as file:
        file.seek(pixels_at + _PIXEL_DATA_TAG_BYTES)
        parse_basic_offsets(file)
        stream = b"".join(generate_fragments(file))
    if not (is_video(stream) or stream.startswith(_MPEG_2_STARTS)):
        raise InputError("its video stream is damaged; export it again")
    return stream


def _frames(path: Path, data: pydicom.Dataset, pixels_at: int, count: int) -> Iterator[Frame]:
    def decoded() -> Iterator[np.ndarray | None]:
        frames = _compressed(path, data, pixels_at, count) if _syntax(data).is_compressed else _plain(path, data, count)
        return (pixels if pixels is None else _as_shown(pixels, data) for pixels in frames)

    bits = data.BitsStored
    if bits >= _WHOLE_WORD or data.PhotometricInterpretation == "PALETTE COLOR":
        bits = bits_of(pixels for pixels in decoded() if pixels is not None)
    frames = decoded()
    for number in range(1, count + 1):
        pixels = next(frames, None)
        if pixels is None and count == 1:
            raise InputError(f"it is damaged, cut short or in a form of {_syntax(data).name} that cannot be decoded")
        yield Frame.damaged(number) if pixels is None else to_frame(pixels, bits)


def _plain(path: Path, data: pydicom.Dataset, count: int) -> Iterator[np.ndarray]:
    """Ends early where the file is cut short."""
    source: Path | pydicom.Dataset = path
    if _syntax(data).is_deflated or not data.preamble or "TransferSyntaxUID" not in data.file_meta:
        source = pydicom.dcmread(path, force=True)
        source.file_meta.TransferSyntaxUID = _syntax(data)
    try:
        yield from iter_pixels(source, raw=True, allow_excess_frames=False)
    except ValueError:
        return


def _compressed(path: Path, data: pydicom.Dataset, pixels_at: int, count: int) -> Iterator[np.ndarray | None]:
    """Each frame is decoded by itself, so a damaged one costs no other."""
    try:
        decoder = get_decoder(_syntax(data))
    except NotImplementedError:
        raise InputError(f"its encoding, {_syntax(data).name}, is not read; export it uncompressed") from None
    options = as_pixel_options(data, number_of_frames=1)
    options.pop("extended_offsets", None)
    if data.SamplesPerPixel > 1 and _syntax(data) != uid.RLELossless:  # a JPEG stream has its own layout
        options |= {"planar_configuration": 0}
        options["photometric_interpretation"] = data.PhotometricInterpretation.replace("PARTIAL", "FULL")
    with path.open("rb") as file:
        for stream in _streams(file, pixels_at, count):
            try:
                yield decoder.as_array(encapsulate([stream]), index=0, raw=True, **options)[0]
            except Exception:  # decoders raise nearly anything on a damaged frame
                yield None


def _streams(file: BinaryIO, pixels_at: int, count: int) -> Iterator[bytes]:
    file.seek(pixels_at + _PIXEL_DATA_TAG_BYTES)
    try:
        yield from generate_frames(file, number_of_frames=count)
    except (ValueError, struct.error):
        return


def _as_shown(pixels: np.ndarray, data: pydicom.Dataset) -> np.ndarray:
    if data.PhotometricInterpretation == "PALETTE COLOR":
        return apply_color_lut(pixels, data)
    if data.PhotometricInterpretation == "MONOCHROME1":
        return 2**data.BitsStored - 1 - pixels
    if pixels.ndim == 3 and pixels.dtype == np.uint8 and _holds_luma_and_chroma(pixels):
        is_grey = np.abs(pixels[::4, ::4, 1:].astype(np.int16) - _NEUTRAL_CHROMA).max() < 8
        return np.ascontiguousarray(pixels[..., 0]) if is_grey else convert_color_space(pixels, "YBR_FULL", "RGB")
    return pixels


def _holds_luma_and_chroma(pixels: np.ndarray) -> bool:
    """Scanners mislabel the colour space. A screen is mostly grey, and only the right reading makes it so."""
    sample = pixels[::8, ::8].astype(np.int16)
    return bool(np.abs(sample[..., 1:] - _NEUTRAL_CHROMA).mean() < np.abs(np.diff(sample, axis=2)).mean())
