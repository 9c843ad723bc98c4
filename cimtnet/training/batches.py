"""Training batches. Each depends only on the seed and its number.

So workers never repeat one another, and a resumed training sees what an unbroken one would have.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.utils.data import Dataset

from cimtnet.core.scan import Scan
from cimtnet.datasets.checks import TracedScan
from cimtnet.datasets.plaque_labels import OutlinedScan
from cimtnet.models.example import Example
from cimtnet.models.stage import Batch, Stage
from cimtnet.training.augment import Augmenter
from cimtnet.training.building import build
from cimtnet.training.phantom_pool import phantom_pool
from cimtnet.training.readers import aligned_walls, biases_against_the_reference
from cimtnet.training.settings import Model

_SCANS_KEPT = 256
_CROSS_SECTION_SHARE, _OUTLINED_SHARE = 0.1, 0.2


class Batches(Dataset):
    """An item is a batch for each stage, cut from the same augmented examples. Without `cases`, phantoms alone.

    Any number is an item; `steps` is only how many make an epoch.
    """

    def __init__(
        self,
        model: Model,
        cases: Sequence[TracedScan],
        batch_size: int,
        steps: int,
        seed: Sequence[int],
        cross_sections: Sequence[Scan] = (),
        plaques: Sequence[OutlinedScan] = (),
    ) -> None:
        self.cross_sections, self.plaques = cross_sections, plaques
        self.cases, self.batch_size, self.steps, self.seed = cases, batch_size, steps, seed
        self.stages: dict[str, Stage] = build("model.sampling", model.sampling)
        self.augment = Augmenter(model.augmentation)
        self.simulated = 0
        if phantoms := model.phantoms:
            self.simulated = round(batch_size * phantoms.share) if cases else batch_size
            self.augment_phantom = Augmenter(phantoms.augmentation)
            if self.simulated:
                self.phantoms = phantom_pool(seed[0], phantoms.count if cases else phantoms.pretrain_count)
        self._biases = biases_against_the_reference(cases)
        self._kept: dict[int, list[Example]] = {}

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, number: int) -> dict[str, Batch]:
        rng = np.random.default_rng([*self.seed, number])
        examples = [self.phantoms.draw(rng) for _ in range(self.simulated)]
        examples += [self._draw_real(rng) for _ in range(self.batch_size - self.simulated)]
        if self.cross_sections:
            examples = [self._with_a_cross_section(example, rng) for example in examples]
        if self.plaques:
            examples = [self._draw_outlined(rng) if rng.random() < _OUTLINED_SHARE else each for each in examples]
        examples = [(self.augment_phantom if e.simulated else self.augment)(e, rng) for e in examples]
        batches = {}
        for name, stage in self.stages.items():
            samples = [stage.cut(example, rng) for example in examples]
            batches[name] = {
                key: torch.from_numpy(np.stack([sample[key] for sample in samples]).astype(np.float32))
                for key in samples[0]
            }
        return batches

    def _with_a_cross_section(self, example: Example, rng: np.random.Generator) -> Example:
        """A real one takes the place of some examples, and lends its tissue to the phantoms."""
        scan = self.cross_sections[int(rng.integers(len(self.cross_sections)))]
        if rng.random() < _CROSS_SECTION_SHARE:
            return Example(scan, None, simulated=False, is_cross_section=True)
        return replace(example, backdrop=scan) if example.simulated else example

    def _draw_outlined(self, rng: np.random.Generator) -> Example:
        outlined = self.plaques[int(rng.integers(len(self.plaques)))]
        return Example(outlined.recording.scan().picture(), None, simulated=False, plaques=outlined.plaques)

    def _draw_real(self, rng: np.random.Generator) -> Example:
        index = int(rng.integers(len(self.cases)))
        if not (examples := self._kept.get(index)):
            scan = self.cases[index].scan()
            examples = [Example.traced(scan, wall) for wall in aligned_walls(self.cases[index], self._biases)]
        if len(self._kept) < _SCANS_KEPT:
            self._kept[index] = examples
        return examples[int(rng.integers(len(examples)))]
