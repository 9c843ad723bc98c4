"""Which images and patients each fold of a run has seen."""

from dataclasses import dataclass, field

import xxhash


@dataclass(frozen=True)
class Fold:
    """Image ids."""

    train: list[str]
    val: list[str]
    test: list[str]


@dataclass(frozen=True)
class Seen:
    """The pixel hashes and the patients, in lower case, that a fold learnt from or chose its checkpoint on."""

    pixels: frozenset[str]
    patients: frozenset[str]


@dataclass(frozen=True)
class Splits:
    """`images` gives each id its `pixels` and `labels` hashes, `patient` and `dataset`.

    `locked` images are in no fold, and `excluded` ones failed the checks. `inherited` and `inherited_patients`
    hold, for each fold, what its starting weights had already seen.
    """

    images: dict[str, dict[str, str]]
    folds: list[Fold]
    locked: list[str]
    excluded: dict[str, str]
    inherited: list[list[str]]
    inherited_patients: list[list[str]] = field(default_factory=list)

    def seen_by(self, fold: int) -> Seen:
        images = [self.images[name] for name in self.folds[fold].train + self.folds[fold].val]
        patients = [image["patient"].casefold() for image in images]
        if self.inherited_patients:
            patients += self.inherited_patients[fold]
        return Seen(frozenset([*(image["pixels"] for image in images), *self.inherited[fold]]), frozenset(patients))

    def fingerprint(self) -> str:
        """Changes with any image, tracing or calibration."""
        return xxhash.xxh3_64_hexdigest(ascii(sorted(self.images.items())).encode())
