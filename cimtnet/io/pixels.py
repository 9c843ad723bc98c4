"""From any pixel format to an 8-bit frame, and the limits on an image's size."""

from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from cimtnet.core.errors import InputError

MAX_PIXELS = 4096 * 4096
MAX_FRAMES = 10_000
_COLOUR_STEP, _LEAST_COLOUR = 8, 30


def check_size(width: int, height: int, frames: int = 1) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels; export it at the scanner's size"
        )
    if frames > MAX_FRAMES:
        raise InputError(f"{frames:,} frames are over the limit of {MAX_FRAMES:,}; split the loop")


def bits_of(frames: Iterable[np.ndarray]) -> int:
    """The least of 8, 10, 12 and 16 bits that holds every frame, so that all of a file's frames map alike."""
    highest = 0
    for pixels in frames:
        if pixels.dtype.itemsize == 1:
            break
        highest = max(highest, int(np.nan_to_num(pixels.max())))
    return next((bits for bits in (8, 10, 12) if highest < 2**bits), 16)


class Frame(NamedTuple):
    """`rgb` is there only where the frame has colour. One that cannot be decoded has its `fault`, and no pixels."""

    grey: np.ndarray
    rgb: np.ndarray | None = None
    fault: str = ""

    @classmethod
    def damaged(cls, number: int) -> "Frame":
        return cls(np.zeros((0, 0), np.uint8), fault=f"frame {number} is damaged or cut short; export it again")


def to_frame(pixels: np.ndarray, bits: int | None = None) -> Frame:
    """From (rows, columns) or (rows, columns, grey | grey and alpha | RGB | RGBA).

    Integers are read as `bits` deep, by default the least that holds them, and floats as running to 1 or to 255.
    """
    if (
        not pixels.size
        or pixels.dtype.kind not in "uif"
        or pixels.shape[2:] not in ((), (1,), (2,), (3,), (4,))
        or pixels.ndim < 2
    ):
        raise InputError(f"an array of {pixels.dtype} with shape {pixels.shape} is not one image; give one frame")
    check_size(pixels.shape[1], pixels.shape[0])
    if pixels.ndim == 3:
        pixels = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0]
    if pixels.dtype != np.uint8:
        low, high, is_float = pixels.min(), pixels.max(), pixels.dtype.kind == "f"
        if not 0 <= low <= high <= (255 if is_float else 65535):
            raise InputError(f"its grey values run from {low} to {high}; export it as an 8- or 16-bit image")
        if is_float:
            pixels = np.rint(pixels * (255 if high <= 1 else 1)).astype(np.uint8)
        else:
            pixels = (pixels >> max((bits or bits_of([pixels])) - 8, 0)).astype(np.uint8)
    if pixels.ndim == 2:
        return Frame(pixels)
    rgb = np.ascontiguousarray(pixels)
    return Frame(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), rgb if has_colour(rgb) else None)


def upright(pixels: np.ndarray, mirrored_rows: tuple[int, int] | None) -> np.ndarray:
    """`mirrored_rows` are the first and last row of an area that the file stores upside down."""
    if not mirrored_rows:
        return pixels
    rows, turned = slice(mirrored_rows[0], mirrored_rows[1] + 1), pixels.copy()
    turned[rows] = pixels[rows][::-1]
    return turned


def has_colour(pixels: np.ndarray) -> bool:
    """Every row is looked at, as a drawn line may be one pixel thin."""
    first, second, third = cv2.split(np.ascontiguousarray(pixels[:, ::_COLOUR_STEP]))
    return max(cv2.norm(first, second, cv2.NORM_INF), cv2.norm(second, third, cv2.NORM_INF)) > _LEAST_COLOUR
