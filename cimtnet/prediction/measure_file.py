"""One input file, from its bytes to its news for the results folder. An unchanged file is not traced again."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace

import xxhash

from cimtnet import __version__
from cimtnet.core.errors import CimtError, first_line
from cimtnet.core.header import Header
from cimtnet.core.method import Method
from cimtnet.core.scan import Region, Spacing
from cimtnet.datasets.frame_pixels import FramePixels
from cimtnet.datasets.recording import Recording
from cimtnet.datasets.table_rows import REVIEWER
from cimtnet.io.output_folder import Written, digest_of
from cimtnet.prediction.imported import with_imported
from cimtnet.prediction.job import Job
from cimtnet.prediction.screens import Screen, prepare_screen
from cimtnet.prediction.tracing import PaneTracer
from cimtnet.prediction.view_check import ViewCheck
from cimtnet.results.attempt import Attempt
from cimtnet.results.deriving import derive
from cimtnet.results.folder import Update, path_from
from cimtnet.results.frame_files import stage_files
from cimtnet.results.packing import Packed, pack, unpack
from cimtnet.results.record import Entry
from cimtnet.results.reviews import Review


@dataclass(frozen=True)
class Known:
    """What the results folder holds of a recording, and the `earlier` attempts that may stand in for the method."""

    stamp: str = ""
    tracings: Sequence[Packed] = ()
    files: Mapping[str, Written] = field(default_factory=dict)
    earlier: Sequence[Packed] = ()
    reviews: Sequence[Review] = ()
    scales: Mapping[str, float | None] = field(default_factory=dict)


@dataclass(frozen=True)
class _Traced:
    stamp: str
    tracings: Sequence[Packed]
    region: Region | None = None


def measure_file(
    method: Method, view_check: ViewCheck | None, job: Job, position: int, recording: Recording, known: Known
) -> Update:
    """A row for every frame, whatever goes wrong with the file."""
    frames = FramePixels(recording.open)
    return _update(job, position, recording, known, _trace(method, view_check, job, recording, known, frames), frames)


def refuse_file(method: str, job: Job, position: int, recording: Recording, reason: str) -> Update:
    refused = [pack(Attempt(recording.id, method, reason=f"{recording.typed}: {reason}"))]
    return _update(job, position, recording, Known(), _Traced(_digest(refused), refused), None)


def _trace(
    method: Method, view_check: ViewCheck | None, job: Job, recording: Recording, known: Known, frames: FramePixels
) -> _Traced:
    count = 1
    try:
        count = (image := recording.open()).count
        file_hash = digest_of(recording.path) or ""
        screen = prepare_screen(job, _with_readers_scale(recording, image.header, known.scales.get(file_hash)), image)
        frames.keep(screen.opening)
        facts = file_hash, screen.panes, recording.patient, job.model, job.checks_the_view
        stamp = xxhash.xxh3_128_hexdigest(ascii([*facts, _digest(known.earlier), __version__]).encode())
        if stamp == known.stamp:
            return _Traced(stamp, known.tracings, screen.panes[0].region)
        earlier = {(made.id, made.frame): made for made in map(unpack, known.earlier)}
        tracers = [
            PaneTracer(method.for_patient(recording.patient), view_check, pane, earlier, count > 1)
            for pane in screen.panes
        ]
        return _Traced(stamp, _trace_screen(screen, tracers), screen.panes[0].region)
    except CimtError as error:
        reason = str(error).replace(recording.path, recording.typed)
    except Exception as error:  # a method, ours or another package's, may raise anything
        reason = f"{method.name} failed on it ({type(error).__name__}: {first_line(error)}); try another method"
    refused = [pack(Attempt(recording.id, method.name, reason=reason, frame=n + 1, frames=count)) for n in range(count)]
    return _Traced(_digest(refused), refused)  # under no stamp of the file, so the next run tries again


def _with_readers_scale(recording: Recording, header: Header, mm_per_px: float | None) -> Recording:
    """What a reader measured on the ruler goes before every other source."""
    if not mm_per_px:
        return recording
    spacing = Spacing(mm_per_px * header.aspect, mm_per_px)
    return replace(recording, row=replace(recording.row, spacing=spacing, overrides_scale=True, source=REVIEWER))


def _trace_screen(screen: Screen, tracers: Sequence[PaneTracer]) -> list[Packed]:
    """Pane by pane, and within each in the order of the frames."""
    for frame in screen.frames:
        for tracer in tracers:
            tracer.add(frame)
    return [pack(made) for tracer in tracers for made in tracer.finish(screen.header)]


def _update(
    job: Job, position: int, recording: Recording, known: Known, traced: _Traced, frames: FramePixels | None
) -> Update:
    new = {} if traced.stamp == known.stamp else {traced.stamp: list(traced.tracings)}
    stamp, attempts = traced.stamp, [unpack(packed) for packed in traced.tracings]
    if job.given:
        limits = (traced.region.left_px, traced.region.right_px) if traced.region else None
        in_force = [pack(with_imported(made, job.given, limits)) for made in attempts]
        if in_force != list(traced.tracings):
            stamp, attempts = _digest(in_force), [unpack(packed) for packed in in_force]
            new[stamp] = in_force
    result = derive(attempts, job.protocol, known.reviews, recording.row.columns)
    files = stage_files(job.out, result, job.extras, frames, known.files)
    row, region = recording.row, traced.region or recording.region
    given = row.columns, row.spacing and astuple(row.spacing), row.overrides_scale, region and astuple(region)
    entry = Entry(recording.id, position, path_from(job.out, recording.path), traced.stamp, stamp, *given)  # type: ignore[arg-type]
    return Update(entry, result.derived(), files, new)


def _digest(tracings: Sequence[Packed]) -> str:
    return xxhash.xxh3_64_hexdigest("".join(packed.digest() for packed in tracings).encode())
