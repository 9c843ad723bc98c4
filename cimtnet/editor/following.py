"""Keeping a results folder's files up with its record, without making the reader wait."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import partial
from threading import Event, Lock, Thread

from cimtnet.core.errors import CimtError, InputError
from cimtnet.editor.scan_files import ScanFiles
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.frame_files import Extras, stage_files
from cimtnet.results.layout import read_header
from cimtnet.results.rebuilding import protocol_of, result_of
from cimtnet.results.record import Record
from cimtnet.results.tables import TABLES_OWNER, write_tables

_PAUSE_S, _RETRY_S = 0.3, 3.0


class Follower:
    """`trouble` says why the files are behind, or is empty. Whoever else publishes files holds `writing`."""

    def __init__(self, results: ResultsFolder, scans: ScanFiles) -> None:
        self._results, self._scans = results, scans
        self._waiting: set[str] = set()
        self._changed, self._closing, self.writing = Event(), Event(), Lock()
        self.trouble = ""
        self._thread = Thread(target=self._follow, daemon=True)
        self._thread.start()

    def notice(self, recordings: Iterable[str]) -> None:
        self._waiting.update(recordings)
        self._changed.set()

    def close(self) -> None:
        """Returns when the files are up to date, or cannot be."""
        self._closing.set()
        self._changed.set()
        self._thread.join()

    def _follow(self) -> None:
        with closing(Record.open(self._results.folder, writable=False)) as record:
            while True:
                self._changed.wait(_RETRY_S if self.trouble else None)
                is_last = self._closing.wait(_PAUSE_S)
                self._changed.clear()
                if self._waiting or self.trouble:
                    self._write(record)
                if is_last:
                    return
                if self._closing.is_set():
                    self._changed.set()

    def _write(self, record: Record) -> None:
        results = self._results
        try:
            with self.writing:
                while self._waiting:
                    self._write_files_of(self._waiting.pop(), record)
                with results.files.replacing(TABLES_OWNER) as draft:
                    write_tables(draft, record, results.folder)
            self.trouble = ""
        except (CimtError, OSError, sqlite3.Error) as error:
            self.trouble = f"Your work is stored, but the tables are not up to date: {error}"

    def _write_files_of(self, recording: str, record: Record) -> None:
        folder, files = self._results.folder, self._results.files
        if not (entry := record.entry(recording)):
            return
        extras = Extras(**read_header(folder).get("extras", {"overlays": True}))
        stage = partial(stage_files, folder, result_of(record, entry, protocol_of(folder)), extras)
        staged = None
        with suppress(InputError):  # without its scan, it has no overlay
            staged = stage(partial(self._scans.pixels, entry), files.files_of(recording))
        files.publish({recording: stage(None, files.files_of(recording)) if staged is None else staged})
