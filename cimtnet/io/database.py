"""Opening an SQLite file."""

import sqlite3
from pathlib import Path

_WAIT_S = 30
_CACHE_KIB = 500


def open_database(path: Path | None, schema: str | None) -> sqlite3.Connection:
    """With None for a `schema` to create, it only reads. Without a `path`, it is gone once it is closed.

    The caller keeps threads from using it at once.
    """
    # Even a reader opens the file for writing, as it must roll back what a killed writer left.
    database = sqlite3.connect(path or "", _WAIT_S, check_same_thread=False)
    database.execute("PRAGMA trusted_schema = OFF")  # the file may be a stranger's
    database.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
    database.executescript("PRAGMA query_only = ON" if schema is None else f"BEGIN; {schema} COMMIT;")
    return database
