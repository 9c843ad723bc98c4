"""Opening an SQLite file."""

import sqlite3
from pathlib import Path

_WAIT_S = 30
_CACHE_KIB = 500


def open_database(path: Path, schema: str | None) -> sqlite3.Connection:
    """Without a `schema` to create, it only reads. The caller keeps threads from using it at once."""
    mode = "rwc" if schema else "rw"  # even a reader must roll back what a killed writer left
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode={mode}", _WAIT_S, uri=True, check_same_thread=False)
    database.execute("PRAGMA trusted_schema = OFF")  # the file may be a stranger's
    database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    database.executescript(f"BEGIN; {schema} COMMIT;" if schema else "PRAGMA query_only = ON")
    return database
