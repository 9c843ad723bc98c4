"""A run folder as one method: each scan is measured by the folds that never saw it."""

from collections.abc import Mapping, Sequence
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
import xxhash

from cimtnet.core.errors import InputError
from cimtnet.core.method import Method, Provenance
from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.io.runs import Run
from cimtnet.methods.learned.base import Network
from cimtnet.methods.registry import model_class, with_changes


class FoldWise(Method):
    def __init__(
        self, run: Run, folds: Sequence[int] | None, device: str, threads: int, changes: Mapping[str, Any]
    ) -> None:
        self.name = run.config["model"]["name"]
        self._run, self._device, self._threads = run, device, threads
        self._parameters = with_changes(self.name, run.config["model"]["method"], changes)
        self._seen = [run.splits.seen_by(fold) for fold in range(len(run.splits.folds))]
        self._finished = run.finished_folds()
        self._chosen = None if folds is None else tuple(sorted(set(folds)))
        if not self._finished:
            raise InputError(f"{run.folder}: no fold has finished; run the training command again")
        if self._chosen is not None and not (self._chosen and set(self._chosen) <= set(self._finished)):
            raise InputError(f"{run.folder}: folds {folds} were asked for; choose from {self._finished}")
        self._networks: dict[int, dict[str, Network]] = {}
        self._lock = Lock()
        self._method((self._chosen or self._finished)[:1])
        weights = [run.metrics(fold)["networks"] for fold in self._chosen or self._finished]
        identity = f"{weights} {self._chosen} {self._parameters}"
        self.fingerprint = f"{self.name} {xxhash.xxh3_64_hexdigest(identity.encode())}"

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        return self._method(self._folds(scan)[0]).trace(scan, region)

    def provenance(self, scan: Scan) -> Provenance:
        folds, trained_on = self._folds(scan)
        return Provenance("+".join(map(str, folds)), trained_on)

    def _folds(self, scan: Scan) -> tuple[Sequence[int], bool]:
        digest = scan.digest()
        unseen = [fold for fold, seen in enumerate(self._seen) if digest not in seen]
        folds = self._chosen or [fold for fold in unseen or self._finished if fold in self._finished]
        if not folds:
            raise InputError(
                f"fold {unseen[0]}, which held this image out, is missing from {self._run.folder}; "
                f"train it with fold={unseen[0]}"
            )
        return folds, not set(folds) <= set(unseen)

    def _method(self, folds: Sequence[int]) -> Method:
        with self._lock:
            for fold in folds:
                if fold not in self._networks:
                    self._networks[fold] = self._load(fold)
        members = [self._networks[fold] for fold in folds]
        networks = members[0]
        if len(members) > 1:
            networks = {stage: partial(_average, [member[stage] for member in members]) for stage in networks}
        return model_class(self.name)(networks, **self._parameters)

    def _load(self, fold: int) -> dict[str, Network]:
        folder = self._run.fold_folder(fold)
        if self._device == "cpu":
            from cimtnet.methods.learned.onnx_runner import OnnxNetwork

            stages = self._run.metrics(fold)["networks"]
            return {stage: OnnxNetwork(folder / f"{stage}.onnx", self._threads) for stage in stages}
        from cimtnet.networks.runner import TorchNetwork
        from cimtnet.networks.weights import build_networks, load_weights

        modules = build_networks(self.name, self._run.config["model"]["network"], download=False)
        load_weights(modules, folder / "best.ckpt")
        modules.eval().to("cuda" if self._device == "cuda" else "cpu")
        return {stage: TorchNetwork(module) for stage, module in modules.items()}


def _average(networks: Sequence[Network], images: np.ndarray) -> np.ndarray:
    return np.mean([network(images) for network in networks], axis=0)
