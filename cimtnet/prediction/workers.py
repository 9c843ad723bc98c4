"""Working through many files on all cores, in order, and surviving a decoder that crashes its process."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from cimtnet.processes import process_pool, shared_by_pool

Outcome = TypeVar("Outcome")
_MAX_CHUNK = 8
_CHUNKS_A_WORKER = 16


def for_each_file(
    work: Callable[[int], Outcome],
    after_a_crash: Callable[[int], Outcome],
    files: int,
    workers: int,
    *,
    fresh: bool = False,
) -> Generator[Outcome, None, None]:
    """The outcome for each position. Each worker gets a copy of `work`, and those that use CUDA must be `fresh`."""
    workers = max(min(workers, files), 1)
    size = min(max(files // (_CHUNKS_A_WORKER * workers), 1), _MAX_CHUNK)
    done = 0
    while done < files:
        try:
            for outcome in _in_order(work, range(done, files), workers, size, fresh):
                done += 1
                yield outcome
        except BrokenProcessPool:
            # Any file in flight may be the cause, so each gets a process to itself.
            for position in range(files)[done : done + (_in_flight(workers) + 1) * size]:
                try:
                    (outcome,) = _in_order(work, [position], 1, 1, fresh)
                except BrokenProcessPool:
                    outcome = after_a_crash(position)
                done += 1
                yield outcome


def _in_flight(workers: int) -> int:
    """Enough chunks to keep the workers busy while the folder is written to."""
    return 6 * workers


def _in_order(
    work: Callable[[int], Outcome], positions: Sequence[int], workers: int, size: int, fresh: bool
) -> Iterator[Outcome]:
    with process_pool(workers, fresh=fresh, shared=work) as pool:
        waiting: deque[Future[list[Outcome]]] = deque()
        try:
            for start in range(0, len(positions), size):
                waiting.append(pool.submit(_work_on, positions[start : start + size]))
                if len(waiting) > _in_flight(workers):
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _work_on(positions: Sequence[int]) -> list[Any]:
    return [shared_by_pool()(position) for position in positions]
