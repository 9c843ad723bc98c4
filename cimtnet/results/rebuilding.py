"""Deriving a results folder's tables again from its record, without a model and without the scans."""

from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.protocol import MANNHEIM, PROTOCOLS, Protocol
from cimtnet.results.deriving import RecordingResult, derive
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.layout import is_results_folder, read_header
from cimtnet.results.packing import unpack
from cimtnet.results.record import Entry, Record
from cimtnet.results.tables import Totals


def protocol_of(folder: Path) -> Protocol:
    return PROTOCOLS[read_header(folder).get("protocol", MANNHEIM.name)]


def result_of(record: Record, entry: Entry, protocol: Protocol) -> RecordingResult:
    attempts = [unpack(packed) for packed in record.tracings(entry.id, entry.stamp)]
    return derive(attempts, protocol, record.reviews(entry.id), entry.columns)


def require_finished(folder: Path, record: Record | None = None) -> None:
    if not is_results_folder(folder):
        raise InputError(f"{folder}: it has no results.json; give the `out` of a `cimtnet predict`")
    if record and record.setting("interrupted") is not False:
        raise InputError(f"{folder}: its batch was interrupted; run the same `cimtnet predict` again")


def rebuild_tables(folder: Path, protocol: Protocol | None = None) -> Totals:
    """Under another protocol, or with None under the folder's own."""
    require_finished(folder)
    with ResultsFolder.open(folder) as results:
        record, protocol = results.record, protocol or protocol_of(folder)
        require_finished(folder, record)
        results.require_unchanged_tables()
        for entry in [entry for entry, _ in record.shown()]:
            record.show(entry, result_of(record, entry, protocol).derived())
        record.commit()
        results.write_header(read_header(folder) | {"protocol": protocol.name})
        return results.finish()
