"""A stage: how to cut a sample for one network, and how to score that network on a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from cimtnet.models.example import Example

Sample = dict[str, np.ndarray]
Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Stage:
    """`cut` gives arrays of fixed shapes, among them `image` (1, rows, columns).

    `loss` takes the stage's network, a batch of those arrays and the object that `model.loss` names.
    `input_size` is the rows and columns that the method passes, where samples are smaller crops of that.
    """

    cut: Callable[[Example, np.random.Generator], Sample]
    loss: Callable[[Any, Batch, Any], Tensor]
    input_size: tuple[int, int] | None = None
