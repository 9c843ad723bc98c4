"""One input file, from its bytes to its news for the results folder. An unchanged file is not traced again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import xxhash

from cimtnet import __version__
from cimtnet.core.errors import CimtError, first_line
from cimtnet.core.method import Method
from cimtnet.core.scan import Region
from cimtnet.datasets.recording import Recording
from cimtnet.io.output_folder import Written, digest_of
from cimtnet.prediction.imported import with_imported
from cimtnet.prediction.job import Job
from cimtnet.prediction.tracing import FileTracer
from cimtnet.results.attempt import Attempt
from cimtnet.results.deriving import derive
from cimtnet.results.folder import Update, path_from
from cimtnet.results.frame_files import stage_files
from cimtnet.results.packing import Packed, pack, unpack
from cimtnet.results.record import Entry


@dataclass(frozen=True)
class Known:
    """What the results folder holds of a recording, and the `earlier` attempts that may stand in for the method."""

    stamp: str = ""
    tracings: Sequence[Packed] = ()
    files: Mapping[str, Written] = field(default_factory=dict)
    earlier: Sequence[Packed] = ()


@dataclass(frozen=True)
class _Traced:
    stamp: str
    tracings: Sequence[Packed]
    region: Region | None = None


def measure_file(method: Method, job: Job, position: int, recording: Recording, known: Known) -> Update:
    """A row for every frame, whatever goes wrong with the file."""
    frames = _Frames(recording)
    return _update(job, position, recording, known, _trace(method, job, recording, known, frames), frames)


def refuse_file(method: str, job: Job, position: int, recording: Recording, reason: str) -> Update:
    refused = [pack(Attempt(recording.id, method, reason=f"{recording.typed}: {reason}"))]
    return _update(job, position, recording, Known(), _Traced(_digest(refused), refused), None)


def _trace(method: Method, job: Job, recording: Recording, known: Known, frames: "_Frames") -> _Traced:
    done: list[Packed] = []
    count = 1
    try:
        image = recording.open()
        count, calibrations = image.count, recording.calibrations(image)
        region, region_source = job.region_of(recording, image.shape, calibrations[0].spacing)
        facts = digest_of(recording.path), calibrations, region, region_source, recording.patient, job.model
        stamp = xxhash.xxh3_128_hexdigest(ascii([*facts, _digest(known.earlier), __version__]).encode())
        if stamp == known.stamp:
            return _Traced(stamp, known.tracings, region)
        earlier = [unpack(packed) for packed in known.earlier]
        tracer = FileTracer(
            method.for_patient(recording.patient), recording.id, calibrations, region, region_source, earlier
        )
        for made in tracer.trace(frames.keeping_the_first(image.frames), count):
            done.append(pack(made))
        return _Traced(stamp, done, region)
    except CimtError as error:
        reason = str(error).replace(recording.path, recording.typed)
    except Exception as error:  # a method, ours or another package's, may raise anything
        reason = f"{method.name} failed on it ({type(error).__name__}: {first_line(error)}); try another method"
    for frame in range(len(done) + 1, count + 1):
        done.append(pack(Attempt(recording.id, method.name, reason=reason, frame=frame, frames=count)))
    return _Traced(_digest(done), done)  # under no stamp of the file, so the next run tries again


def _update(
    job: Job, position: int, recording: Recording, known: Known, traced: _Traced, frames: "_Frames | None"
) -> Update:
    new = {} if traced.stamp == known.stamp else {traced.stamp: list(traced.tracings)}
    stamp, attempts = traced.stamp, [unpack(packed) for packed in traced.tracings]
    if job.given:
        limits = (traced.region.left_px, traced.region.right_px) if traced.region else None
        in_force = [pack(with_imported(made, job.given, limits)) for made in attempts]
        if in_force != list(traced.tracings):
            stamp, attempts = _digest(in_force), [unpack(packed) for packed in in_force]
            new[stamp] = in_force
    result = derive(attempts, job.protocol)
    files = stage_files(job.out, result, job.extras, frames, known.files)
    entry = Entry(
        recording.id, position, path_from(job.out, recording.path), traced.stamp, stamp, recording.row.columns
    )
    return Update(entry, result.derived(), files, new)


def _digest(tracings: Sequence[Packed]) -> str:
    return xxhash.xxh3_64_hexdigest("".join(packed.digest() for packed in tracings).encode())


class _Frames:
    """A file's pixels for its overlays. A still image is decoded once, and a loop once more."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._later: Iterator[tuple[int, np.ndarray]] | None = None
        self._first: np.ndarray | None = None

    def keeping_the_first(self, frames: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        self._first = next(frames)
        return chain([self._first], frames)

    def __call__(self, made: Attempt) -> np.ndarray:
        if made.frame == 1 and self._first is not None:
            return self._first
        self._later = self._later or enumerate(self._recording.open().frames, 1)
        return next(pixels for frame, pixels in self._later if frame == made.frame)
