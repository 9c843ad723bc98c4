"""A results folder of any format, open for reading. Nothing in it changes."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.results import format_1
from cimtnet.results.attempt import Attempt
from cimtnet.results.layout import RECORD, read_header
from cimtnet.results.packing import unpack
from cimtnet.results.rebuilding import require_finished
from cimtnet.results.record import Record


@contextmanager
def read_record(folder: Path) -> Iterator[Record]:
    require_finished(folder)
    if read_header(folder)["format_version"] == 1:
        format_1.import_into(record := Record.in_memory(), folder)
    elif (folder / RECORD).exists():
        record = Record.open(folder, writable=False)
    else:
        raise InputError(f"{folder}: its {RECORD} is missing; copy the whole folder, or predict again")
    with closing(record):
        require_finished(folder, record)
        yield record


def read_attempts(folder: Path) -> list[Attempt]:
    """Those that the tables are derived from, in their order."""
    with read_record(folder) as record:
        return [unpack(packed) for entry, _ in record.shown() for packed in record.tracings(entry.id, entry.stamp)]
