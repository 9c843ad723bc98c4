"""Learning-rate schedules, ours and torch's, as Lightning wants them described."""

import math
from collections.abc import Mapping
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR, ReduceLROnPlateau

from cimtnet.evaluation.summary import VALIDATION_ERROR
from cimtnet.training.building import build, parameters_of

_KEY = "model.schedule"


def warm_cosine(optimizer: Optimizer, total_steps: int, warm_up_share: float = 0.05) -> LambdaLR:
    """A straight rise, then half a cosine down to zero."""

    def factor(step: int) -> float:
        done = min((step + 0.5) / total_steps, 1)
        warmth = done / warm_up_share if done < warm_up_share else 1
        return warmth * (1 + math.cos(math.pi * done)) / 2

    return LambdaLR(optimizer, factor)


def staircase(
    optimizer: Optimizer, steps_per_epoch: int, epochs_a_stair: int = 10, stairs: int = 5, total_drop: float = 0.01
) -> LambdaLR:
    """By default the dilated UNet's published schedule: down a hundredfold, in five stairs, by epoch 50."""

    def factor(step: int) -> float:
        return total_drop ** (min(step // steps_per_epoch // epochs_a_stair, stairs) / stairs)

    return LambdaLR(optimizer, factor)


def describe_schedule(
    config: Mapping[str, Any], optimiser: Optimizer, total_steps: int, steps_per_epoch: int
) -> dict[str, Any]:
    """A scheduler that takes either count is given it, and steps with the optimiser. Others step once an epoch."""
    arguments = dict(config)
    counts = {"total_steps": total_steps, "steps_per_epoch": steps_per_epoch}
    taken = {name: count for name, count in counts.items() if name in parameters_of(_KEY, config)}
    interval = arguments.pop("interval", "step" if taken else "epoch")
    scheduler = build(_KEY, taken | arguments, optimiser)
    described = {"scheduler": scheduler, "interval": interval}
    return described | ({"monitor": VALIDATION_ERROR} if isinstance(scheduler, ReduceLROnPlateau) else {})
