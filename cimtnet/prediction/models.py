"""From a name or a run folder to a method."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError
from cimtnet.core.method import Method
from cimtnet.io.processes import cores
from cimtnet.io.runs import Run
from cimtnet.methods.registry import BASELINES, MODELS, build_baseline, model_class
from cimtnet.prediction.fold_wise import FoldWise

SHIPPED = Path(__file__).resolve().parents[1] / "shipped"
DEVICES = ("auto", "cpu", "cuda", "eager")


def open_run(model: str | Path) -> Run:
    if model == "default":
        return Run(SHIPPED)
    if not (folder := Path(model).expanduser()).is_dir():
        hint = f"; {model} needs the run folder of a training" if model in MODELS else ""
        raise InputError(f"there is no model {str(model)!r}; give a run folder, default, {', '.join(BASELINES)}{hint}")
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
    device = choose_device(model, device)
    if _is_baseline(model):
        if folds is not None:
            raise InputError(f"{model} is not trained, so it has no folds; leave that option out")
        return build_baseline(str(model), parameters)
    threads = (threads or cores()) if _is_heavy(model) else 1
    return FoldWise(open_run(model), folds, device, threads, parameters or {})


def choose_device(model: str | Path, device: str) -> str:
    if device not in DEVICES:
        raise InputError(f"there is no device {device!r}; choose from {', '.join(DEVICES)}")
    if device == "cuda" and not _cuda_works():
        raise InputError("torch finds no CUDA device; use device=cpu")
    if device != "auto":
        return device
    # Looking for the driver's tool first spares a machine without a GPU the import of torch.
    return "cuda" if shutil.which("nvidia-smi") and _is_heavy(model) and _cuda_works() else "cpu"


def _is_baseline(model: str | Path) -> bool:
    return isinstance(model, str) and model in BASELINES


def _is_heavy(model: str | Path) -> bool:
    return not _is_baseline(model) and model_class(open_run(model).config["model"]["name"]).heavy


def _cuda_works() -> bool:
    import torch

    return torch.cuda.is_available()
