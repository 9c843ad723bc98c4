"""`record.sqlite`: every tracing and decision that was ever made in a folder, and the scans that it lists.

Tracings and decisions are only added, which the database itself enforces. Only `erase` takes any away.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from cimtnet.core.errors import InputError
from cimtnet.core.participant import label_digest
from cimtnet.io.database import open_database
from cimtnet.io.output_folder import LEDGER_SCHEMA, Written
from cimtnet.results.decisions import Decision
from cimtnet.results.entry import Entry
from cimtnet.results.layout import FORMAT_VERSION
from cimtnet.results.packing import Packed, Predictions, unpack
from cimtnet.results.rows import FrameRow, ScanRow
from cimtnet.results.settings import Progress, Settings

_ONLY_ADDED = {
    f"{table}_no_{change}": f"BEFORE {change} ON {table} BEGIN SELECT RAISE(ABORT, 'only added'); END"
    for table in ("tracings", "decisions")
    for change in ("update", "delete")
}
_SCHEMA = f"""
CREATE TABLE settings (name TEXT PRIMARY KEY, content TEXT);
CREATE TABLE tracings (key TEXT, frame INTEGER, scan TEXT, about TEXT, points BLOB, UNIQUE (key, frame));
CREATE TABLE decisions (id TEXT UNIQUE, scan TEXT, about TEXT);
CREATE INDEX decisions_by_scan ON decisions (scan);
-- The pixels that each file gave. One scan may have several files, and a file other pixels after a decoder is mended.
CREATE TABLE aliases (file_hash TEXT, pixels TEXT, PRIMARY KEY (file_hash, pixels)) WITHOUT ROWID;
CREATE INDEX aliases_by_pixels ON aliases (pixels);
-- A scan that has left the tables stays here without a position, so that its patient is still known.
CREATE TABLE entries (
    id TEXT, scan TEXT, patient TEXT, position INTEGER, entry TEXT, scan_row TEXT, frame_rows TEXT,
    UNIQUE (id, scan, patient)
);
CREATE INDEX entries_by_scan ON entries (scan);
CREATE INDEX entries_in_order ON entries (position);
CREATE TABLE forgotten (digest TEXT PRIMARY KEY) WITHOUT ROWID;
{"".join(f"CREATE TRIGGER {name} {rule};" for name, rule in _ONLY_ADDED.items())}
{LEDGER_SCHEMA}
PRAGMA user_version = {FORMAT_VERSION};
"""
_KEYS_OF_A_SCAN = """
WITH files(hash) AS (SELECT :file_hash UNION SELECT file_hash FROM aliases WHERE pixels = :key)
SELECT :key UNION SELECT hash FROM files UNION SELECT pixels FROM aliases WHERE file_hash IN files
"""
_ROWS_AT_ONCE = 200
_encode = msgspec.json.Encoder(enc_hook=lambda number: number.item()).encode  # NumPy's numbers
Stored = TypeVar("Stored")


@dataclass
class Update:
    """One scan's news: its entry and rows, all the `files` that it is to have, and what to add to the record."""

    entry: Entry
    row: ScanRow
    frame_rows: list[FrameRow]
    files: list[Written]
    tracings: dict[str, list[Packed]] = field(default_factory=dict)
    decisions: list[Decision] = field(default_factory=list)


class Record:
    """Changes take effect at `commit`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    @classmethod
    def open(cls, path: Path, *, writable: bool) -> "Record":
        return cls(open_database(path, "" if writable else None))

    @classmethod
    def create(cls, path: Path | None) -> "Record":
        """Without a path, it is gone once it is closed."""
        return cls(open_database(path, _SCHEMA))

    def commit(self) -> None:
        self.database.commit()

    def roll_back(self) -> None:
        self.database.rollback()

    def close(self) -> None:
        self.database.close()

    def read(self, kind: type[Stored]) -> Stored:
        """The folder's `Settings` or its `Progress`."""
        found = self._column("SELECT content FROM settings WHERE name = ?", [kind.__name__])
        return _decoded(found[0], kind) if found else kind()

    def write(self, content: Settings | Progress) -> None:
        row = type(content).__name__, _encoded(content)
        self.database.execute("INSERT OR REPLACE INTO settings VALUES (?, ?)", row)

    # Tracings and decisions

    def add_tracings(self, key: str, scan: str, packed: Sequence[Packed]) -> None:
        rows = ((key, frame, scan, about, points) for frame, about, points in packed)
        self.database.executemany("INSERT OR IGNORE INTO tracings VALUES (?, ?, ?, ?, ?)", rows)

    def tracings(self, key: str) -> Predictions:
        query = "SELECT frame, about, points FROM tracings WHERE key = ? ORDER BY frame"
        return unpack([Packed(*row) for row in self.database.execute(query, [key])]) if key else {}

    def has_tracings(self, key: str) -> bool:
        return bool(self._column("SELECT 1 FROM tracings WHERE key = ? LIMIT 1", [key]))

    def has_lines(self, entry: Entry) -> bool:
        """Whether anyone has traced or decided anything of it."""
        query = "SELECT 1 FROM tracings WHERE key = ? AND length(points) LIMIT 1"
        return bool(self._column(query, [entry.prediction]) or (entry.pixels and self.decisions(entry)))

    def add_decision(self, decision: Decision) -> None:
        row = decision.id, decision.scan, _encoded(decision)
        self.database.execute("INSERT OR IGNORE INTO decisions VALUES (?, ?, ?)", row)

    def decisions(self, entry: Entry) -> list[Decision]:
        """On its file and its pixels, under any name and in any pane, in the order in which they arrived here."""
        query = f"SELECT about FROM decisions WHERE scan IN ({_KEYS_OF_A_SCAN}) ORDER BY rowid"
        return [_decoded(about, Decision) for about in self._column(query, _names(entry))]

    def decided_scans(self) -> list[str]:
        return self._column("SELECT DISTINCT scan FROM decisions")

    def add_alias(self, file_hash: str, pixels: str) -> None:
        if file_hash and pixels:
            self.database.execute("INSERT OR IGNORE INTO aliases VALUES (?, ?)", [file_hash, pixels])

    def keys_of(self, entry: Entry) -> list[str]:
        """All that the scan has been known by."""
        return [key for key in self._column(_KEYS_OF_A_SCAN, _names(entry)) if key]

    # The list of scans

    def store(self, update: Update, position: int | None = None) -> None:
        """Without a `position`, the entry keeps its own."""
        entry = update.entry
        for key, packed in update.tracings.items():
            self.add_tracings(key, entry.key, packed)
        for decision in update.decisions:
            self.add_decision(decision)
        if position is None:
            (position,) = self._column("SELECT position FROM entries WHERE id = ? AND +position NOT NULL", [entry.id])
        self.put(entry, position, _encoded(update.row), _encoded(update.frame_rows))

    def put(self, entry: Entry, position: int | None, row: str | None = None, frame_rows: str | None = None) -> None:
        """Without a `position`, as one that has left the tables."""
        if position is not None:
            self.unlist([entry.id])
        self.add_alias(entry.file_hash, entry.pixels)
        cells = entry.id, entry.key, entry.participant.patient, position, _encoded(entry), row, frame_rows
        conflict = "IGNORE" if position is None else "REPLACE"
        self.database.execute(f"INSERT OR {conflict} INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", cells)

    def unlist(self, ids: Iterable[str]) -> None:
        query = "UPDATE entries SET position = NULL, scan_row = NULL, frame_rows = NULL WHERE id = ?"
        self.database.executemany(query, ([name] for name in ids))

    def ids(self) -> list[str]:
        return self._column("SELECT id FROM entries WHERE position NOT NULL ORDER BY position")

    def entry(self, name: str) -> Entry | None:
        found = self._column("SELECT entry FROM entries WHERE id = ? AND +position NOT NULL", [name])
        return _decoded(found[0], Entry) if found else None

    def scan_row(self, name: str) -> ScanRow:
        (found,) = self._column("SELECT scan_row FROM entries WHERE id = ? AND +position NOT NULL", [name])
        return _decoded(found, ScanRow)

    def entries(self) -> Iterator[Entry]:
        """Those in the tables, in their order."""
        return (_decoded(entry, Entry) for (entry,) in self._in_order("entry"))

    def scan_rows(self) -> Iterator[tuple[Entry, ScanRow]]:
        return ((_decoded(entry, Entry), _decoded(row, ScanRow)) for entry, row in self._in_order("entry, scan_row"))

    def rows(self) -> Iterator[tuple[Entry, ScanRow, list[FrameRow]]]:
        for entry, row, frames in self._in_order("entry, scan_row, frame_rows"):
            yield _decoded(entry, Entry), _decoded(row, ScanRow), _decoded(frames, list[FrameRow])

    def history(self, key: str | None = None) -> Iterator[tuple[Entry, bool]]:
        """Every entry that there has been, of all scans or of one, the latest last. Each says if it is still listed."""
        query = "SELECT entry, position NOT NULL FROM entries"
        if key:
            query += f" WHERE scan IN ({_KEYS_OF_A_SCAN})"
        rows = self.database.execute(f"{query} ORDER BY rowid", {"key": key, "file_hash": key})
        return ((_decoded(entry, Entry), bool(is_listed)) for entry, is_listed in (rows.fetchall() if key else rows))

    def latest_entry(self, entry: Entry) -> Entry | None:
        """Of the same file or pixels and the same pane, listed or not."""
        query = f"SELECT entry FROM entries WHERE scan IN ({_KEYS_OF_A_SCAN}) ORDER BY rowid DESC LIMIT 20"
        earlier = (_decoded(found, Entry) for found in self._column(query, _names(entry)))
        return next((each for each in earlier if each.pixels and each.pane == entry.pane), None)

    def twins(self, entry: Entry) -> list[Entry]:
        """The other rows of the tables that show the same scan."""
        query = "SELECT entry FROM entries WHERE scan = ? AND +position NOT NULL AND id != ? ORDER BY position"
        others = (_decoded(found, Entry) for found in self._column(query, [entry.pixels, entry.id]))
        return [other for other in others if other.pane == entry.pane]

    def twin_ids(self, entry: Entry) -> list[str]:
        """Those of the first few other rows that show the same file's pixels."""
        query = "SELECT entry FROM entries WHERE scan = ? AND +position NOT NULL AND id != ? LIMIT 5"
        others = (_decoded(found, Entry) for found in self._column(query, [entry.pixels, entry.id]))
        return [other.id for other in others if other.pane == entry.pane]

    def files_and_pixels(self) -> list[tuple[str, str]]:
        return self.database.execute("SELECT file_hash, pixels FROM aliases").fetchall()

    # Joining and forgetting

    def take_from(self, other: "Record") -> None:
        """All that is only ever added."""
        for table in ("tracings", "decisions", "aliases", "forgotten"):
            rows = other.database.execute(f"SELECT * FROM {table}")
            places = ", ".join("?" * len(rows.description))
            self.database.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({places})", rows)

    def forgotten(self) -> frozenset[str]:
        """The `label_digest` of each patient, and of each scan's keys, that must not come back."""
        return frozenset(self._column("SELECT digest FROM forgotten"))

    def erase(
        self, patients: Collection[str], entries: Iterable[Entry], scans: Collection[str], decisions: Iterable[str]
    ) -> None:
        """Those entries, all about those scans, and the decisions with those ids. `compact` then clears the bytes."""
        run = self.database.executemany
        run("INSERT OR IGNORE INTO forgotten VALUES (?)", [[label_digest(key)] for key in (*patients, *scans)])
        for trigger in _ONLY_ADDED:
            self.database.execute(f"DROP TRIGGER {trigger}")
        rows = [(entry.id, entry.key, entry.participant.patient) for entry in entries]
        run("DELETE FROM entries WHERE id = ? AND scan = ? AND patient = ?", rows)
        run("DELETE FROM decisions WHERE id = ?", [[name] for name in decisions])
        as_a_list = "(SELECT value FROM json_each(:keys))"
        for table, column in (("entries", "scan"), ("tracings", "scan"), ("decisions", "scan"), ("aliases", "pixels")):
            self.database.execute(f"DELETE FROM {table} WHERE {column} IN {as_a_list}", {"keys": _encoded(list(scans))})
        for trigger, rule in _ONLY_ADDED.items():
            self.database.execute(f"CREATE TRIGGER {trigger} {rule}")

    def compact(self) -> None:
        """Writes the file anew, without what was deleted or replaced."""
        self.database.execute("VACUUM")

    def _column(self, query: str, values: Any = ()) -> list[Any]:
        return [row[0] for row in self.database.execute(query, values)]

    def _in_order(self, columns: str) -> Iterator[Sequence[Any]]:
        """It reads a few at a time, and so never keeps a writer waiting."""
        query = f"SELECT position, {columns} FROM entries WHERE position BETWEEN ? AND ? ORDER BY position"
        (last,) = self._column("SELECT coalesce(max(position), -1) FROM entries")
        for first in range(0, last + 1, _ROWS_AT_ONCE):
            rows = self.database.execute(query, [first, first + _ROWS_AT_ONCE - 1]).fetchall()
            yield from (row[1:] for row in rows)


def _names(entry: Entry) -> dict[str, str]:
    return {"key": entry.key, "file_hash": entry.file_hash}


def _encoded(content: object) -> str:
    return _encode(content).decode()


def _decoded(text: str, kind: type[Stored]) -> Stored:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, TypeError) as error:
        raise InputError(f"the folder's record is damaged ({error}); restore the folder from a copy") from error
