"""The `Folds/f0/TrainList.txt` files of the CUBS layout."""

import re
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.io.images import without_image_suffix
from cimtnet.io.text import read_text

_LISTS = {"train": "trainlist.txt", "val": "vallist.txt", "test": "testlist.txt"}
_UP_TO_IMAGES = re.compile(r"^(.*/)?images/|^\./", re.IGNORECASE)


def read_fold_lists(folder: Path) -> list[dict[str, list[str]]]:
    """For each fold in order, the ids in its `train`, `val` and `test` lists."""
    numbered = {int(p.name[1:]): p for p in folder.iterdir() if re.fullmatch(r"[fF]\d+", p.name)}
    if not numbered or sorted(numbered) != list(range(len(numbered))):
        raise InputError(f"{folder}: expected folders f0, f1, ... with none missing; add them or remove it")
    folds = []
    for _, fold in sorted(numbered.items()):
        files = {path.name.lower(): path for path in fold.iterdir()}
        if not files.keys() >= set(_LISTS.values()):
            raise InputError(f"{fold}: a list is missing; add TrainList.txt, ValList.txt and TestList.txt")
        folds.append({part: _read_ids(files[name]) for part, name in _LISTS.items()})
    return folds


def _read_ids(path: Path) -> list[str]:
    if not (text := read_text(path).strip()):
        raise InputError(f"{path}: the list is empty; write an image's name on each line")
    names = (line.strip(" \t\u00a0,;\"'").replace("\\", "/") for line in text.splitlines())
    return [without_image_suffix(_UP_TO_IMAGES.sub("", name)) for name in names if name]
