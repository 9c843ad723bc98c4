"""A results folder of any format, open for reading. Nothing in it changes."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.results import format_1
from cimtnet.results.attempt import Attempt
from cimtnet.results.layout import RECORD, is_results_folder, read_header
from cimtnet.results.packing import unpack
from cimtnet.results.record import Record


@contextmanager
def read_record(folder: Path) -> Iterator[Record]:
    if not is_results_folder(folder):
        raise InputError(f"{folder}: it has no results.json; give the `out` of a `cimtnet predict`")
    if read_header(folder)["format_version"] == 1:
        format_1.import_into(record := Record.in_memory(), folder)
    elif (folder / RECORD).exists():
        record = Record.open(folder, writable=False)
    else:
        raise InputError(f"{folder}: its {RECORD} is missing; copy the whole folder, or predict again")
    with closing(record):
        if not record.setting("finished"):
            raise InputError(f"{folder}: its batch was interrupted; run the same `cimtnet predict` again")
        yield record


def read_attempts(folder: Path) -> list[Attempt]:
    """Those that the tables are derived from, in their order."""
    with read_record(folder) as record:
        return [unpack(packed) for entry, _ in record.shown() for packed in record.tracings(entry.id, entry.stamp)]
