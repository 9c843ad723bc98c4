"""Measuring many files on all cores, in order, and surviving a decoder that crashes its process."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from functools import cached_property

from cimtnet.core.method import Method
from cimtnet.datasets.recording import Recording
from cimtnet.prediction.job import Job
from cimtnet.prediction.measure_file import Known, measure_file, refuse_file
from cimtnet.prediction.models import load
from cimtnet.prediction.tracing import NoMethod
from cimtnet.prediction.view_check import ViewCheck
from cimtnet.processes import process_pool, shared_by_pool
from cimtnet.results.folder import Update

_MAX_CHUNK = 8
_CHUNKS_A_WORKER = 16
_CRASHED = "reading it crashed the decoder or ran out of memory; export it again"


@dataclass
class _Worker:
    """Each process gets one, and loads its own copy of the method."""

    job: Job
    recordings: Sequence[Recording]

    @cached_property
    def method(self) -> Method:
        return load(**self.job.loading) if self.job.loading else NoMethod()

    @cached_property
    def view_check(self) -> ViewCheck | None:
        return ViewCheck() if self.job.checks_the_view else None


def measure_files(
    job: Job, method_name: str, recordings: Sequence[Recording], known: Callable[[Recording], Known], workers: int
) -> Generator[Update, None, None]:
    size = min(max(len(recordings) // (_CHUNKS_A_WORKER * workers), 1), _MAX_CHUNK)
    worker, done = _Worker(job, recordings), 0
    while done < len(recordings):
        try:
            for update in _in_order(worker, range(done, len(recordings)), known, workers, size):
                done += 1
                yield update
        except BrokenProcessPool:
            # Any file in flight may be the cause, so each gets a process to itself.
            for position in range(len(recordings))[done : done + (_in_flight(workers) + 1) * size]:
                try:
                    (update,) = _in_order(worker, [position], known, 1, 1)
                except BrokenProcessPool:
                    update = refuse_file(method_name, job, position, recordings[position], _CRASHED)
                done += 1
                yield update


def _in_flight(workers: int) -> int:
    """Enough chunks to keep the workers busy while the folder is written to."""
    return 6 * workers


def _in_order(
    worker: _Worker, positions: Sequence[int], known: Callable[[Recording], Known], workers: int, size: int
) -> Iterator[Update]:
    uses_torch = bool(worker.job.loading and worker.job.loading["device"] != "cpu")
    with process_pool(workers, fresh=uses_torch, shared=worker) as pool:
        waiting: deque[Future[list[Update]]] = deque()
        try:
            for start in range(0, len(positions), size):
                chunk = {position: known(worker.recordings[position]) for position in positions[start : start + size]}
                waiting.append(pool.submit(_measure_chunk, chunk))
                if len(waiting) > _in_flight(workers):
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _measure_chunk(chunk: dict[int, Known]) -> list[Update]:
    worker: _Worker = shared_by_pool()
    return [
        measure_file(worker.method, worker.view_check, worker.job, k, worker.recordings[k], known)
        for k, known in chunk.items()
    ]
