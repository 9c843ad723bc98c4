"""Writing a manifest for a folder, with patient, side and visit taken from the paths."""

import os
import re
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.datasets.loader import find_recordings
from cimtnet.io.columns import column_key
from cimtnet.io.images import without_image_suffix
from cimtnet.io.tables import write_table

_USUAL_COLUMNS = ("patient", "side", "visit", "mm_per_px")
_WILDCARDS = {"**/": "(?:.*/)?", "*": "[^/]*?", "?": "[^/]"}
_SIDE = r"(?:left|right|lt|rt|l|r)(?:[ _-]?cca)?"


def write_manifest(folder: Path, out: Path, pattern: str | None) -> tuple[int, list[str]]:
    """Returns the number of scans, and the paths that `pattern` does not fit. Their cells stay empty."""
    if out.exists():
        raise InputError(f"{out} exists already; rename it, or choose another `out`")
    if out.suffix.lower() != ".csv" or not folder.is_dir():
        raise InputError("give a folder as `input`, and a .csv file as `out`")
    expression = _expression(pattern or "**/*")
    rows, unfitting = [], []
    for recording in find_recordings(folder):
        below = Path(recording.path).relative_to(folder).as_posix()
        match = expression.fullmatch(without_image_suffix(below)) or expression.fullmatch(below)
        if not match:
            unfitting.append(below)
        path = Path(os.path.relpath(recording.path, out.parent)).as_posix()
        rows.append({"path": path, **(match.groupdict() if match else {})})
    if len(unfitting) == len(rows):
        raise InputError(f"the pattern {pattern!r} fits no path, such as {unfitting[0]!r}; write it like those")
    write_table(out, list(dict.fromkeys(["path", *_USUAL_COLUMNS, *expression.groupindex])), rows)
    return len(rows), unfitting


def _expression(pattern: str) -> re.Pattern[str]:
    """`{column}` takes part of a name, `*` skips part of one, and `**/` skips folders."""
    parts, seen = [], set()
    for token in re.split(r"(\{[^{}]*\}|\*\*/|\*|\?)", pattern.replace("\\", "/")):
        if not token.startswith("{"):
            parts.append(_WILDCARDS.get(token) or re.escape(token))
        elif not (column := column_key(token.strip("{}"))).isidentifier() or column == "path":
            raise InputError(f"{token} cannot name a column; write, for instance, {{patient}}")
        elif column in seen:
            parts.append(f"(?P={column})")
        else:
            seen.add(column)
            parts.append(f"(?P<{column}>{_SIDE if column == 'side' else '[^/]+?'})")
    return re.compile("".join(parts), re.IGNORECASE)
