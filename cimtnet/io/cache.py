"""Where work that can be redone is kept between commands."""

import json
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import xxhash
from platformdirs import user_cache_path

from cimtnet import __version__
from cimtnet.core.errors import CimtError
from cimtnet.io.atomic import atomic_path


def cache_folder(name: str) -> Path | None:
    """A folder in the user's cache, or None where that cannot be written to."""
    folder = user_cache_path("cimtnet") / name
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None


def remembered(name: str, subject: object, keys: Sequence[str], compute: Callable[[int], Any]) -> list[Any]:
    """For each key, its JSON value from the last call on this `subject`, or else what `compute` gives or raises."""
    folder = cache_folder(name)
    path = folder and folder / f"{xxhash.xxh3_64_hexdigest(ascii([__version__, subject]).encode())}.json"
    known: dict[str, Any] = {}
    with suppress(OSError, ValueError):
        known = json.loads(path.read_bytes()) if path else {}

    def value(index: int) -> Any:
        try:
            return known[keys[index]] if keys[index] in known else compute(index)
        except CimtError as error:
            return error

    with ThreadPoolExecutor() as pool:
        values = list(pool.map(value, range(len(keys))))
    now = {key: value for key, value in zip(keys, values, strict=True) if not isinstance(value, CimtError)}
    if path and now.keys() != known.keys():
        with suppress(OSError), atomic_path(path) as partial:
            partial.write_text(json.dumps(now))
    return values
