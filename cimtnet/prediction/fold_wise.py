"""A run folder as one method: each scan is measured by the folds that never saw it or its patient."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import partial
from statistics import fmean
from threading import Lock
from typing import Any

import numpy as np
import xxhash

from cimtnet.core.errors import InputError, MissingFoldError, UnknownReaderError
from cimtnet.core.method import Method, Provenance
from cimtnet.core.reader_bias import AsReader, ReaderBias
from cimtnet.core.scan import Region, Scan
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Wall
from cimtnet.methods.learned import Network
from cimtnet.methods.registry import with_changes
from cimtnet.runs.run import BEST, Run
from cimtnet.runs.splits import patient_digest


class FoldWise(Method):
    def __init__(
        self,
        run: Run,
        folds: Sequence[int] | None,
        device: str,
        threads: int,
        changes: Mapping[str, Any],
        reader: str | None = None,
    ) -> None:
        self.name = run.config["model"]["name"]
        self.judges_the_view = run.method_class.judges_the_view
        self._run, self._device, self._threads = run, device, threads
        self._parameters = with_changes(self.name, run.config["model"]["method"], changes)
        self._seen = [run.splits.seen_by(fold) for fold in range(len(run.splits.folds))]
        self._patient_of = run.splits.patients_by_pixels()
        self._patient = ""
        self._finished = run.finished_folds()
        self._chosen = None if folds is None else tuple(sorted(set(folds)))
        if not self._finished:
            raise InputError(f"{run.folder}: no fold has finished; run the training command again")
        if self._chosen is not None and not (self._chosen and set(self._chosen) <= set(self._finished)):
            raise InputError(f"{run.folder}: folds {folds} were asked for; choose from {self._finished}")
        self._reader, self._biases = _biases_of(run, self._chosen or self._finished, reader)
        self._networks: dict[int, dict[str, Network]] = {}
        self._methods: dict[tuple[int, ...], Method] = {}
        self._lock = Lock()
        self._method((self._chosen or self._finished)[:1])
        weights = [run.metrics(fold)["networks"] for fold in self._chosen or self._finished]
        identity = f"{weights} {self._chosen} {self._parameters}"
        if any(bias != ReaderBias() for bias in self._biases.values()):
            # Results folders store the fingerprint, so this text must stay the same to the letter.
            offsets = (f"{k}: Habit(li_mm={bias.li_mm!r}, ma_mm={bias.ma_mm!r})" for k, bias in self._biases.items())
            identity += f" {self._reader} {{{', '.join(offsets)}}}"
        self.fingerprint = f"{self.name} {xxhash.xxh3_64_hexdigest(identity.encode())}"

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        return self.trace_artery(scan, region).wall

    def trace_artery(self, scan: Scan, region: Region | None = None) -> Tracing:
        return self._method(self._folds(scan)[0]).trace_artery(scan, region)

    def follow(self, scan: Scan, region: Region | None, previous: Tracing) -> Tracing:
        return self._method(self._folds(scan)[0]).follow(scan, region, previous)

    def for_patient(self, patient: str) -> Method:
        method = copy(self)
        method._patient = patient_digest(patient)
        return method

    def provenance(self, scan: Scan) -> Provenance:
        folds, trained_on = self._folds(scan)
        return Provenance("+".join(map(str, folds)), trained_on)

    def _folds(self, scan: Scan) -> tuple[Sequence[int], bool]:
        digest = scan.digest()
        patients = {self._patient, self._patient_of.get(digest, "")}
        new_image = [fold for fold, seen in enumerate(self._seen) if digest not in seen.pixels]
        new_patient = [fold for fold in new_image if patients.isdisjoint(self._seen[fold].patients)]
        fairest = new_patient or new_image or self._finished
        folds = self._chosen or [fold for fold in fairest if fold in self._finished]
        if not folds:
            raise MissingFoldError(
                f"fold {fairest[0]}, which held this image out, is missing from {self._run.folder}; "
                f"train it with fold={fairest[0]}"
            )
        return folds, not set(folds) <= set(new_patient)

    def _method(self, folds: Sequence[int]) -> Method:
        with self._lock:
            if (key := tuple(folds)) not in self._methods:
                self._methods[key] = self._build(folds)
        return self._methods[key]

    def _build(self, folds: Sequence[int]) -> Method:
        for fold in folds:
            if fold not in self._networks:
                self._networks[fold] = self._load(fold)
        members = [self._networks[fold] for fold in folds]
        networks = members[0]
        if len(members) > 1:
            networks = {stage: partial(_average, [member[stage] for member in members]) for stage in networks}
        biases = [self._biases[fold] for fold in folds]
        bias = ReaderBias(fmean(each.li_mm for each in biases), fmean(each.ma_mm for each in biases))
        return AsReader(self._run.method_class(networks, **self._parameters), self._reader, bias)

    def _load(self, fold: int) -> dict[str, Network]:
        folder = self._run.fold_folder(fold)
        if self._device == "cpu":
            from cimtnet.networks.onnx_runner import OnnxNetwork

            stages = self._run.metrics(fold)["networks"]
            return {stage: OnnxNetwork(folder / f"{stage}.onnx", self._threads) for stage in stages}
        from cimtnet.networks.building import rebuild_networks
        from cimtnet.networks.torch_runner import TorchNetwork
        from cimtnet.networks.weights import load_weights

        if self._run.shared_weights:
            raise InputError(
                f"{self._run.folder} holds an earlier form of {self.name}, which runs with device=cpu only"
            )
        if not (folder / BEST).exists():
            raise InputError(f"{folder} has no torch weights; use device=cpu, or export it with trainable=true")
        modules = rebuild_networks(self.name, self._run.config["model"]["network"])
        load_weights(modules, folder / BEST)
        modules.eval().to("cuda" if self._device == "cuda" else "cpu")
        precision = self._run.metrics(fold).get("precision", "32-true")
        return {stage: TorchNetwork(module, precision) for stage, module in modules.items()}


def _biases_of(run: Run, folds: Sequence[int], reader: str | None) -> tuple[str, dict[int, ReaderBias]]:
    """The reader's name, and their bias in each fold."""
    by_fold = {fold: run.biases(fold) for fold in folds}
    if reader is None:
        return next(iter(by_fold[folds[-1]])), {fold: next(iter(biases.values())) for fold, biases in by_fold.items()}
    names = [name for name in by_fold[folds[0]] if all(name in biases for biases in by_fold.values())]
    if not (name := next((name for name in names if name.casefold() == reader.casefold()), None)):
        raise UnknownReaderError(f"this model knows no reader {reader!r}; choose from {', '.join(names)}")
    return name, {fold: biases[name] for fold, biases in by_fold.items()}


def _average(networks: Sequence[Network], images: np.ndarray) -> np.ndarray:
    return np.mean([network(images) for network in networks], axis=0)
