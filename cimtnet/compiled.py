"""Compiling with numba."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(*, fastmath: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """A decorator. The function releases the GIL, and its machine code is kept where a folder can be written to."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, fastmath=fastmath)(function)
        except RuntimeError:  # numba found no place for its cache
            return njit(nogil=True, fastmath=fastmath)(function)

    return decorate
