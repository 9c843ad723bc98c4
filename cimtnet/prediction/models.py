"""From a name or a run folder to a method."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cimtnet.core.method import Method
from cimtnet.methods.registry import build_baseline


def load(
    model: str | Path = "default",
    *,
    folds: Sequence[int] | None = None,
    device: str = "auto",
    threads: int | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Method:
    return build_baseline(str(model), parameters)
