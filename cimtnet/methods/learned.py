"""What every learned method has in common."""

from collections.abc import Callable, Mapping

import numpy as np

from cimtnet.core.method import Method

# Float32 images of shape (batch, 1, rows, columns) in, a float32 array a sample out.
Network = Callable[[np.ndarray], np.ndarray]


class LearnedMethod(Method):
    """`networks` has one for each stage. Folds combine by averaging their networks' outputs.

    A `heavy` method gains from a GPU, and from more than two threads on one scan. The networks of one that
    `is_reader_free` answer in no reader's bias, so the reference's must be added.
    """

    heavy = True
    is_reader_free = False

    def __init__(self, networks: Mapping[str, Network]) -> None:
        self.networks = networks

    def run(self, stage: str, image: np.ndarray) -> np.ndarray:
        return self.networks[stage](image[None, None])[0]
