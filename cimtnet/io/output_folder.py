"""A folder that a command writes to again and again, and in which it touches only what it wrote and nobody changed.

Files are first written to a staging folder. Their hashes go into a ledger, and only then do they move into place, so
a killed command leaves no file that the next one would not know as its own.
"""

import hashlib
import os
import re
import shutil
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

import xxhash
from filelock import FileLock, Timeout

from cimtnet.core.errors import InputError
from cimtnet.io.database import open_database

HIDDEN_LEDGER, _STAGING = ".written.sqlite", ".staging"
LEDGER_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (
    name TEXT PRIMARY KEY, owner TEXT, bundle TEXT, digest TEXT, earlier_digest TEXT, made_from TEXT, backup TEXT
) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS by_owner ON files (owner);
"""
_LEAVES_THE_FOLDER = re.compile(r"^([/\\]|\w:[/\\])|(^|[/\\])\.\.([/\\]|$)")
_WAIT_S = 2
_numbers = count()


class Written(NamedTuple):
    """A file, named by its path in the folder. It waits at `staged`, or with None it is in place already.

    The files of one `bundle` are replaced together or not at all. `made_from` is any token of what the file shows.
    """

    name: str
    bundle: str
    digest: str
    made_from: str = ""
    staged: str | None = None


def digest_of(path: str | Path) -> str | None:
    """None if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a batch asks this for every file)
            return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()
    except (FileNotFoundError, NotADirectoryError):
        return None


def stage(folder: Path, name: str, content: bytes, bundle: str = "", made_from: str = "") -> Written:
    """Any process may stage files while another has the folder open."""
    staged = f"{folder}/{_STAGING}/{os.getpid()}-{next(_numbers)}"
    Path(staged).write_bytes(content)
    return Written(name, bundle or name, xxhash.xxh3_128_hexdigest(content), made_from, staged)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock", timeout=_WAIT_S).acquire()
    except Timeout:
        raise InputError(f"{folder}: another command is writing there; wait, or choose another `out`") from None
    with lock:
        yield


class OutputFolder:
    """Each file has an `owner`, such as a scan's id. `spared` gathers the files that a person changed or put there."""

    def __init__(self, folder: Path, ledger: sqlite3.Connection) -> None:
        self.folder, self._ledger = folder, ledger
        self.spared: set[str] = set()
        self._parents: set[str] = set()

    @classmethod
    @contextmanager
    def open(cls, folder: Path) -> Iterator["OutputFolder"]:
        with locked(folder), cls.with_ledger(folder, folder / HIDDEN_LEDGER) as files:
            yield files

    @classmethod
    @contextmanager
    def with_ledger(cls, folder: Path, database: Path) -> Iterator["OutputFolder"]:
        """For a folder that is `locked`."""
        with closing(open_database(database, LEDGER_SCHEMA)) as ledger:
            shutil.rmtree(folder / _STAGING, ignore_errors=True)
            (folder / _STAGING).mkdir(exist_ok=True)
            try:
                yield cls(folder, ledger)
            finally:
                shutil.rmtree(folder / _STAGING, ignore_errors=True)

    def owners(self) -> set[str]:
        return {owner for (owner,) in self._ledger.execute("SELECT DISTINCT owner FROM files")}

    def files_of(self, owner: str) -> dict[str, Written]:
        rows = self._ledger.execute("SELECT name, bundle, digest, made_from FROM files WHERE owner = ?", [owner])
        return {row[0]: Written(*row) for row in rows}

    def adopt(self, owner: str, files: Iterable[Written], backup: str | None = None) -> None:
        """Take over files that are in place. With a `backup`, each moves to that subfolder when it is replaced."""
        rows = ((file.name, owner, file.bundle, file.digest, file.made_from, backup) for file in files)
        self._ledger.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, NULL, ?, ?)", rows)

    def erase(self, owners: Iterable[str]) -> None:
        """Remove all their files, even those that a person changed."""
        self._remove([name for owner in owners for name in self.files_of(owner)])

    def require_unchanged(self, names: Iterable[str]) -> None:
        for name in names:
            if not self._is_ours(name, digest_of(self.folder / name)):
                raise InputError(
                    f"{self.folder / name} was changed or put there by someone, and would be replaced; "
                    "rename or move it, or choose another `out`"
                )

    @contextmanager
    def replacing(self, owner: str) -> Iterator[Path]:
        """An empty folder whose files become all of `owner`'s. If one is in a person's way, none does."""
        draft = self.folder / _STAGING / f"draft-{next(_numbers)}"
        draft.mkdir()
        yield draft
        names = [path.relative_to(draft).as_posix() for path in sorted(draft.rglob("*")) if path.is_file()]
        files = [Written(name, name, digest_of(draft / name) or "", "", str(draft / name)) for name in names]
        self.require_unchanged(file.name for file in files if file.digest != digest_of(self.folder / file.name))
        self.publish({owner: files})

    def publish(self, files: Mapping[str, Sequence[Written]]) -> None:
        """Give each owner exactly these files, but for those that would replace or remove a person's work."""
        arriving: list[tuple[str, Written, str | None]] = []
        leaving: list[str] = []
        for owner, wanted in files.items():
            names = {file.name for file in wanted}
            changing = [file for file in wanted if file.staged]
            changing += [file for name, file in self.files_of(owner).items() if name not in names]
            on_disk = {file.name: digest_of(f"{self.folder}/{file.name}") for file in changing}
            untouchable = self._changed_bundles(changing, on_disk)
            for file in (file for file in changing if file.bundle not in untouchable):
                if file.staged:
                    arriving.append((owner, file, on_disk[file.name]))
                else:
                    leaving.append(file.name)
        for name in [*leaving, *(file.name for _, file, found in arriving if found not in (None, file.digest))]:
            self._back_up(name)
        self._remove(leaving)
        self._move_in(arriving)

    def _changed_bundles(self, files: Sequence[Written], on_disk: Mapping[str, str | None]) -> set[str]:
        changed = [f for f in files if on_disk[f.name] != f.digest and not self._is_ours(f.name, on_disk[f.name])]
        self.spared.update(file.name for file in changed)
        return {file.bundle for file in changed}

    def _is_ours(self, name: str, on_disk: str | None) -> bool:
        query = "SELECT 1 FROM files WHERE name = ? AND ? IN (digest, earlier_digest)"
        return on_disk is None or bool(self._ledger.execute(query, [name, on_disk]).fetchone())

    def _back_up(self, name: str) -> None:
        (backup,) = self._ledger.execute("SELECT backup FROM files WHERE name = ?", [name]).fetchone()
        if backup and (self.folder / name).exists():
            set_aside = self.folder / _inside(f"{backup}/{name}")
            set_aside.parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).replace(set_aside)

    def _remove(self, names: Collection[str]) -> None:
        for name in map(_inside, names):
            (self.folder / name).unlink(missing_ok=True)
        for parent in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # it is not empty
                (self.folder / parent).rmdir()
                self._parents.clear()
        with self._ledger:
            self._ledger.executemany("DELETE FROM files WHERE name = ?", ([name] for name in names))

    def _move_in(self, arriving: Sequence[tuple[str, Written, str | None]]) -> None:
        rows = ((f.name, owner, f.bundle, f.digest, found, f.made_from) for owner, f, found in arriving)
        with self._ledger:
            self._ledger.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, NULL)", rows)
        for _, file, _ in arriving:
            if (parent := _inside(file.name).rpartition("/")[0]) not in self._parents:
                (self.folder / parent).mkdir(parents=True, exist_ok=True)
                self._parents.add(parent)
            os.replace(str(file.staged), f"{self.folder}/{file.name}")  # noqa: PTH105 (once for every file)


def _inside(name: str) -> str:
    """The names come from a record, which may be a stranger's."""
    if _LEAVES_THE_FOLDER.search(name):
        raise InputError(f"{name!r} names no file inside the folder; restore the folder from a copy")
    return name
