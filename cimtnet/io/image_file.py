"""An opened image file, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass

from cimtnet.core.header import Header
from cimtnet.io.pixels import Frame


@dataclass(frozen=True)
class ImageFile:
    """`frames` decodes one at a time. A video's `count` is what its container claims, and may be off."""

    count: int
    header: Header
    frames: Iterator[Frame]
