"""What follows a fold's training: export the chosen weights, score them, and test them once."""

import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash

import cimtnet
from cimtnet.core.errors import InputError, TrainingError
from cimtnet.core.method import Method
from cimtnet.core.reader_bias import TRUTH, AsReader, ReaderBias
from cimtnet.datasets.checks import TracedScan
from cimtnet.evaluation.summary import SCORE_COLUMNS, score_row, summarise
from cimtnet.io.tables import write_table
from cimtnet.methods.learned import LearnedMethod
from cimtnet.methods.registry import build_baseline, model_class
from cimtnet.models.example import Example
from cimtnet.networks.export import export_onnx
from cimtnet.networks.onnx_runner import OnnxNetwork
from cimtnet.networks.torch_runner import TorchNetwork
from cimtnet.networks.weights import load_weights
from cimtnet.results.entry import Entry
from cimtnet.results.predictions import write_predictions
from cimtnet.runs.run import BEST
from cimtnet.runs.splits import Seen, patient_digest
from cimtnet.training.data import TrainingData
from cimtnet.training.datamodule import HeldOutScan
from cimtnet.training.fit import Fit
from cimtnet.training.module import WallModule
from cimtnet.training.readers import bias_against
from cimtnet.training.settings import Settings

_SANITY_IMAGES = 20
Rows = list[dict[str, Any]]


def finish_fold(fit: Fit, seen: Seen) -> tuple[dict[str, Any], Rows]:
    """The fold's metrics, and a row of scores for each test image and method. `seen` is what the fold has."""
    module = fit.module(download=False).eval()
    best_epoch = load_weights(module.networks, fit.folder / BEST)
    exported = export_networks(module, fit.fold.train[0], fit.folder)
    network = _as_users_run_it(module, fit)
    biases = _biases(network, fit)
    method = AsReader(network, fit.fold.reference, biases[fit.fold.reference])
    checked_on = fit.fold.val or [traced for traced in fit.fold.train if traced.reference][:_SANITY_IMAGES]
    summary = summarise([score_row(HeldOutScan(t, fit.fold.region).predict(method), t) for t in checked_on])
    if not summary["found"]:
        for stage in exported:
            (fit.folder / f"{stage}.onnx").unlink()
        raise TrainingError(
            f"{fit.folder}: the wall was never found in any image, so no model is kept; "
            "check the tracings and the calibration, or train for longer in another `out`"
        )
    rows = _test(fit, method, seen)
    metrics = {
        "best_epoch": best_epoch,
        "val": summary if fit.fold.val else {},
        "test": summarise([row for row in rows if row["method"] == method.name]),
        "networks": exported,
        "readers": {reader: vars(bias) for reader, bias in biases.items()},
        "precision": fit.hardware.precision,
        "code_version": code_version(),
    }
    return metrics, rows


def export_networks(module: WallModule, traced: TracedScan, folder: Path) -> dict[str, str]:
    """Write each stage's ONNX file, and return its hash."""
    wall = traced.reference or next(iter(traced.others.values()))
    example, rng = Example.traced(traced.scan(), wall), np.random.default_rng(0)
    digests = {}
    for name, stage in module.stages.items():
        # At the size that the method passes, as tracing fixes that size in some architectures.
        image = rng.random((1, *stage.input_size)) if stage.input_size else stage.cut(example, rng)["image"]
        export_onnx(module.networks[name], image.astype(np.float32), folder / f"{name}.onnx")
        digests[name] = xxhash.xxh3_64_hexdigest((folder / f"{name}.onnx").read_bytes())
    return digests


def code_version() -> str:
    """The release, with the commit when running from a checkout."""
    checkout = Path(cimtnet.__file__).resolve().parents[1]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=checkout, text=True)
            return f"{cimtnet.__version__}+{commit.strip()}"
    return cimtnet.__version__


def require_known_reader(settings: Settings, data: TrainingData) -> None:
    readers = [data.reference, *(settings.data.readers or []), *([TRUTH] if _knows_the_truth(settings) else [])]
    if settings.reader not in (None, *readers):
        raise InputError(f"this training knows no reader {settings.reader!r}; choose from {', '.join(readers)}")
    if (data.cross_sections or settings.data.plaques) and not model_class(settings.model.name).judges_the_view:
        raise InputError("only ribbon learns from data.cross_sections and data.plaques; leave them out")


def _knows_the_truth(settings: Settings) -> bool:
    """Ribbon starts on the interfaces themselves, and phantoms keep it there."""
    phantoms = settings.model.phantoms
    is_kept_there = phantoms and phantoms.share and (phantoms.pretrain_steps or settings.init)
    return bool(model_class(settings.model.name).is_reader_free and is_kept_there)


def _biases(method: LearnedMethod, fit: Fit) -> dict[str, ReaderBias]:
    """By reader, the run's default first."""
    train, others = fit.fold.train, sorted({reader for traced in fit.fold.train for reader in traced.others})
    biases = {fit.fold.reference: bias_against(method, train, None) if method.is_reader_free else ReaderBias()}
    biases |= {reader: bias_against(method, train, reader) for reader in others}
    if _knows_the_truth(fit.settings):
        biases[TRUTH] = ReaderBias()
    return dict(sorted(biases.items(), key=lambda item: item[0] != fit.settings.reader))


def _as_users_run_it(module: WallModule, fit: Fit) -> LearnedMethod:
    method, hardware = model_class(fit.settings.model.name), fit.hardware
    runners: dict[str, Any]
    if hardware.accelerator == "cuda" and method.heavy:
        networks = module.networks.to(f"cuda:{hardware.devices[0] if isinstance(hardware.devices, list) else 0}")
        runners = {stage: TorchNetwork(network, hardware.precision) for stage, network in networks.items()}
    else:
        runners = {stage: OnnxNetwork(fit.folder / f"{stage}.onnx", hardware.threads) for stage in module.stages}
    return method(runners, **fit.settings.model.method)


def _test(fit: Fit, network: Method, seen: Seen) -> Rows:
    cases: Sequence[TracedScan] = fit.fold.test
    rows: Rows = []
    for method in (network, *map(build_baseline, fit.settings.baselines)):
        tested = []
        for traced in cases:
            held_out = HeldOutScan(traced, fit.fold.region)
            prediction = held_out.predict(method)
            if method is network:
                prediction = replace(prediction, fold=str(fit.fold.index), trained_on=_has_seen(seen, traced))
            tested.append((_entry_of(held_out), traced.recording.path, prediction))
            rows.append(score_row(prediction, traced))
        if tested:
            write_predictions(fit.folder / "test" / method.name, method.name, tested)
    write_table(fit.folder / "scores.csv", SCORE_COLUMNS, rows)
    return rows


def _entry_of(held_out: HeldOutScan) -> Entry:
    traced, scan = held_out.traced, held_out.scan
    entry = Entry(
        traced.id,
        shape=(scan.height, scan.width),
        area=scan.area,
        calibration=traced.calibration,
        region_source=held_out.region,
        participant=traced.recording.participant,
    )
    return entry.with_frames([traced.digest])


def _has_seen(seen: Seen, traced: TracedScan) -> bool:
    return traced.digest in seen.pixels or patient_digest(traced.recording.patient) in seen.patients
