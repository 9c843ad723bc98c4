"""Weights taught by phantoms alone. No fold's images shape them, so folds, sweeps and later runs share them."""

import json
import logging
import math
import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

import xxhash

import cimtnet
from cimtnet.io.atomic import atomic_path
from cimtnet.io.cache import cache_folder
from cimtnet.runs.comparing import flattened
from cimtnet.runs.run import BEST
from cimtnet.training.data import FoldData
from cimtnet.training.fit import Fit
from cimtnet.training.hardware import Hardware
from cimtnet.training.history import HISTORY
from cimtnet.training.ranks import Ranks
from cimtnet.training.settings import Phantoms, Settings
from cimtnet.training.tracking import csv_logger

PRETRAINING = "pretraining"
_STREAM = 2**20  # in place of a fold's number, so that its batches are no fold's
_STEPS_AN_EPOCH = 500
# Of the user's trainer, these say how a step is taken or shown. The others say how long the folds train.
_STEP_ARGUMENTS = ("gradient_clip_val", "gradient_clip_algorithm", "deterministic", "sync_batchnorm")
_DISPLAY_ARGUMENTS = ("enable_progress_bar", "enable_model_summary", "log_every_n_steps")
_OUR_PACKAGES = ("core", "imaging", "phantoms", "models", "networks", "training")
_LIBRARIES = ("torch", "numpy", "albumentations", "opencv-python-headless", "timm", "segmentation-models-pytorch")
log = logging.getLogger(__name__)


def pretrain(run_folder: Path, settings: Settings, hardware: Hardware, ranks: Ranks) -> Path | None:
    """The checkpoint that the folds start from, copied into the run folder. None if the model has no pretraining."""
    phantoms = settings.model.phantoms
    if not (phantoms and phantoms.pretrain_steps):
        return None
    final = run_folder / PRETRAINING / "final.ckpt"
    if ranks.on_first(final.exists):
        return final
    settings = _on_phantoms_alone(settings, phantoms)
    folder = ranks.on_first(lambda: _shared_folder(settings, hardware) or final.parent)
    with ranks.claim(folder):
        if (folder / BEST).exists():
            log.info("Using the pretraining in %s.", folder)
        fit = Fit(folder, str(final.parent), settings, hardware, FoldData(_STREAM, [], [], []))
        fit.run(ranks, [csv_logger(settings.logger, folder)])
        ranks.on_first(lambda: _copy({folder / HISTORY: final.with_name(HISTORY), folder / BEST: final}))
    return final


def _on_phantoms_alone(settings: Settings, phantoms: Phantoms) -> Settings:
    epochs = math.ceil(phantoms.pretrain_steps / _STEPS_AN_EPOCH)
    config = settings.model_dump()
    arguments = settings.trainer.arguments
    config["trainer"] = {name: arguments[name] for name in (*_STEP_ARGUMENTS, *_DISPLAY_ARGUMENTS) if name in arguments}
    config["trainer"] |= {"max_epochs": epochs, "steps_per_epoch": phantoms.pretrain_steps // epochs}
    config["trainer"] |= {"batch_size": phantoms.pretrain_batch_size, "samples_per_image": 1, "workers": None}
    config["model"]["optimiser"]["lr"] = phantoms.pretrain_lr
    if "Plateau" in str(config["model"]["schedule"]):  # it would wait for a validation that never comes
        config["model"]["schedule"] = None
    config["callbacks"] = {name: settings.callbacks[name] for name in ("best_checkpoint", "last_checkpoint")}
    return Settings.read(config | {"baselines": []})


def _shared_folder(settings: Settings, hardware: Hardware) -> Path | None:
    """Named after all that the weights depend on, the code included."""
    unused = ("method", "augmentation", "phantoms.count", "phantoms.share")
    model = flattened(settings.model.model_dump(mode="json"), without=unused)
    trainer = flattened(settings.trainer.model_dump(mode="json"), without=_DISPLAY_ARGUMENTS)
    sources = _sources([value for key, value in model.items() if key.endswith("_target_")])
    if sources is None or not (cache := cache_folder(PRETRAINING)):
        return None
    facts: list[Any] = [model, trainer, settings.seed, hardware.accelerator, hardware.precision, hardware.processes]
    digest = xxhash.xxh3_64(json.dumps([facts, list(map(version, _LIBRARIES))], sort_keys=True).encode())
    for path in sources:
        digest.update(path.read_bytes())
    return cache / digest.hexdigest()


def _sources(targets: list[str]) -> list[Path] | None:
    """Our files and the user's. None if some code has no file, as in a notebook, so that an edit could not be told."""
    package = Path(cimtnet.__file__).parent
    files = {path for name in _OUR_PACKAGES for path in (package / name).rglob("*.py")}
    for top in {target.partition(".")[0] for target in targets} - {"cimtnet", "torch", "albumentations"}:
        module = sys.modules.get(top)
        if folders := getattr(module, "__path__", None):
            files.update(path for folder in folders for path in Path(folder).rglob("*.py"))
        elif file := getattr(module, "__file__", None):
            files.update(Path(file).parent.glob("*.py"))  # with the neighbours that it may import
        else:
            return None
    return sorted(files)


def _copy(destinations: dict[Path, Path]) -> None:
    for source, destination in destinations.items():
        with atomic_path(destination) as partial:
            shutil.copyfile(source, partial)
