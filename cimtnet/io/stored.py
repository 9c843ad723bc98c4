"""The JSON files of run and results folders."""

import json
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.io.atomic import atomic_path


def write_json(path: Path, content: object) -> None:
    with atomic_path(path) as partial:
        partial.write_text(json.dumps(content, indent=1) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read ({error}); copy the whole folder again") from error


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    content = read_json(path)
    found = content.get("format_version") if isinstance(content, dict) else None
    if found not in range(1, newest + 1):
        raise InputError(
            f"{path}: format version {found} is unknown to this cimtnet, which reads up to version {newest}; "
            "install the release that wrote it"
        )
    return content
