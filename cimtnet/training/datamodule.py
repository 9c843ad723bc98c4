"""The one DataModule: augmented samples to train on, and whole scans to validate and test on."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cv2
import torch
from pytorch_lightning import LightningDataModule
from torch.utils.data import DataLoader, Dataset, DistributedSampler, Sampler

from cimtnet.core.method import Method
from cimtnet.core.prediction import Prediction, predict_frame
from cimtnet.datasets.checks import TracedScan
from cimtnet.processes import START_METHOD
from cimtnet.training.batches import Batches
from cimtnet.training.data import FoldData
from cimtnet.training.settings import Model


class HeldOutScan:
    """One validation or test image. `region` is "none", or "reference" to keep within the reference's limits."""

    def __init__(self, traced: TracedScan, region: str) -> None:
        self.traced, self.region, self.scan = traced, region, traced.scan()

    def predict(self, method: Method) -> Prediction:
        reference = self.traced.reference
        limits = reference.limits if reference and self.region == "reference" else None
        return predict_frame(method, self.scan, limits, self.region)


class _HeldOutScans(Dataset):
    def __init__(self, cases: Sequence[TracedScan], region: str) -> None:
        self.cases, self.region = cases, region

    def __len__(self) -> int:
        return len(self.cases)

    def __getitem__(self, index: int) -> HeldOutScan:
        return HeldOutScan(self.cases[index], self.region)


class _BatchNumbers(Sampler):
    """Counts on from epoch to epoch, so that no batch comes twice. Lightning calls `set_epoch`."""

    def __init__(self, steps: int, epoch: int) -> None:
        self.steps, self.epoch = steps, epoch

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.epoch * self.steps, (self.epoch + 1) * self.steps))


class ScanDataModule(LightningDataModule):
    """`model` is the `model` section of a config. `batch_size` is for each device.

    An epoch has `steps_per_epoch` batches, or enough to show each image `samples_per_image` times.
    """

    def __init__(
        self,
        model: Mapping[str, Any],
        fold: FoldData,
        *,
        batch_size: int = 8,
        steps_per_epoch: int | None = None,
        samples_per_image: int = 4,
        workers: int = 0,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.model, self.fold, self.seed = Model.read(model), fold, seed
        self.batch_size, self.workers = batch_size, workers
        self.steps_per_epoch, self.samples_per_image = steps_per_epoch, samples_per_image
        self._first_epoch = 0

    def state_dict(self) -> dict[str, Any]:
        return {"next_epoch": self.trainer.current_epoch + 1 if self.trainer else 0}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._first_epoch = state["next_epoch"]

    def train_dataloader(self) -> DataLoader:
        rank, processes = self._rank_among_processes()
        samples = len(self.fold.train) * self.samples_per_image
        steps = self.steps_per_epoch or math.ceil(samples / (self.batch_size * processes))
        seed = (self.seed, self.fold.index, rank)
        return DataLoader(
            Batches(
                self.model, self.fold.train, self.batch_size, steps, seed, self.fold.cross_sections, self.fold.plaques
            ),
            batch_size=None,
            sampler=_BatchNumbers(steps, self._first_epoch),
            num_workers=self.workers,
            persistent_workers=self.workers > 0,
            multiprocessing_context=START_METHOD if self.workers else None,  # joblib changes the default
            worker_init_fn=_one_thread,
            generator=torch.Generator(),  # or starting workers would draw from dropout's stream
        )

    def val_dataloader(self) -> DataLoader:
        return self._whole_scans(self.fold.val)

    def test_dataloader(self) -> DataLoader:
        return self._whole_scans(self.fold.test)

    def _whole_scans(self, cases: Sequence[TracedScan]) -> DataLoader:
        scans = _HeldOutScans(cases, self.fold.region)
        rank, processes = self._rank_among_processes()
        return DataLoader(scans, batch_size=None, sampler=DistributedSampler(scans, processes, rank, shuffle=False))

    def _rank_among_processes(self) -> tuple[int, int]:
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)
