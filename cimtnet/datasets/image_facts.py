"""The size and the hash of each image's pixels, decoded once for each version of its file."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import xxhash

from cimtnet import __version__
from cimtnet.core.errors import InputError
from cimtnet.core.scan import pixels_digest
from cimtnet.datasets.recording import Recording
from cimtnet.io.atomic import atomic_path
from cimtnet.io.cache import cache_folder


class ImageFacts(NamedTuple):
    digest: str
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width


def image_facts(recordings: Sequence[Recording]) -> list[ImageFacts | InputError]:
    folders = sorted({str(r.data_set.folder.resolve()) for r in recordings if r.data_set})
    cache = cache_folder("images")
    path = cache and cache / f"{xxhash.xxh3_64_hexdigest(ascii([__version__, folders]).encode())}.json"
    known: dict[str, ImageFacts] = {}
    with suppress(OSError, ValueError, TypeError):
        known = {key: ImageFacts(*facts) for key, facts in json.loads(path.read_bytes()).items()} if path else {}
    keys = [f"{recording.id} {_version(Path(recording.path))}" for recording in recordings]
    with ThreadPoolExecutor() as pool:
        facts = list(pool.map(lambda recording, key: known.get(key) or _read(recording), recordings, keys))
    now = {key: fact for key, fact in zip(keys, facts, strict=True) if isinstance(fact, ImageFacts)}
    if path and now != known:
        with suppress(OSError), atomic_path(path) as partial:
            partial.write_text(json.dumps(now))
    return facts


def _read(recording: Recording) -> ImageFacts | InputError:
    try:
        pixels = recording.pixels()
    except InputError as error:
        return error
    return ImageFacts(pixels_digest(pixels), *pixels.shape)


def _version(path: Path) -> str:
    """No program can set a file's ctime back."""
    with suppress(OSError):
        stat = path.stat()
        return f"{stat.st_dev} {stat.st_ino} {stat.st_size} {stat.st_mtime_ns} {stat.st_ctime_ns}"
    return ""
