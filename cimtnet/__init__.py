"""Measure carotid intima-media thickness in ultrasound scans."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

# Imported on first use, so that a command pays only for what it runs.
_EXPORTS = {
    "CimtError": "core.errors",
    "Contour": "core.wall",
    "InputError": "core.errors",
    "Measurement": "core.measurement",
    "Region": "core.scan",
    "Scan": "core.scan",
    "Spacing": "core.scan",
    "Tracing": "core.tracing",
    "Wall": "core.wall",
    "WallNotFoundError": "core.errors",
    "LearnedMethod": "methods.learned",
    "Method": "core.method",
    "export": "runs.export",
    "train": "training.api",
    "load": "prediction.models",
    "measure_wall": "core.measurement",
    "predict": "prediction.batch",
    "read_scan": "datasets.scans",
    "read_scans": "datasets.scans",
    "read_wall": "io.profiles",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'cimtnet' has no attribute {name!r}")
    return getattr(import_module(f"cimtnet.{_EXPORTS[name]}"), name)
