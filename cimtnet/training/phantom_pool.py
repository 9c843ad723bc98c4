"""The phantoms that training draws from, simulated before the first step so that no step waits for one."""

import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import lru_cache

import numpy as np
import torch

from cimtnet.core.scan import Scan
from cimtnet.models.example import Example
from cimtnet.phantoms.phantom import Phantom, simulate
from cimtnet.phantoms.scene import CROSS_SECTION
from cimtnet.processes import cores

# Keeps training phantoms apart from those that `cimtnet simulate` writes for any seed.
_TRAINING_STREAM = 2**31
_NO_ARTERY_EVERY = 7
# Of a plaque, a bulb, and an artery that leaves the plane: more often than in a clinic.
_CHANCES = 0.4, 0.45, 0.3
_LABEL_STEP_PX = 3
_PHANTOMS_A_BLOCK = 100
_MOST_THREADS = 4
log = logging.getLogger(__name__)


class _Block:
    """The pixels lie in one tensor, which torch shares with a loader's workers instead of copying it."""

    def __init__(self, phantoms: list[Phantom]) -> None:
        self.pixels = torch.from_numpy(np.concatenate([phantom.scan.pixels.ravel() for phantom in phantoms]))
        self.starts = np.cumsum([0, *(phantom.scan.pixels.size for phantom in phantoms)])
        self.widths = [phantom.scan.width for phantom in phantoms]
        self.examples = [_without_pixels(phantom) for phantom in phantoms]

    def __getitem__(self, index: int) -> Example:
        pixels = self.pixels.numpy()[self.starts[index] : self.starts[index + 1]].reshape(-1, self.widths[index])
        example = self.examples[index]
        return replace(example, scan=Scan(pixels, example.scan.spacing))


def _without_pixels(phantom: Phantom) -> Example:
    walls = phantom.wall, phantom.near_wall, phantom.lumen
    far, near, lumen = (wall and wall.on(wall.li.x[::_LABEL_STEP_PX]) for wall in walls)
    blank = Scan(np.zeros((1, 1), np.uint8), phantom.scan.spacing)
    return Example(
        blank,
        far,
        simulated=True,
        near_wall=near,
        bulb=phantom.bulb,
        is_cross_section=phantom.view == CROSS_SECTION,
        has_an_up=not phantom.even,
        lumen=lumen,
        plaques=phantom.plaques,
    )


class PhantomPool:
    def __init__(self, seed: int, count: int) -> None:
        if count > _PHANTOMS_A_BLOCK:
            log.info("Simulating %d phantoms.", count)
        self.count, self._blocks = count, []
        with ThreadPoolExecutor(min(cores(), _MOST_THREADS)) as threads:
            for first in range(0, count, _PHANTOMS_A_BLOCK):
                indices = range(first, min(first + _PHANTOMS_A_BLOCK, count))
                self._blocks.append(_Block(list(threads.map(lambda index: _simulate(seed, index), indices))))

    def draw(self, rng: np.random.Generator) -> Example:
        block, index = divmod(int(rng.integers(self.count)), _PHANTOMS_A_BLOCK)
        return self._blocks[block][index]


@lru_cache(maxsize=1)
def phantom_pool(seed: int, count: int) -> PhantomPool:
    """Folds and a sweep's jobs in one process simulate it once."""
    return PhantomPool(seed, count)


def _simulate(seed: int, index: int) -> Phantom:
    artery = (index + 1) % _NO_ARTERY_EVERY != 0
    # A vein alone is the scan most easily taken for an artery.
    vein = None if artery else index % 5 < 2
    plaque, bulb, leaves_the_plane = (np.random.default_rng([seed, index]).random(3) < _CHANCES).tolist()
    stream = [seed, index, _TRAINING_STREAM]
    return simulate(stream, artery=artery, vein=vein, plaque=plaque, bulb=bulb, leaves_the_plane=leaves_the_plane)
