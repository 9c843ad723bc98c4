"""The one DataModule. A step's batch depends only on the seed and the step's number.

So workers never repeat one another, and a resumed training sees what an unbroken one would have.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
import torch
from pytorch_lightning import LightningDataModule, Trainer
from torch.utils.data import DataLoader, Dataset, Sampler

from cimtnet.datasets.checks import TracedCase
from cimtnet.io.processes import START_METHOD
from cimtnet.training.augment import Augmenter
from cimtnet.training.examples import Example, phantom_pool
from cimtnet.training.settings import Model
from cimtnet.training.stages.base import Batch, build_stages

_SCANS_KEPT = 256


class Batches(Dataset):
    """Item `step` is a batch for each stage, cut from the same augmented examples."""

    def __init__(self, model: Model, cases: Sequence[TracedCase], batch_size: int, seed: Sequence[int]) -> None:
        self.cases, self.batch_size, self.seed = cases, batch_size, seed
        self.stages, self.augment = build_stages(model), Augmenter(model.augmentation)
        self.simulated = 0
        if phantoms := model.phantoms:
            self.simulated = round(batch_size * phantoms.share) if cases else batch_size
            count = (phantoms.count if cases else phantoms.pretrain_count) if self.simulated else 0
            self.phantoms, self.augment_phantom = phantom_pool(seed[0], count), Augmenter(phantoms.augmentation)
        self._kept: dict[int, Example] = {}

    def __getitem__(self, step: int) -> dict[str, Batch]:
        rng = np.random.default_rng([*self.seed, step])
        examples = [self.phantoms[rng.integers(len(self.phantoms))] for _ in range(self.simulated)]
        examples += [self._real(int(rng.integers(len(self.cases)))) for _ in range(self.batch_size - self.simulated)]
        examples = [(self.augment_phantom if e.simulated else self.augment)(e, rng) for e in examples]
        batches = {}
        for name, stage in self.stages.items():
            samples = [stage.cut(example, rng) for example in examples]
            batches[name] = {
                key: torch.from_numpy(np.stack([sample[key] for sample in samples]).astype(np.float32))
                for key in samples[0]
            }
        return batches

    def _real(self, index: int) -> Example:
        example = self._kept.get(index) or Example.of(self.cases[index])
        if len(self._kept) < _SCANS_KEPT:
            self._kept[index] = example
        return example


class _NextSteps(Sampler):
    def __init__(self, trainer: Trainer, count: int) -> None:
        self.trainer, self.count = trainer, count

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.trainer.global_step, self.trainer.global_step + self.count))


class ScanDataModule(LightningDataModule):
    """Without `cases`, phantoms alone. Validation runs on whole scans, in the evaluation callback."""

    def __init__(
        self,
        model: Model,
        cases: Sequence[TracedCase],
        batch_size: int,
        steps: int,
        seed: Sequence[int],
        workers: int,
    ) -> None:
        super().__init__()
        self.batches = Batches(model, cases, batch_size, seed)
        self.steps, self.workers = steps, workers

    def train_dataloader(self) -> DataLoader:
        assert self.trainer is not None
        return DataLoader(
            self.batches,
            batch_size=None,
            sampler=_NextSteps(self.trainer, self.steps),
            num_workers=self.workers,
            persistent_workers=self.workers > 0,
            multiprocessing_context=START_METHOD if self.workers else None,  # joblib changes the default
            worker_init_fn=_one_thread,
            generator=torch.Generator(),  # or starting workers would draw from dropout's stream
        )


def _one_thread(_worker: int) -> None:
    cv2.setNumThreads(0)
