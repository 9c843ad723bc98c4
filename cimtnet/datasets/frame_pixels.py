"""Going back to a file for the pixels of a frame that was traced."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from cimtnet.core.errors import InputError
from cimtnet.datasets.panes import upright
from cimtnet.io.image_file import ImageFile
from cimtnet.io.pixels import Frame
from cimtnet.results.attempt import Attempt


class FramePixels:
    """Quick when asked in the order of the frames."""

    def __init__(self, open_file: Callable[[], ImageFile]) -> None:
        self._open = open_file
        self._kept: dict[int, Frame] = {}
        self._later: Iterator[Frame] = iter(())
        self._next: int | None = None

    def keep(self, opening: Sequence[Frame]) -> None:
        """The file's first frames, decoded already."""
        self._kept = dict(enumerate(opening, 1))

    def __call__(self, made: Attempt) -> np.ndarray:
        if made.frame not in self._kept:
            if self._next is None or self._next > made.frame:
                self._later, self._next = self._open().frames, 1
            for number, frame in zip(range(self._next, made.frame + 1), self._later, strict=False):
                self._kept, self._next = {number: frame}, number + 1
        if not (found := self._kept.get(made.frame)) or found.fault:
            raise InputError(f"frame {made.frame} of {made.id} cannot be read; export it again")
        return upright(found.grey, made.mirrored_rows)
