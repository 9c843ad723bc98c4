"""The shape of a training's config. The values stand in `conf/`, with their meaning."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from cimtnet.core.errors import InputError

# What Hydra instantiates: a `_target_` and its arguments.
Target = dict[str, Any]
Share = Annotated[float, Field(ge=0, le=1)]
OneOrMore = Annotated[list[str], BeforeValidator(lambda value: value if isinstance(value, list) else [value])]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @classmethod
    def read(cls, values: Mapping[str, Any]) -> Self:
        """Refuses an unknown key or a wrong value, in one line."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                choices = ", ".join(cls._section_at(fault["loc"][:-1]).model_fields)
                raise InputError(f"there is no option {key!r}; choose from {choices}") from None
            given = "missing" if fault["type"] == "missing" else repr(fault["input"])
            raise InputError(f"{key} is {given}; {fault['msg'].replace('Input', 'it', 1)}") from None

    @classmethod
    def _section_at(cls, path: tuple[Any, ...]) -> Any:
        section: Any = cls
        for name in path:
            annotation = section.model_fields[name].annotation
            section = (get_args(annotation) or [annotation])[0]  # an optional section is `Section | None`
        return section


class Augmentation(Section):
    rotation_deg: float
    shear_deg: float
    shift_mm: float
    stretch_share: Share
    depth_stretch: tuple[float, float]
    photometric: dict[str, Target | None] | None
    painted_disease: Share = 0
    drawn_lines: Share = 0
    bold_marks: Share = 0


class Phantoms(Section):
    count: PositiveInt
    share: Share
    augmentation: Augmentation
    pretrain_count: PositiveInt
    pretrain_steps: NonNegativeInt
    pretrain_lr: float
    pretrain_batch_size: PositiveInt


class Model(Section):
    name: str
    method: dict[str, Any]
    network: Target
    sampling: Target
    loss: Target
    optimiser: Target
    schedule: Target | None
    augmentation: Augmentation
    phantoms: Phantoms | None


class Data(Section):
    root: OneOrMore
    mm_per_px: float | tuple[float, float] | None
    reference: str | None
    readers: OneOrMore | None
    habit: str | None
    wall_class: OneOrMore | None
    trust_labels: bool
    cross_sections: str | None
    cross_sections_mm_per_px: float | None
    plaques: str | None
    plaque_class: OneOrMore | None
    split: Literal["folds", "centers", "all"]
    split_seed: NonNegativeInt
    locked_share: Annotated[float, Field(ge=0, lt=1)]
    skip_bad: bool
    allow_overlap: bool
    region: Literal["none", "reference"]


class Trainer(Section):
    """The batch settings. Every other key is an argument of Lightning's `Trainer`."""

    model_config = ConfigDict(extra="allow")

    batch_size: PositiveInt
    steps_per_epoch: PositiveInt | None
    samples_per_image: PositiveInt
    workers: NonNegativeInt | None

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class Settings(Section):
    name: str
    out: str | None
    fold: NonNegativeInt | None
    seed: NonNegativeInt
    init: str | None
    reader: str | None
    baselines: OneOrMore
    paths: dict[str, str]
    data: Data
    model: Model
    trainer: Trainer
    callbacks: dict[str, Target | None]
    logger: dict[str, Any]
