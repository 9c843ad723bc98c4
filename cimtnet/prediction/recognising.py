"""Finding a folder's scans among files that may have been renamed, moved or saved again."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from cimtnet.core.errors import CimtError
from cimtnet.datasets.panes import Pane
from cimtnet.datasets.recording import Recording
from cimtnet.io.frames import FrameReader
from cimtnet.io.output_folder import digest_of
from cimtnet.prediction.scans_in_file import first_picture, frame_hashes
from cimtnet.processes import cores, for_each_position
from cimtnet.results.entry import Entry
from cimtnet.results.record import Record


def recognise(recordings: Sequence[Recording], record: Record) -> Iterator[tuple[Recording, str, Collection[str]]]:
    """Each file with its hash and the pixels that it holds. Known files come first, as they need no decoding."""
    pixels_of = defaultdict(set)
    for file_hash, pixels in record.files_and_pixels():
        pixels_of[file_hash].add(pixels)
    unknown = []
    for recording in recordings:
        with suppress(OSError):
            file_hash = digest_of(recording.path) or ""
            if file_hash in pixels_of:
                yield recording, file_hash, pixels_of[file_hash]
            elif file_hash:
                unknown.append((recording, file_hash))
    decode = partial(_pixels_in, [recording.path for recording, _ in unknown])
    with closing(for_each_position(decode, lambda _: set(), len(unknown), cores())) as decoded:
        for (recording, file_hash), found in zip(unknown, decoded, strict=True):
            yield recording, file_hash, found


def files_of(entries: Sequence[Entry], recordings: Sequence[Recording], record: Record) -> dict[str, str]:
    """By id, the path of each entry that those files hold. One that was never read is known by its file or its name."""
    wanted = defaultdict(list)
    for entry in entries:
        wanted[entry.pixels or entry.file_hash].append(entry.id)
    by_name = {recording.id: recording.path for recording in recordings}
    found = {name: by_name[name] for name in wanted.pop("", ()) if name in by_name}
    for recording, file_hash, pixels in recognise(recordings, record) if wanted else ():
        for key in (file_hash, *pixels):
            found |= dict.fromkeys(wanted.pop(key, ()), recording.path)
        if not wanted:
            break
    return found


def _pixels_in(paths: Sequence[str], position: int) -> set[str]:
    with suppress(CimtError):
        reader = FrameReader(Path(paths[position]))
        may_be_turned = any(area.upside_down for area in reader.header.areas)
        panes = (first_picture(reader)[1] if may_be_turned else []) or [Pane()]
        ways_up = [Entry("", mirrored_rows=rows) for rows in {pane.mirrored_rows for pane in panes}]
        return {entry.with_frames(frame_hashes(reader, entry)).pixels for entry in ways_up}
    return set()
