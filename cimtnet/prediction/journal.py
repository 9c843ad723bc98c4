"""The record of a batch's finished files, from which it resumes and writes its tables."""

import json
from pathlib import Path
from typing import Any, NamedTuple

NAME = "progress.jsonl"


class Entry(NamedTuple):
    """`stamp` tells whether the file or its settings changed. `read` is false if no frame could be tried."""

    stamp: str
    offset: int
    measured: bool
    read: bool


class Journal:
    """A line a file, appended after its contours are written. Rows stay on disk, so memory stays flat."""

    def __init__(self, folder: Path) -> None:
        self.entries: dict[str, Entry] = {}
        self._file = (folder / NAME).open("a+b")
        self._file.seek(0)
        end = 0
        for line in self._file:
            try:
                stamp, rows = json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:  # the line that a kill or a full disk cut short
                break
            self._note(stamp, rows, end)
            end += len(line)
        self._file.truncate(end)

    def close(self) -> None:
        self._file.close()

    def clear(self) -> None:
        self._file.truncate(0)
        self.entries.clear()

    def add(self, stamp: str, rows: list[dict[str, Any]]) -> None:
        offset = self._file.seek(0, 2)
        self._file.write(json.dumps([stamp, rows]).encode() + b"\n")
        self._file.flush()
        self._note(stamp, rows, offset)

    def _note(self, stamp: str, rows: list[dict[str, Any]], offset: int) -> None:
        measured = any(row["status"] != "refused" for row in rows)
        self.entries[rows[0]["id"]] = Entry(stamp, offset, measured, bool(rows[0]["pixels_hash"]))

    def rows_of(self, name: str) -> list[dict[str, Any]]:
        self._file.seek(self.entries[name].offset)
        return json.loads(self._file.readline())[1]
