"""Walking a folder tree in a fixed order."""

import os
from collections.abc import Iterator
from pathlib import Path

from cimtnet.core.errors import InputError


def walk(root: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """As `os.walk`, sorted and without hidden entries. Links are followed, each folder once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}; check the path and its permissions") from error

    visited = set()
    for parent, children, files in os.walk(root, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            children.clear()
            continue
        visited.add(real)
        children[:] = sorted(child for child in children if not child.startswith((".", "__MACOSX")))
        yield Path(parent), children, sorted(file for file in files if not file.startswith("."))
