"""A file's frames by their numbers, with only one in memory."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np

from cimtnet.core.errors import InputError
from cimtnet.io.images import open_image
from cimtnet.io.pixels import Frame, upright


class FrameReader:
    """Frames count from 1. It is quick when asked in their order, and opens the file again to go back."""

    def __init__(self, path: Path) -> None:
        image = open_image(path)
        self.path, self.header, self.claimed_count = path, image.header, image.count
        self._later = image.frames
        self._number = 0
        self._current: Frame | None = None

    def __iter__(self) -> Iterator[Frame]:
        for number in count(1):
            if not (frame := self.frame(number)):
                return
            yield frame

    def frame(self, number: int) -> Frame | None:
        """None beyond the last."""
        if number < self._number:
            self._later, self._number = open_image(self.path).frames, 0
        while self._number < number:
            if not (following := next(self._later, None)):
                return None
            self._current = following
            self._number += 1
        return self._current

    def pixels(self, number: int, mirrored_rows: tuple[int, int] | None) -> np.ndarray:
        """Grey and upright."""
        if not (frame := self.frame(number)) or frame.fault:
            raise InputError(f"{self.path}: frame {number} cannot be read; export it again")
        return upright(frame.grey, mirrored_rows)
