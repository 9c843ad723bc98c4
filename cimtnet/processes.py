"""Worker processes."""

import gc
import multiprocessing
import os
import signal
import sys
from concurrent.futures import ProcessPoolExecutor
from threading import Thread
from typing import Any

import cv2

# Forking, where it is safe, spares each worker the imports.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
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
