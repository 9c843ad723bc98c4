"""The pixels of a results folder's scans. No other file can be reached through it."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from cimtnet.core.errors import InputError
from cimtnet.core.scan import pixels_digest
from cimtnet.io.frames import FrameReader
from cimtnet.results.entry import Entry


class MissingScanError(InputError):
    """A scan's file is not where it was, or no longer shows what was measured."""


class ScanFiles:
    """It keeps the last `frames_kept` frames in memory. Not for several threads."""

    def __init__(self, folder: Path, frames_kept: int = 1) -> None:
        self._folder, self._frames_kept = folder, frames_kept
        self._reader = lru_cache(maxsize=3)(FrameReader)
        self._frames: dict[str, np.ndarray] = {}

    def reader(self, entry: Entry) -> FrameReader:
        if not (entry.path and (path := entry.file(self._folder)).is_file()):
            raise MissingScanError(
                f"the file of {entry.id} is not where it was; show where the scans are with "
                "`cimtnet review input=...` or `cimtnet predict input=...`"
            )
        return self._reader(path)

    def require_unchanged(self, entry: Entry) -> None:
        """By its first frame that can be read."""
        self._frames.clear()
        self.pixels(entry, next(number for number, known in enumerate(entry.frame_hashes, 1) if known))

    def pixels(self, entry: Entry, frame: int) -> np.ndarray:
        """Grey and upright."""
        expected = entry.frame_hashes[frame - 1]
        if expected not in self._frames:
            pixels = self.reader(entry).pixels(frame, entry.mirrored_rows)
            if not expected:
                return pixels
            if pixels_digest(pixels) != expected:
                raise MissingScanError(
                    f"the file of {entry.id} has changed since it was measured; run `cimtnet predict` again"
                )
            if len(self._frames) >= self._frames_kept:
                del self._frames[next(iter(self._frames))]
            self._frames[expected] = pixels
        return self._frames[expected]
