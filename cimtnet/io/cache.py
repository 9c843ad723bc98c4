"""Where work that can be redone is kept between commands."""

import os
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder(name: str) -> Path | None:
    """A folder in the user's cache, or None where that cannot be written to."""
    folder = user_cache_path("cimtnet") / name
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return folder if os.access(folder, os.W_OK) else None
