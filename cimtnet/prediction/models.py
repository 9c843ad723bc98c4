"""From a name or a run folder to a method."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.method import Method
from cimtnet.io.runs import Run
from cimtnet.methods.registry import BASELINES, MODELS, build_baseline, model_class
from cimtnet.prediction.fold_wise import FoldWise

SHIPPED = Path(__file__).resolve().parents[1] / "shipped"
DEVICES = ("auto", "cpu", "cuda", "eager")


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def open_run(model: str | Path) -> Run:
    if model == "default":
        return Run(SHIPPED)
    if not (folder := Path(model).expanduser()).is_dir():
        hint = f"; {model} needs the run folder of a training" if model in MODELS else ""
        raise InputError(
            f"there is no model {str(model)!r}; give a run folder, default, {', '.join(BASELINES)}{hint}"
        )
    return Run(folder)


def load(
    model: str | Path = "default",
    *,
    folds: Sequence[int] | None = None,
    device: str = "auto",
    threads: int | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Method:
    """The shipped model ("default"), a baseline by name, or a run folder.

    `folds` forces those folds for every scan. `device` is "cpu" (ONNX Runtime), "cuda", "eager" (plain
    torch on the CPU) or "auto". `threads` is how many one scan uses. `parameters` changes the method's own.
    """
    if device not in DEVICES:
        raise InputError(f"there is no device {device!r}; choose from {', '.join(DEVICES)}")
    if isinstance(model, str) and model in BASELINES:
        if folds is not None:
            raise InputError(f"{model} is not trained, so it has no folds; leave that option out")
        return build_baseline(model, parameters)
    run = open_run(model)
    heavy = model_class(run.config["model"]["name"]).gains_from_gpu
    if device == "auto":
        # Looking for the driver's tool first spares a machine without a GPU the import of torch.
        device = "cuda" if heavy and shutil.which("nvidia-smi") and _cuda_works() else "cpu"
    elif device == "cuda" and not _cuda_works():
        raise InputError("torch finds no CUDA device; use device=cpu")
    return FoldWise(run, folds, device, threads or (cores() if heavy else 1), parameters or {})


def _cuda_works() -> bool:
    import torch

    return torch.cuda.is_available()
