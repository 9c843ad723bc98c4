"""A copy of a run that predicts, and says nothing of its patients."""

import json
import shutil
from pathlib import Path
from typing import Any

import xxhash

from cimtnet.core.errors import InputError
from cimtnet.io.atomic import atomic_folder
from cimtnet.io.stored import write_json
from cimtnet.runs.run import BEST, METRICS, Run
from cimtnet.runs.splits import Fold, Splits

_KEPT_SETTINGS = ("model", "seed")


def export(run: str | Path, out: str | Path, *, folds: list[int] | None = None, trainable: bool = False) -> Path:
    """Write the networks of `folds`, by default all finished ones, to the new folder `out`.

    Of the training images only the hashes of their pixels go along, by which the model knows what it has seen.
    `trainable` adds the torch weights, which `init=` and a GPU need.
    """
    source, out = Run.named(run), Path(out).expanduser()
    finished = source.finished_folds()
    if not finished or not set(folds or ()) <= set(finished):
        raise InputError(f"{source.folder}: its finished folds are {finished}; train the others first")
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose a new or empty `out`")
    with atomic_folder(out) as partial:
        for fold in folds or finished:
            export_fold(source, fold, source.metrics(fold), partial, trainable=trainable)
    return out


def export_for_a_study(run: Run, out: Path) -> None:
    """As `export`, but it also knows its patients again, by digests, and so chooses its folds as the run does."""
    with atomic_folder(out) as partial:
        Run.write(partial, _kept_settings(run), run.splits.without_names())
        for fold in run.finished_folds():
            export_fold(run, fold, run.metrics(fold), partial, trainable=False)


def export_name(run: Run) -> str:
    """It changes with anything that a prediction depends on, and is the same for `export_for_a_study`'s copy."""
    folds = [(fold, run.metrics(fold)["networks"], run.biases(fold)) for fold in run.finished_folds()]
    content = json.dumps([folds, run.config["model"]["method"], run.splits.without_names()], default=vars)
    return f"{run.config['model']['name']}-{xxhash.xxh3_64_hexdigest(content.encode())}"


def _kept_settings(run: Run) -> dict[str, Any]:
    return {key: run.config[key] for key in _KEPT_SETTINGS}


def export_fold(source: Run, fold: int, metrics: dict[str, Any], folder: Path, *, trainable: bool) -> None:
    """Add one fold to the export in `folder`."""
    if not Run.exists(folder):
        seen = [sorted(source.splits.seen_by(index).pixels) for index in range(len(source.splits.folds))]
        splits = Splits({}, [Fold([], [], []) for _ in seen], [], {}, inherited=seen)
        Run.write(folder, _kept_settings(source), splits)
    copy = Run(folder).fold_folder(fold)
    write_json(copy / METRICS, metrics)
    for name in [*(f"{stage}.onnx" for stage in metrics["networks"]), *([BEST] if trainable else [])]:
        shutil.copyfile(source.fold_folder(fold) / name, copy / name)
