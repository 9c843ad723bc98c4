"""A results folder, open for writing. The record always changes first, and the files follow."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.protocol import MANNHEIM
from cimtnet.io.output_folder import OutputFolder, Written
from cimtnet.io.stored import write_json
from cimtnet.results import format_1
from cimtnet.results.attempt import Attempt
from cimtnet.results.deriving import derive
from cimtnet.results.frame_files import Extras, stage_files
from cimtnet.results.layout import FORMAT_VERSION, HEADER, is_results_folder, read_header
from cimtnet.results.packing import Packed, pack, unpack
from cimtnet.results.record import Derived, Entry, Record
from cimtnet.results.tables import TABLES, TABLES_OWNER, Totals, write_tables


@dataclass(frozen=True)
class Update:
    """One recording's news. `tracings` are those to add, by their stamp."""

    entry: Entry
    derived: Derived
    files: list[Written]
    tracings: dict[str, list[Packed]] = field(default_factory=dict)


class ResultsFolder:
    def __init__(self, files: OutputFolder, record: Record) -> None:
        self.folder, self.files, self.record = files.folder, files, record

    @classmethod
    @contextmanager
    def open(cls, folder: Path, wait_s: float = 2) -> Iterator["ResultsFolder"]:
        """Starts a new one, and upgrades one of format 1."""
        if not is_results_folder(folder) and any(folder.glob("[!.]*")):
            raise InputError(f"{folder} holds files that `cimtnet predict` did not write; choose a new or empty `out`")
        with OutputFolder.open(folder, wait_s) as files:
            if not (folder / HEADER).exists():
                write_json(folder / HEADER, {"format_version": FORMAT_VERSION, "model": None})
            header = read_header(folder)
            with closing(Record.open(folder, writable=True)) as record:
                if header["format_version"] == 1:
                    format_1.upgrade(files, record)
                    write_json(folder / HEADER, header | {"format_version": FORMAT_VERSION})
                yield cls(files, record)

    def begin(self, model: str, options: Mapping[str, object], *, afresh: bool) -> None:
        """`afresh` takes the earlier tables away at once, so that they never stand under another model's name."""
        self.require_unchanged_tables()
        self.record.set("interrupted", True)
        self.record.commit()
        if afresh:
            self.files.publish({TABLES_OWNER: []})
        self.write_header({"format_version": FORMAT_VERSION, "model": model, **options})

    def write_header(self, header: Mapping[str, object]) -> None:
        write_json(self.folder / HEADER, header)

    def require_unchanged_tables(self) -> None:
        self.files.require_unchanged(TABLES)

    def store(self, updates: Sequence[Update]) -> None:
        for update in updates:
            for stamp, tracings in update.tracings.items():
                self.record.add_tracings(update.entry.id, stamp, tracings)
            self.record.show(update.entry, update.derived)
        self.record.commit()
        self.files.publish({update.entry.id: update.files for update in updates})

    def keep_only(self, ids: set[str]) -> None:
        """The others leave the tables, and their tracings stay in the record."""
        self.record.hide([name for name in self.record.ids() if name not in ids])
        self.record.commit()
        self.files.publish({owner: [] for owner in self.files.owners() - ids - {TABLES_OWNER}})

    def finish(self) -> Totals:
        with self.files.replacing(TABLES_OWNER) as draft:
            totals = write_tables(draft, self.record, self.folder)
        self.record.set("interrupted", False)
        self.record.commit()
        return totals


def path_from(folder: Path, scan: str) -> str:
    """Relative, so that a study's folder can move as a whole. `folder` is resolved."""
    try:
        return os.path.relpath(scan, folder)
    except ValueError:  # on another drive
        return str(Path(scan).absolute())


def write_results(folder: Path, model: str, attempts: Sequence[Attempt], paths: Mapping[str, str]) -> None:
    """A results folder of still images that are traced already. `paths` are their files, by id."""
    with ResultsFolder.open(folder) as results:
        results.begin(model, {}, afresh=True)
        updates = []
        for position, attempt in enumerate(attempts):
            packed = pack(attempt)
            stamp, result = packed.digest(), derive([unpack(packed)], MANNHEIM)
            files = stage_files(folder, result, Extras(), None, results.files.files_of(attempt.id))
            entry = Entry(attempt.id, position, path_from(folder.resolve(), paths[attempt.id]), stamp, stamp)
            updates.append(Update(entry, result.derived(), files, {stamp: [packed]}))
        results.store(updates)
        results.keep_only({attempt.id for attempt in attempts})
        results.finish()
