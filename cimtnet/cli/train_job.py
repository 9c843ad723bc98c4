"""One composed config in, one trained run folder out."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from filelock import FileLock, Timeout
from omegaconf import DictConfig, OmegaConf

from cimtnet.core.errors import InputError, TrainingError
from cimtnet.evaluation.sweeps import LAUNCHES
from cimtnet.io.conf import read_conf, require_same_kinds
from cimtnet.io.processes import cores
from cimtnet.methods.registry import build_baseline, model_class
from cimtnet.prediction.models import open_run
from cimtnet.training.fold import train_fold
from cimtnet.training.hardware import Hardware, choose_hardware
from cimtnet.training.pooling import pool
from cimtnet.training.run_setup import open_or_create, prepare_data
from cimtnet.training.settings import Augmentation, Budget, Model, Optimiser, Phantoms, Recipe
from cimtnet.training.stages.base import build_stages
from cimtnet.training.tracking import Tracking


def train(composed: DictConfig, folder: Path, jobs: int = 1) -> float:
    """Train the chosen folds, as one of `jobs` on this machine. Returns their mean validation error in µm."""
    _log_to_console()
    config: Any = OmegaConf.to_container(composed, resolve=True)
    recipe, trainer, settings = recipe_of(config), config["trainer"], config["data"]
    hardware = choose_hardware(
        **{key: trainer[key] for key in ("accelerator", "devices", "precision", "workers")},
        light=not model_class(recipe.model.name).heavy,
        jobs=jobs if jobs > 0 else cores(),
    )
    tracking = Tracking(**config["logger"], experiment=config["name"], setting=folder.name)
    init = open_run(config["init"]) if config["init"] else None
    if init and init.config["model"]["name"] != recipe.model.name:
        raise InputError(f"init is a {init.config['model']['name']} model, not {recipe.model.name}; match `experiment`")
    roots = settings["root"] if isinstance(settings["root"], list) else [settings["root"]]
    data = prepare_data(
        [Path(root) for root in roots],
        reference=settings["reference"],
        scheme=settings["split"],
        seed=settings["split_seed"],
        locked_share=settings["locked_share"],
        skip_bad=settings["skip_bad"],
        init=init,
    )
    folds = list(range(len(data.splits.folds)))
    if config["fold"] is not None:
        if type(config["fold"]) is not int or config["fold"] not in folds:
            raise InputError(f"there is no fold {config['fold']!r}; choose from {', '.join(map(str, folds))}")
        folds = [config["fold"]]

    run = open_or_create(folder, config, data)
    failures = []
    with _own_gpu(hardware, jobs, Path(config["out"] or "runs")) as hardware:
        for fold in folds:
            try:
                train_fold(run, fold, data, recipe, hardware, tracking)
            except TrainingError as error:
                failures.append(f"fold {fold}: {error}")
            else:
                pool(run, data, settings["reference"], tracking)
    if failures:
        raise TrainingError("\n".join(failures))
    return fmean(run.metrics(fold)["val"].get("cimt_error_um", float("nan")) for fold in folds)


def recipe_of(config: dict[str, Any]) -> Recipe:
    """Builds what is cheap to build, so that a wrong value is refused before anything is written."""
    model, names = config["model"], config["baselines"]
    model_class(model["name"])
    optional = {} if model["phantoms"] else {"phantoms": None}
    require_same_kinds(read_conf(f"model/{model['name']}")["model"] | optional, model)
    require_same_kinds(read_conf("data/cubs") | {"root": None}, config["data"])
    require_same_kinds({"seed": 0}, config)
    phantoms = model["phantoms"]
    parts = {
        "augmentation": Augmentation(**model["augmentation"]),
        "optimiser": Optimiser(**model["optimiser"]),
        "phantoms": phantoms and Phantoms(**phantoms | {"augmentation": Augmentation(**phantoms["augmentation"])}),
    }
    recipe = Recipe(
        Model(**model | parts),
        Budget(**{key: config["trainer"][key] for key in Budget.__annotations__}),
        config["seed"],
        [names] if isinstance(names, str) else names,
        config["data"]["region"],
    )
    model_class(recipe.model.name)({}, **recipe.model.method)
    build_stages(recipe.model)
    for name in recipe.baselines:
        build_baseline(name)
    return recipe


@contextmanager
def _own_gpu(hardware: Hardware, jobs: int, folder: Path) -> Iterator[Hardware]:
    """Parallel jobs take the GPUs in turn, each the first free place."""
    if hardware.accelerator != "cuda" or jobs == 1:
        yield hardware
        return
    for place in count():
        lock = FileLock(folder / LAUNCHES / f"gpu-{place}.lock")
        try:
            lock.acquire(timeout=0)
        except Timeout:
            continue
        try:
            yield replace(hardware, gpu=place % torch.cuda.device_count())
        finally:
            lock.release()
        return


def _log_to_console() -> None:
    log = logging.getLogger("cimtnet")
    log.handlers, log.propagate = [logging.StreamHandler(sys.stdout)], False
    log.setLevel(logging.INFO)
