"""Image files as scans."""

from pathlib import Path

import numpy as np
from PIL import Image

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan, Spacing

IMAGE_SUFFIXES = {".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp"}


def read_pixels(path: Path) -> np.ndarray:
    """The uint8 grey pixels of a single-frame image."""
    try:
        with Image.open(path) as image:
            return np.asarray(image.convert("L"))
    except OSError as error:
        raise InputError(f"{path}: {error}; export the image again") from error


def read_scan(path: str | Path, mm_per_px: float) -> Scan:
    return Scan(read_pixels(Path(path)), Spacing(mm_per_px, mm_per_px))
