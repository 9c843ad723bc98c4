"""What a training needs to know. The values stand in `conf/`, with their meaning."""

from dataclasses import dataclass
from typing import Any

from cimtnet.core.errors import InputError

SCHEDULES = ("cosine", "steps")


@dataclass(frozen=True)
class Augmentation:
    rotation_deg: float
    shear_deg: float
    shift_mm: float
    stretch_share: float
    depth_stretch: list[float]
    photometric: bool


@dataclass(frozen=True)
class Optimiser:
    lr: float
    weight_decay: float
    schedule: str

    def __post_init__(self) -> None:
        if self.schedule not in SCHEDULES:
            raise InputError(f"there is no schedule {self.schedule!r}; choose from {', '.join(SCHEDULES)}")


@dataclass(frozen=True)
class Phantoms:
    count: int
    share: float
    augmentation: Augmentation
    pretrain_count: int
    pretrain_steps: int
    pretrain_lr: float
    pretrain_batch_size: int


@dataclass(frozen=True)
class Model:
    name: str
    method: dict[str, Any]
    network: dict[str, Any]
    sampling: dict[str, Any]
    augmentation: Augmentation
    optimiser: Optimiser
    phantoms: Phantoms | None


@dataclass(frozen=True)
class Budget:
    epochs: int
    steps_per_epoch: int | None
    samples_per_image: int
    batch_size: int
    patience: int | None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (isinstance(value, int) and value > 0):
                raise InputError(f"trainer.{name} is {value!r}; give a whole number above 0")


@dataclass(frozen=True)
class Recipe:
    """`region` is "none", or "reference" to validate and test within the reference's limits."""

    model: Model
    budget: Budget
    seed: int
    baselines: list[str]
    region: str

    def __post_init__(self) -> None:
        if self.region not in ("none", "reference"):
            raise InputError(f"there is no data.region {self.region!r}; choose from none, reference")
