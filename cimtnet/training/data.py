"""A training's data: checked, split into folds, and paired with starting weights that never saw its test list."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan
from cimtnet.datasets.checks import TracedScan, check_recordings
from cimtnet.datasets.folds import describe_patients, split
from cimtnet.datasets.loader import find_recordings, find_traced_recordings
from cimtnet.datasets.plaque_labels import OutlinedScan, read_outlined_scans
from cimtnet.runs.run import BEST, Run
from cimtnet.runs.splits import Splits, patient_digest
from cimtnet.training.settings import Data

log = logging.getLogger(__name__)


class Start(NamedTuple):
    """A checkpoint to begin with. `only` says how the names of the weights to take begin, if not all are."""

    path: Path
    only: tuple[str, ...] | None = None


@dataclass(frozen=True)
class FoldData:
    """The images of fold `index`. `region` is "none", or "reference" to score within the reference's limits.

    `reference` names the reader whom the validation and test images are scored against.
    """

    index: int
    train: Sequence[TracedScan]
    val: Sequence[TracedScan]
    test: Sequence[TracedScan]
    region: str = "none"
    reference: str = ""
    cross_sections: Sequence[Scan] = ()
    plaques: Sequence[OutlinedScan] = ()


@dataclass(frozen=True)
class TrainingData:
    """The checked cases by id, their splits, and the checkpoint that each fold starts from, if any.

    `plaques` are, for each fold, the scans with outlined plaques that show none of its held-out patients.
    """

    cases: dict[str, TracedScan]
    splits: Splits
    starts: list[list[Start]]
    region: str
    reference: str
    cross_sections: Sequence[Scan]
    plaques: list[list[OutlinedScan]]

    def select(self, names: Sequence[str]) -> list[TracedScan]:
        return [self.cases[name] for name in names]

    def fold(self, index: int) -> FoldData:
        if index not in (indices := range(len(self.splits.folds))):
            raise InputError(f"there is no fold {index!r}; choose from {', '.join(map(str, indices))}")
        fold = self.splits.folds[index]
        val, test = ([traced for traced in self.select(names) if traced.reference] for names in (fold.val, fold.test))
        besides = self.cross_sections, self.plaques[index]
        return FoldData(index, self.select(fold.train), val, test, self.region, self.reference, *besides)


def prepare_data(settings: Data, init: Run | None = None) -> TrainingData:
    roots, readers = [Path(root).expanduser() for root in settings.root], settings.readers or ()
    recordings = find_traced_recordings(roots, settings.mm_per_px, settings.wall_class or ())
    for data_set in dict.fromkeys(recording.data_set for recording in recordings if recording.data_set):
        for remark in data_set.remarks([data_set.reference(settings.reference), *readers]):
            log.warning(remark)
    usable, problems = check_recordings(recordings, settings.reference, readers, trust_labels=settings.trust_labels)
    if problems and not (settings.skip_bad and usable):
        listed = "".join(f"\n  {name}: {problem}" for name, problem in problems.items())
        raise InputError(f"{len(problems)} images cannot be used:{listed}\nMend them, or add data.skip_bad=true.")
    reference = "+".join(sorted({r.data_set.reference(settings.reference) for r in recordings if r.data_set}))
    if problems:
        log.warning("Going on without %d images; splits.json lists them under `excluded`.", len(problems))
    log.info(describe_patients(usable))
    folds, locked = split(usable, settings.split, settings.split_seed, settings.locked_share, settings.allow_overlap)
    cases = {traced.id: traced for traced in usable}
    images = {
        name: {
            "pixels": traced.digest,
            "labels": traced.label_digest(),
            "patient": traced.recording.attributes["patient"],
            "dataset": traced.recording.attributes["dataset"],
        }
        for name, traced in cases.items()
    }
    outlined = _outlined_scans(settings)
    if init and init.shared_weights:
        log.info("%s has no vessel map to start from, so that network learns from phantoms first.", init.folder)
    starts: list[list[Start]] = []
    plaques, seen = [], []
    for fold in folds:
        plaques.append(_of_other_patients(outlined, [cases[name] for name in fold.val + fold.test + locked]))
        pixels = {each.digest for each in plaques[-1]}
        patients = {patient_digest(each.recording.patient) for each in plaques[-1] if each.recording.patient}
        starts.append([])
        if init:
            source = _fold_that_never_saw(init, [cases[name] for name in fold.test + locked], settings.allow_overlap)
            starts[-1].append(Start(init.fold_folder(source) / BEST, init.shared_weights))
            pixels |= init.splits.seen_by(source).pixels
            patients |= init.splits.seen_by(source).patients
        seen.append((sorted(pixels), sorted(patients)))
    splits = Splits(images, folds, locked, problems, [pixels for pixels, _ in seen], [patients for _, patients in seen])
    return TrainingData(
        cases, splits, starts, settings.region, settings.habit or reference, _cross_sections(settings), plaques
    )


def _outlined_scans(settings: Data) -> list[OutlinedScan]:
    if not settings.plaques:
        if settings.plaque_class:
            raise InputError("data.plaque_class names the plaque in the labels of data.plaques; give those too")
        return []
    found = read_outlined_scans(Path(settings.plaques).expanduser(), settings.mm_per_px, settings.plaque_class or ())
    log.info("%d scans teach plaque, with %d plaques.", len(found), sum(len(each.plaques) for each in found))
    return found


def _of_other_patients(outlined: Sequence[OutlinedScan], held_out: Sequence[TracedScan]) -> list[OutlinedScan]:
    pixels = {traced.digest for traced in held_out}
    patients = {key for traced in held_out for key in traced.recording.possible_patients}
    return [
        each for each in outlined if each.digest not in pixels and patients.isdisjoint(each.recording.possible_patients)
    ]


def _cross_sections(settings: Data) -> list[Scan]:
    if not settings.cross_sections:
        return []
    found = find_recordings(Path(settings.cross_sections).expanduser(), settings.cross_sections_mm_per_px)
    return [recording.scan().picture() for recording in found]


def _fold_that_never_saw(init: Run, held_out: Sequence[TracedScan], allow_overlap: bool) -> int:
    pixels = {traced.digest for traced in held_out}
    patients = {
        patient_digest(each.recording.patient): each.recording.patient for each in held_out if each.recording.patient
    }
    seen = {source: init.splits.seen_by(source) for source in init.finished_folds()}
    new_images = [source for source in seen if pixels.isdisjoint(seen[source].pixels)]
    new_patients = [source for source in new_images if seen[source].patients.isdisjoint(patients)]
    if not new_images:
        raise InputError(
            f"{init.folder} has no finished fold that never saw this run's test images, so its scores would not be "
            "out of fold; leave out `init`, use other scans, or train without a test list (data.split=all)"
        )
    if not (new_patients or allow_overlap):
        patient = patients[min(seen[new_images[0]].patients.intersection(patients))]
        raise InputError(
            f"{init.folder} learnt from other images of test patient {patient}, "
            "so the scores would not be out of fold; leave out `init`, rename patients who are other people, "
            "or add data.allow_overlap=true"
        )
    source = (new_patients or new_images)[0]
    if not (init.fold_folder(source) / BEST).exists():
        raise InputError(f"{init.folder} has no torch weights; give the run folder, or export it with trainable=true")
    return source
