"""Measuring many files on all cores, in order, and surviving a decoder that crashes its process."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from cimtnet.core.method import Method
from cimtnet.prediction.measure_file import Job, measure_file, refused_rows
from cimtnet.prediction.models import load
from cimtnet.prediction.sources import Source
from cimtnet.processes import process_pool

_MAX_CHUNK = 8
Rows = list[dict[str, Any]]
_loaded: dict[str, Method] = {}  # in each worker


def measure_files(
    method: Method | None, loading: dict[str, Any], job: Job, sources: Sequence[Source], workers: int
) -> Iterator[Rows]:
    """The rows of each source. Workers load their own copy of `method` with the arguments in `loading`."""
    size = min(max(len(sources) // (16 * workers), 1), _MAX_CHUNK)
    done = 0
    while done < len(sources):
        try:
            for rows in _in_order(loading, job, sources[done:], workers, size):
                done += 1
                yield rows
        except BrokenProcessPool:
            # Any file in flight may be the cause, so each gets a process to itself.
            for source in sources[done : done + (2 * workers + 1) * size]:
                try:
                    (rows,) = _in_order(loading, job, [source], 1, 1)
                except BrokenProcessPool:
                    reason = f"{source.path}: reading it crashed the decoder or ran out of memory; export it again"
                    rows = refused_rows(method, source, reason)
                done += 1
                yield rows


def _in_order(loading: dict[str, Any], job: Job, sources: Sequence[Source], workers: int, size: int) -> Iterator[Rows]:
    with process_pool(workers, fresh=loading["device"] != "cpu") as pool:
        waiting: deque[Future[list[Rows]]] = deque()
        for start in range(0, len(sources), size):
            waiting.append(pool.submit(_measure_chunk, loading, job, sources[start : start + size]))
            if len(waiting) > 2 * workers:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()


def _measure_chunk(loading: dict[str, Any], job: Job, sources: Sequence[Source]) -> list[Rows]:
    if not job.contours and not _loaded:
        _loaded["method"] = load(**loading)
    return [measure_file(_loaded.get("method"), job, source) for source in sources]
