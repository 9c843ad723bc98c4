"""Opening a file as DICOM, video or picture, by its content and not its name."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from cimtnet.core.errors import InputError
from cimtnet.io.image_file import ImageFile
from cimtnet.io.pictures import open_picture
from cimtnet.io.pixels import MAX_PIXELS, Frame
from cimtnet.io.video import is_video, open_video

IMAGE_SUFFIXES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".jp2", ".webp", ".gif", ".dcm", ".dicom"}
IMAGE_SUFFIXES |= {".mp4", ".m4v", ".mov", ".avi"}
_UNZIP, _EXPORT = "a packed archive; unzip it, and give the folder", "; export it as DICOM, PNG, TIFF, MP4 or AVI"
# These may hold scans, so they are refused by name and not skipped.
UNREAD_KINDS = {
    **dict.fromkeys((".zip", ".7z", ".rar", ".tar", ".gz", ".tgz"), _UNZIP),
    **dict.fromkeys((".wmv", ".mkv", ".webm", ".mpg", ".mpeg", ".flv"), f"a kind of video that is not read{_EXPORT}"),
    **dict.fromkeys((".heic", ".avif", ".jxl"), f"a kind of picture that is not read{_EXPORT}"),
    **dict.fromkeys((".nii", ".nrrd", ".mha", ".mhd", ".vol", ".mvl"), f"a volume{_EXPORT}"),
}
_START_BYTES = 132
# Without a preamble, a DICOM file starts with the tag of a low element of group 2 or 8.
_FIRST_GROUPS = (b"\x02\x00", b"\x08\x00")

# Decoders' warnings quote header fields, which can be a patient's.
warnings.filterwarnings("ignore", module=r"PIL|pydicom")


def without_image_suffix(name: str) -> str:
    stem, dot, suffix = name.rpartition(".")
    return stem if stem and dot + suffix.lower() in IMAGE_SUFFIXES else name


def is_dicom(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return _starts_as_dicom(file.read(_START_BYTES))
    return False


def _starts_as_dicom(start: bytes) -> bool:
    return start[128:] == b"DICM" or (len(start) == _START_BYTES and start[:2] in _FIRST_GROUPS and start[3] == 0)


def open_image(path: Path) -> ImageFile:
    """Reads the header alone, and refuses an oversized file before decoding it."""
    with _naming(path):
        with path.open("rb") as file:
            start = file.read(_START_BYTES)
        if _starts_as_dicom(start):
            from cimtnet.io.dicom import open_dicom  # pydicom is slow to import

            image = open_dicom(path)
        elif kind := UNREAD_KINDS.get(path.suffix.lower()):
            raise InputError(f"it is {kind}")
        elif not start or start.startswith(b"%PDF"):
            raise InputError(f"it is {'a PDF document' if start else 'empty'}{_EXPORT}")
        else:
            image = open_video(path) if is_video(start) else open_picture(path)

    def named() -> Iterator[Frame]:
        with _naming(path):
            yield from image.frames

    return replace(image, frames=named())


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
            f"{path}: it is damaged, cut short or in an encoding that cannot be read ({type(error).__name__}){_EXPORT}"
        ) from error


def read_pixels(path: Path) -> np.ndarray:
    """The uint8 grey pixels of a single-frame image."""
    image = open_image(path)
    if image.count > 1:
        raise InputError(f"{path}: it has {image.count} frames; save the traced frame alone")
    return next(image.frames).grey
