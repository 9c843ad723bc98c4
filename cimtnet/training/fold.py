"""One fold from start to finish: train, export, test once, and record."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from filelock import FileLock, Timeout
from torch import nn

from cimtnet.core.errors import TrainingError
from cimtnet.core.method import Method, Provenance
from cimtnet.datasets.checks import TracedCase
from cimtnet.evaluation.summary import SCORE_COLUMNS, score_row, summarise
from cimtnet.io.results import write_results
from cimtnet.io.runs import Run
from cimtnet.io.stored import write_json
from cimtnet.io.tables import write_table
from cimtnet.methods.learned.onnx_runner import OnnxNetwork
from cimtnet.methods.registry import build_baseline, model_class
from cimtnet.networks.export import export_onnx
from cimtnet.networks.weights import build_networks, load_weights
from cimtnet.training.examples import Example
from cimtnet.training.fit import Fit, fit
from cimtnet.training.hardware import Hardware
from cimtnet.training.record import best_epoch
from cimtnet.training.run_setup import Data
from cimtnet.training.settings import Model, Recipe
from cimtnet.training.stages.base import build_stages
from cimtnet.training.tracking import Tracking, code_version
from cimtnet.training.validation import method_in_torch, outcomes_on

_PRETRAINING_STREAM = 2**20
_PRETRAINING_STEPS_AN_EPOCH = 500
_SANITY_IMAGES = 20
log = logging.getLogger(__name__)


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Hold a folder against other jobs, waiting for one that has it. A killed job's hold ends with it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".lock")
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


def train_fold(run: Run, index: int, data: Data, recipe: Recipe, hardware: Hardware, tracking: Tracking) -> None:
    folder, fold = run.fold_folder(index), data.splits.folds[index]
    with claim(folder):
        if index in run.finished_folds():
            log.info("%s is finished already.", folder)
            return
        train = data.select(fold.train)
        start = data.starts[index] or _pretrain(run, recipe, hardware)
        with tracking.job(run, index) as tracker:
            history = fit(Fit(folder, recipe, hardware, train, data.select(fold.val), start, index), tracker.epochs)
            tracker.epochs(history)
            best = best_epoch(history)
            networks = build_networks(recipe.model.name, recipe.model.network, download=False).eval()
            load_weights(networks, folder / "best.ckpt")
            _require_a_wall(folder, best, method_in_torch(recipe.model, networks), train)
            exported = _export(folder, recipe.model, networks, train)
            method = _as_users_run_it(folder, recipe.model, networks, hardware)
            rows = _test(folder, index, method, data.select(fold.test), recipe)
            metrics = {
                "best_epoch": best["epoch"],
                "val": {key[4:]: value for key, value in best.items() if key.startswith("val/")},
                "test": summarise([row for row in rows if row["method"] == method.name]),
                "networks": exported,
                "code_version": code_version(),
            }
            tracker.finish_fold(folder, metrics, rows, data)
        write_json(folder / "metrics.json", metrics)


def _pretrain(run: Run, recipe: Recipe, hardware: Hardware) -> Path | None:
    """Weights taught by phantoms alone, which every fold may therefore share."""
    phantoms = recipe.model.phantoms
    if not (phantoms and phantoms.pretrain_steps):
        return None
    folder = run.folder / "pretraining"
    epochs = math.ceil(phantoms.pretrain_steps / _PRETRAINING_STEPS_AN_EPOCH)
    steps = phantoms.pretrain_steps // epochs
    budget = replace(recipe.budget, epochs=epochs, steps_per_epoch=steps, batch_size=phantoms.pretrain_batch_size)
    model = replace(recipe.model, optimiser=replace(recipe.model.optimiser, lr=phantoms.pretrain_lr))
    with claim(folder):
        if not (folder / "final.ckpt").exists():
            fit(
                Fit(
                    folder,
                    replace(recipe, model=model, budget=budget),
                    hardware,
                    [],
                    [],
                    None,
                    _PRETRAINING_STREAM,
                )
            )
            (folder / "best.ckpt").replace(folder / "final.ckpt")
    return folder / "final.ckpt"


def _require_a_wall(folder: Path, best: dict[str, Any], method: Method, train: list[TracedCase]) -> None:
    found = best.get("val/found")
    if found is None:
        some = train[:_SANITY_IMAGES]
        found = summarise(list(map(score_row, outcomes_on(method, some, "none"), some)))["found"]
    if not found:
        raise TrainingError(
            f"{folder}: the wall was never found in any image, so no model is kept; "
            "check the tracings and the calibration, or train for longer in another `out`"
        )


def _export(folder: Path, model: Model, networks: nn.ModuleDict, train: list[TracedCase]) -> dict[str, str]:
    """Write each stage's ONNX file, and return its hash."""
    digests = {}
    for name, stage in build_stages(model).items():
        image = stage.cut(Example.of(train[0]), np.random.default_rng(0))["image"].astype(np.float32)
        export_onnx(networks[name], image, folder / f"{name}.onnx")
        digests[name] = xxhash.xxh3_64_hexdigest((folder / f"{name}.onnx").read_bytes())
    return digests


def _as_users_run_it(folder: Path, model: Model, networks: nn.ModuleDict, hardware: Hardware) -> Method:
    method = model_class(model.name)
    if hardware.accelerator == "cuda" and method.heavy:
        return method_in_torch(model, networks.to(f"cuda:{hardware.gpu}"))
    return method({name: OnnxNetwork(folder / f"{name}.onnx", hardware.threads) for name in networks}, **model.method)


def _test(folder: Path, index: int, network: Method, cases: list[TracedCase], recipe: Recipe) -> list[dict[str, Any]]:
    rows: list[dict[str, Any]] = []
    for method in (network, *map(build_baseline, recipe.baselines)):
        outcomes = list(outcomes_on(method, cases, recipe.region))
        if method is network:
            outcomes = [replace(outcome, provenance=Provenance(str(index))) for outcome in outcomes]
        write_results(folder / "test" / method.name, method.fingerprint or method.name, outcomes)
        rows += map(score_row, outcomes, cases)
    write_table(folder / "scores.csv", SCORE_COLUMNS, rows)
    return rows
