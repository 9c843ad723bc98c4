"""Keeping a results folder's files up with its record, without making the reader wait."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing
from threading import Event, Thread

from cimtnet.core.errors import CimtError
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.layout import RECORD, TABLES_OWNER
from cimtnet.results.record import Record
from cimtnet.results.tables import write_tables

_PAUSE_S, _RETRY_S = 0.3, 3.0


class Follower:
    """`trouble` says why the files are behind, or is empty."""

    def __init__(self, results: ResultsFolder) -> None:
        self._folder, self._files = results.folder, results.files
        self._waiting: set[str] = set()
        self._changed, self._closing = Event(), Event()
        self.trouble = ""
        self._thread = Thread(target=self._follow, daemon=True)
        self._thread.start()

    def notice(self, ids: Iterable[str]) -> None:
        self._waiting.update(ids)
        self._changed.set()

    def close(self) -> None:
        """Returns when the files are up to date, or cannot be."""
        self._closing.set()
        self._changed.set()
        self._thread.join()

    def _follow(self) -> None:
        with closing(Record.open(self._folder / RECORD, writable=False)) as record:
            results = ResultsFolder(self._files, record)
            while True:
                self._changed.wait(_RETRY_S if self.trouble else None)
                is_last = self._closing.wait(_PAUSE_S)
                self._changed.clear()
                if self._waiting or self.trouble:
                    self._write(results)
                if is_last:
                    return
                if self._closing.is_set():
                    self._changed.set()

    def _write(self, results: ResultsFolder) -> None:
        try:
            while self._waiting:
                if entry := results.record.entry(self._waiting.pop()):
                    results.files.publish({entry.id: results.stage(results.result(entry))})
            with results.files.replacing(TABLES_OWNER) as draft:
                write_tables(draft, results.record, results.folder)
            self.trouble = ""
        except (CimtError, OSError, sqlite3.Error) as error:
            self.trouble = f"Your work is stored, but the tables are not up to date: {error}"
