"""`record.sqlite`: every tracing that was ever made here, and which of them the tables show.

Tracings and reviews are only added, which the database itself enforces. All else in it can be derived again.
"""

import json
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cimtnet.io.database import open_database
from cimtnet.results.layout import RECORD
from cimtnet.results.packing import Packed, pack_review, unpack_review
from cimtnet.results.reviews import Review

Row = dict[str, Any]
_SCHEMA = """
CREATE TABLE IF NOT EXISTS settings (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS tracings (
    recording TEXT, stamp TEXT, position INTEGER, about TEXT, points BLOB, UNIQUE (recording, stamp, position)
);
CREATE TRIGGER IF NOT EXISTS never_changed BEFORE UPDATE ON tracings BEGIN SELECT RAISE(ABORT, 'only added'); END;
CREATE TRIGGER IF NOT EXISTS never_removed BEFORE DELETE ON tracings BEGIN SELECT RAISE(ABORT, 'only added'); END;
CREATE TABLE IF NOT EXISTS reviews (number INTEGER PRIMARY KEY, recording TEXT, about TEXT, points BLOB);
CREATE INDEX IF NOT EXISTS by_recording ON reviews (recording);
CREATE TRIGGER IF NOT EXISTS none_changed BEFORE UPDATE ON reviews BEGIN SELECT RAISE(ABORT, 'only added'); END;
CREATE TRIGGER IF NOT EXISTS none_removed BEFORE DELETE ON reviews BEGIN SELECT RAISE(ABORT, 'only added'); END;
CREATE TABLE IF NOT EXISTS scales (recording TEXT, file_hash TEXT, mm_per_px REAL, reader TEXT);
CREATE INDEX IF NOT EXISTS scales_by_recording ON scales (recording);
CREATE TABLE IF NOT EXISTS shown (
    recording TEXT PRIMARY KEY, position INTEGER, measured INTEGER, entry TEXT, derived TEXT
);
CREATE INDEX IF NOT EXISTS in_order ON shown (position);
"""


@dataclass(frozen=True)
class Entry:
    """A recording as the tables show it. `columns` are its manifest's, and `path` is relative to the folder.

    A stamp is a hash of all that a set of tracings depends on. `traced_stamp` names the method's own, and `stamp`
    those in force, which differ where contours were imported. The last three fields let the editor measure it again.
    """

    id: str
    position: int
    path: str
    traced_stamp: str
    stamp: str
    columns: Mapping[str, str] = field(default_factory=dict)
    listed_mm_per_px: Sequence[float] | None = None
    overrides_scale: bool = False
    region: Sequence[int] | None = None


@dataclass(frozen=True)
class Derived:
    """A recording's lines in the tables: one for each frame, and one that sums up each pane."""

    frames: list[Row]
    scans: list[Row]

    @property
    def measured(self) -> bool:
        return any(row["status"] != "refused" for row in self.frames)

    @property
    def was_read(self) -> bool:
        return all(row["pixels_hash"] for row in self.frames)


class Record:
    """Changes take effect at `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @classmethod
    def open(cls, folder: Path, *, writable: bool) -> "Record":
        return cls(open_database(folder / RECORD, _SCHEMA if writable else None))

    @classmethod
    def in_memory(cls) -> "Record":
        database = sqlite3.connect(":memory:")
        database.executescript(_SCHEMA)
        return cls(database)

    def commit(self) -> None:
        self._database.commit()

    def roll_back(self) -> None:
        self._database.rollback()

    def close(self) -> None:
        self._database.close()

    def setting(self, key: str) -> Any:
        found = self._database.execute("SELECT value FROM settings WHERE key = ?", [key]).fetchone()
        return found and json.loads(found[0])

    def set(self, key: str, value: Any) -> None:
        self._database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", [key, json.dumps(value)])

    def add_tracings(self, recording: str, stamp: str, attempts: Sequence[Packed]) -> None:
        rows = ((recording, stamp, position, *packed) for position, packed in enumerate(attempts))
        self._database.executemany("INSERT OR IGNORE INTO tracings VALUES (?, ?, ?, ?, ?)", rows)

    def tracings(self, recording: str, stamp: str) -> list[Packed]:
        query = "SELECT about, points FROM tracings WHERE recording = ? AND stamp = ? ORDER BY position"
        return [Packed(*row) for row in self._database.execute(query, [recording, stamp])]

    def add_review(self, recording: str, review: Review) -> int:
        row = recording, *pack_review(review)
        return self._database.execute("INSERT INTO reviews VALUES (NULL, ?, ?, ?)", row).lastrowid or 0

    def reviews(self, recording: str) -> list[Review]:
        """The oldest first."""
        query = "SELECT number, about, points FROM reviews WHERE recording = ? ORDER BY number"
        return [
            unpack_review(number, Packed(*packed)) for number, *packed in self._database.execute(query, [recording])
        ]

    def reviewed_ids(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT DISTINCT recording FROM reviews")]

    def add_scale(self, recording: str, file_hash: str, mm_per_px: float | None, reader: str) -> None:
        """One that a reader measured on this very file. None takes an earlier one back."""
        self._database.execute("INSERT INTO scales VALUES (?, ?, ?, ?)", [recording, file_hash, mm_per_px, reader])

    def scales(self, recording: str) -> dict[str, float | None]:
        """The latest, by the file's hash."""
        query = "SELECT file_hash, mm_per_px FROM scales WHERE recording = ? ORDER BY rowid"
        return dict(self._database.execute(query, [recording]))

    def show(self, entry: Entry, derived: Derived) -> None:
        row = entry.id, entry.position, derived.measured, json.dumps(vars(entry)), json.dumps(vars(derived))
        self._database.execute("INSERT OR REPLACE INTO shown VALUES (?, ?, ?, ?, ?)", row)

    def hide(self, recordings: Iterable[str]) -> None:
        self._database.executemany("DELETE FROM shown WHERE recording = ?", ([name] for name in recordings))

    def ids(self, *, measured_only: bool = False) -> Collection[str]:
        query = "SELECT recording FROM shown WHERE measured >= ? ORDER BY position"
        return dict.fromkeys(name for (name,) in self._database.execute(query, [measured_only]))

    def entry(self, recording: str) -> Entry | None:
        found = self._database.execute("SELECT entry FROM shown WHERE recording = ?", [recording]).fetchone()
        return found and Entry(**json.loads(found[0]))

    def derived(self, recording: str) -> Derived:
        (found,) = self._database.execute("SELECT derived FROM shown WHERE recording = ?", [recording]).fetchone()
        return Derived(**json.loads(found))

    def shown(self) -> Iterator[tuple[Entry, Derived]]:
        """In the order of the input. It reads a few at a time, and so never keeps a writer waiting."""
        query, after = "SELECT position, entry, derived FROM shown WHERE position > ? ORDER BY position LIMIT 100", -1
        while rows := self._database.execute(query, [after]).fetchall():
            for after, entry, derived in rows:  # noqa: B007 (the next query goes on from it)
                yield Entry(**json.loads(entry)), Derived(**json.loads(derived))
