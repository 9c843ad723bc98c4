"""Several processes that each run the whole command, as under `srun`. The first alone keeps the run folder."""

import atexit
import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
from filelock import FileLock, Timeout
from lightning_fabric import Fabric

from cimtnet.core.errors import CimtError
from cimtnet.training.hardware import Hardware

LOCK = ".lock"
Result = TypeVar("Result")
log = logging.getLogger(__name__)


class Ranks:
    """Every rank must make the same calls in the same order. With one process, they just run."""

    def __init__(self, hardware: Hardware) -> None:
        self._fabric = None
        if hardware.ranks_run_the_command:
            arguments: dict[str, Any] = hardware.trainer_arguments() | {"strategy": "ddp"}
            self._fabric = Fabric(**arguments)
            self._fabric.launch()
            atexit.register(_leave_the_group)

    @property
    def is_first(self) -> bool:
        return self._fabric is None or self._fabric.is_global_zero

    def on_first(self, work: Callable[[], Result]) -> Result:
        """The first rank works while the others wait, and all get its result or its error."""
        if self._fabric is None:
            return work()
        result, error = None, None
        if self.is_first:
            try:
                result = work()
            except (CimtError, OSError) as raised:
                error = raised
        result, error = self._fabric.broadcast((result, error))
        if error:
            raise error
        return result  # type: ignore[return-value]

    @contextmanager
    def claim(self, folder: Path) -> Iterator[None]:
        """Hold a folder against other jobs, waiting for one that has it. A killed job's hold ends with it."""
        with ExitStack() as held:
            self.on_first(lambda: held.enter_context(_locked(folder)))
            yield


def _leave_the_group() -> None:
    """Left to the interpreter's end, the group's threads can abort a rank whose work is done."""
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.info("Waiting for another job that is working on %s.", folder)
        lock.acquire()
    try:
        for leftover in folder.glob(".*.partial"):
            leftover.unlink()
        yield
    finally:
        lock.release()
