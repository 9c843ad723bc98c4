"""Worker processes."""

import gc
import multiprocessing
import os
import signal
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from threading import Thread
from typing import Any, TypeVar

import cv2

# Forking, where it is safe, spares each worker the imports.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_MAX_CHUNK, _CHUNKS_A_WORKER = 8, 16
Outcome = TypeVar("Outcome")
_shared: list[Any] = []  # in each worker

if START_METHOD == "fork":
    # A worker that collected its parent's garbage would wait for ever for the threads of an ONNX session in it.
    os.register_at_fork(after_in_child=gc.freeze)


def cores() -> int:
    """The cores that this process may use, and no more than `OMP_NUM_THREADS` where that is set."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(available, int(limit) or available) if limit.isdecimal() else available


def _leave_with_parent() -> None:
    """End this process when its parent ends, even by `kill -9`."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()


def process_pool(workers: int, *, fresh: bool = False, shared: Any = None) -> ProcessPoolExecutor:
    """Workers that use CUDA must be `fresh`. Each is handed `shared` once, and finds it in `shared_by_pool()`."""
    context = multiprocessing.get_context("spawn" if fresh else START_METHOD)
    return ProcessPoolExecutor(workers, context, _start_worker, (shared,))


def shared_by_pool() -> Any:
    return _shared[0]


def _start_worker(shared: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cv2.setNumThreads(0)
    _leave_with_parent()
    _shared[:] = [shared]


def for_each_position(
    work: Callable[[int], Outcome],
    after_a_crash: Callable[[int], Outcome],
    count: int,
    workers: int,
    *,
    fresh: bool = False,
) -> Generator[Outcome, None, None]:
    """The outcomes in order, even where a decoder crashes its process. Each worker gets a copy of `work`."""
    workers = max(min(workers, count), 1)
    size = min(max(count // (_CHUNKS_A_WORKER * workers), 1), _MAX_CHUNK)
    done = 0
    while done < count:
        try:
            for outcome in _in_order(work, range(done, count), workers, size, fresh):
                done += 1
                yield outcome
        except BrokenProcessPool:
            # Any position in flight may be the cause, so each gets a process to itself.
            for position in range(count)[done : done + (_in_flight(workers) + 1) * size]:
                try:
                    (outcome,) = _in_order(work, [position], 1, 1, fresh)
                except BrokenProcessPool:
                    outcome = after_a_crash(position)
                done += 1
                yield outcome


def _in_flight(workers: int) -> int:
    """Enough chunks to keep the workers busy while the outcomes are stored."""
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
