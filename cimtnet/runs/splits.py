"""Which images and patients each fold of a run has seen."""

from dataclasses import dataclass, field

import xxhash

from cimtnet.core.participant import is_digest, label_digest, label_key


def patient_digest(patient: str) -> str:
    """The same for every spelling of a patient, and for a digest of one. Empty for none."""
    return patient if not patient or is_digest(patient) else label_digest(label_key(patient))


@dataclass(frozen=True)
class Fold:
    """Image ids."""

    train: list[str]
    val: list[str]
    test: list[str]


@dataclass(frozen=True)
class Seen:
    """The pixel hashes and the `patient_digest`s that a fold learnt from or chose its checkpoint on."""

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
        pixels = [*(image["pixels"] for image in images), *self.inherited[fold]]
        patients = [image["patient"] for image in images]
        if self.inherited_patients:
            patients += self.inherited_patients[fold]
        return Seen(frozenset(pixels), frozenset(map(patient_digest, patients)))

    def patients_by_pixels(self) -> dict[str, str]:
        """The `patient_digest` of each image whose patient is more than its own name."""
        named = (image for name, image in self.images.items() if image["patient"] != name)
        return {image["pixels"]: patient_digest(image["patient"]) for image in named}

    def without_names(self) -> "Splits":
        """Ids and patients as digests. It chooses the same folds for any scan."""
        seen = [self.seen_by(fold) for fold in range(len(self.folds))]
        images = {
            pixels: {"pixels": pixels, "patient": patient} for pixels, patient in self.patients_by_pixels().items()
        }
        pixels, patients = [sorted(each.pixels) for each in seen], [sorted(each.patients) for each in seen]
        return Splits(images, [Fold([], [], []) for _ in seen], [], {}, pixels, patients)

    def fingerprint(self) -> str:
        """Changes with any image, tracing or calibration."""
        return xxhash.xxh3_64_hexdigest(ascii(sorted(self.images.items())).encode())
