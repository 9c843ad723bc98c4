"""Image files: their frames, and what their headers say of the scale."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cimtnet.core.calibration import Calibration
from cimtnet.core.errors import InputError
from cimtnet.io.pixels import MAX_PIXELS, bits_of, check_size, to_grey

_PICTURE_SUFFIXES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp"}
IMAGE_SUFFIXES = _PICTURE_SUFFIXES | {".dcm", ".dicom"}
PACKED_SUFFIXES = {".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"}
_READ_AS_THEY_ARE = ("L", "RGB", "RGBA", "LA", "I", "F", "I;16", "I;16B", "I;16L")

# Decoders' warnings quote header fields, which can be a patient's.
warnings.filterwarnings("ignore", module=r"PIL|pydicom")


@dataclass(frozen=True)
class ImageFile:
    """`frames` decodes one at a time. `header` is the file's own calibrations, or why it has none."""

    count: int
    shape: tuple[int, int]
    header: list[Calibration] | str
    frames: Iterator[np.ndarray]


def without_image_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in IMAGE_SUFFIXES else name


def is_dicom(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
    return False


def open_image(path: Path) -> ImageFile:
    """Reads the header alone, and refuses an oversized file before decoding it."""
    with _naming(path):
        if path.suffix.lower() in PACKED_SUFFIXES:
            raise InputError("it is a packed archive; unzip it, and give the folder")
        if is_dicom(path):
            from cimtnet.io.dicom import open_dicom  # pydicom is slow to import

            count, shape, header, frames = open_dicom(path)
        else:
            with Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF")) as image:
                count = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
                check_size(*image.size, count)
                shape = image.height, image.width
            header, frames = "it has no calibration", _picture_frames(path, count)

    def named() -> Iterator[np.ndarray]:
        with _naming(path):
            for _ in range(count):
                yield next(frames)

    return ImageFile(count, shape, header, named())


def _picture_frames(path: Path, count: int) -> Iterator[np.ndarray]:
    bits = bits_of(_pages(path, count)) if count > 1 else None
    for pixels in _pages(path, count):
        yield to_grey(pixels, bits)


def _pages(path: Path, count: int) -> Iterator[np.ndarray]:
    with Image.open(path) as image:
        for index in range(count):
            image.seek(index)
            check_size(*image.size)
            ImageOps.exif_transpose(image, in_place=True)
            yield np.asarray(image if image.mode in _READ_AS_THEY_ARE else image.convert("RGB"))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"{path}: {error.strerror}; check the path and its permissions") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: it is over the limit of {MAX_PIXELS:,} pixels; export it smaller") from error
    except Exception as error:  # decoders raise nearly anything on a damaged file
        raise InputError(
            f"{path}: it is damaged, cut short or in an encoding that cannot be read ({type(error).__name__}); "
            "export it again as DICOM, PNG, TIFF, JPEG or BMP"
        ) from error


def read_pixels(path: Path) -> np.ndarray:
    """The uint8 grey pixels of a single-frame image."""
    image = open_image(path)
    if image.count > 1:
        raise InputError(f"{path}: it has {image.count} frames; save the traced frame alone")
    return next(image.frames)
