"""What earlier calls left in a results folder, and whether this call may go on there."""

import json
from collections.abc import Mapping

from cimtnet.core.errors import InputError
from cimtnet.datasets.recording import Recording
from cimtnet.prediction.measure_file import Known
from cimtnet.results import format_1
from cimtnet.results.attempt import IMPORTED
from cimtnet.results.folder import ResultsFolder
from cimtnet.results.layout import read_header
from cimtnet.results.packing import Packed, unpack
from cimtnet.results.record import Record

# These change no tracing.
_FREE = ("protocol", "loading", "extras")


def holds_the_old_default(results: ResultsFolder) -> bool:
    """Whether it was measured by the model that "default" meant in format 1."""
    return bool(read_header(results.folder)["model"] == format_1.DEFAULT_MODEL)


def require_same_batch(
    results: ResultsFolder,
    model: str,
    options: Mapping[str, object],
    ids: set[str],
    *,
    default_has_changed: bool,
    overwrite: bool,
) -> bool:
    """Whether the model and the options are as before. Measured rows give way only with `overwrite`."""
    header, measured = read_header(results.folder), results.record.ids(measured_only=True)
    now = json.loads(json.dumps({"model": model, **options}))
    changed = [key for key, value in now.items() if header.get(key, value) != value]
    conflicts = [key for key in changed if key not in _FREE and (key != "contours" or header[key])]
    if default_has_changed:  # the same command, so its batch goes on
        conflicts = [key for key in conflicts if key != "model"]
    gone = [name for name in measured if name not in ids]
    if measured and (conflicts or gone) and not overwrite:
        what = f"another {conflicts[0]} setting" if conflicts else f"other files ({len(gone)}, such as {gone[0]})"
        raise InputError(f"{results.folder} holds results from {what}; choose another `out`, or add overwrite=true")
    return set(changed) <= set(_FREE)


class Earlier:
    """`origin` is the record of the folder whose contours are being corrected. Its tracings stand for the method's."""

    def __init__(self, results: ResultsFolder, origin: Record | None, *, same_batch: bool) -> None:
        self._results, self._origin, self._same_batch = results, origin, same_batch
        self.from_format_1 = 0

    def known(self, recording: Recording) -> Known:
        record, files = self._results.record, self._results.files.files_of(recording.id)
        earlier: list[Packed] = []
        if self._origin and (entry := self._origin.entry(recording.id)):
            earlier = self._origin.tracings(recording.id, entry.stamp)
        by_readers = record.reviews(recording.id), record.scales(recording.id)
        if not (entry := record.entry(recording.id)):
            return Known("", (), files, earlier, *by_readers)
        tracings = record.tracings(recording.id, entry.traced_stamp)
        if entry.stamp == format_1.STAMP and self._same_batch and not recording.region and _are_complete(tracings):
            self.from_format_1 += 1
            earlier = earlier or tracings
        return Known(entry.traced_stamp, tracings, files, earlier, *by_readers)


def _are_complete(tracings: list[Packed]) -> bool:
    """Format 1 stored neither a method's confidence nor the region that it searched."""
    return all(
        made.tracing and made.tracing.wall.confidence is None and made.region == "none" and made.method != IMPORTED
        for made in map(unpack, tracings)
    )
