"""From a name or a run folder to a method."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError, UnknownReaderError
from cimtnet.core.method import Method
from cimtnet.methods.registry import BASELINES, baseline_class, build_baseline, registered
from cimtnet.prediction.fold_wise import FoldWise
from cimtnet.processes import cores
from cimtnet.runs.run import BEST, Run

DEVICES = ("auto", "cpu", "cuda", "eager")
_THREADS_OF_A_LIGHT_MODEL = 2
log = logging.getLogger(__name__)


def load(
    model: str | Path = "default",
    *,
    reader: str | None = None,
    folds: Sequence[int] | None = None,
    device: str = "auto",
    threads: int | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> Method:
    """The shipped model ("default"), a baseline by name, or a run folder.

    `reader` answers in that reader's habit.
    `folds` forces those folds for every scan. `device` is "cpu" (ONNX Runtime), "cuda", "eager" (plain
    torch on the CPU) or "auto". `threads` is the most that one scan uses. `parameters` changes the method's own.
    """
    device = choose_device(model, device)
    if not (run := run_of(model)):
        if folds is not None or reader:
            kind = InputError if folds is not None else UnknownReaderError
            raise kind(f"{model} is not trained, so it has no folds and no readers; leave that option out")
        return build_baseline(str(model), parameters)
    threads = threads or cores()
    if not _is_heavy(run):
        threads = min(threads, _THREADS_OF_A_LIGHT_MODEL)
    return FoldWise(run, folds, device, threads, parameters or {}, reader)


def choose_device(model: str | Path, device: str) -> str:
    if device not in DEVICES:
        raise InputError(f"there is no device {device!r}; choose from {', '.join(DEVICES)}")
    # Looking for the driver's tool first spares a machine without a GPU the import of torch.
    if device == "auto" and not (shutil.which("nvidia-smi") and _gains_from_a_gpu(run_of(model))):
        return "cpu"
    if device not in ("auto", "cuda"):
        return device
    from cimtnet.networks.torch_runner import why_no_gpu

    if not (reason := why_no_gpu()):
        return "cuda"
    if device == "cuda":
        raise InputError(f"{reason}; use device=cpu")
    log.warning("Measuring on the CPU, as %s.", reason)
    return "cpu"


def run_of(model: str | Path) -> Run | None:
    """None for a baseline."""
    if model in BASELINES:
        return None
    if model == "default" or Run.exists(Path(model).expanduser()):
        return Run.named(model)
    if model in (baselines := registered("baseline")):
        return None
    if Path(model).expanduser().is_dir():
        return Run.named(model)  # which says what the folder lacks
    hint = f"; {model} needs the run folder of a training" if model in registered("model") else ""
    raise InputError(f"there is no model {str(model)!r}; give a run folder, default, {', '.join(baselines)}{hint}")


def method_class(model: str | Path) -> type[Method]:
    run = run_of(model)
    return run.method_class if run else baseline_class(str(model))


def _is_heavy(run: Run) -> bool:
    return run.method_class.heavy


def _gains_from_a_gpu(run: Run | None) -> bool:
    """Only torch runs there, and it needs the checkpoints and a network that is the model's own."""
    if not (run and _is_heavy(run) and all((run.fold_folder(k) / BEST).exists() for k in run.finished_folds())):
        return False
    from cimtnet.networks.building import is_models_own

    return is_models_own(run.config["model"]["name"], run.config["model"]["network"])
