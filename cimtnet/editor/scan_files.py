"""The pixels of a results folder's scans. No other file can be reached through it."""

from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from cimtnet.core.errors import InputError
from cimtnet.core.scan import pixels_digest
from cimtnet.datasets.frame_pixels import FramePixels
from cimtnet.io.images import open_image
from cimtnet.results.attempt import Attempt
from cimtnet.results.record import Entry

_FRAMES_KEPT = 256


class ScanFiles:
    """`moved` gives paths by id, for scans that are no longer where they were measured. Not for several threads."""

    def __init__(self, folder: Path, moved: Mapping[str, str]) -> None:
        self._folder, self._moved = folder.resolve(), moved
        self._reader = lru_cache(maxsize=3)(lambda path: FramePixels(partial(open_image, path)))
        self._frames: dict[tuple[str, int, str], np.ndarray] = {}

    def path(self, entry: Entry) -> Path:
        path = Path(self._moved.get(entry.id) or self._folder / entry.path)
        if not path.is_file():
            raise InputError(f"the file of {entry.id} is not where it was; start the editor with input=<the scans>")
        return path

    def pixels(self, entry: Entry, made: Attempt) -> np.ndarray:
        """Upright. Refused if the file no longer shows what was measured."""
        if (key := (made.id, made.frame, made.pixels_hash)) not in self._frames:
            pixels = self._reader(self.path(entry))(made)
            if made.pixels_hash not in ("", pixels_digest(pixels)):
                raise InputError(
                    f"the file of {entry.id} has changed since it was measured; run `cimtnet predict` again"
                )
            if len(self._frames) >= _FRAMES_KEPT:
                del self._frames[next(iter(self._frames))]
            self._frames[key] = pixels
        return self._frames[key]
