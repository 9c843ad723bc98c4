"""A training's data: checked, split into folds, and paired with starting weights that never saw its test list."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Scan
from cimtnet.datasets.checks import TracedScan, check_recordings
from cimtnet.datasets.folds import describe_patients, split
from cimtnet.datasets.loader import find_recordings, find_traced_recordings
from cimtnet.runs.run import BEST, Run
from cimtnet.runs.splits import Splits, patient_digest
from cimtnet.training.settings import Data

log = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class TrainingData:
    """The checked cases by id, their splits, and the checkpoint that each fold starts from, if any."""

    cases: dict[str, TracedScan]
    splits: Splits
    starts: list[Path | None]
    region: str
    reference: str
    cross_sections: Sequence[Scan]

    def select(self, names: Sequence[str]) -> list[TracedScan]:
        return [self.cases[name] for name in names]

    def fold(self, index: int) -> FoldData:
        if index not in (indices := range(len(self.splits.folds))):
            raise InputError(f"there is no fold {index!r}; choose from {', '.join(map(str, indices))}")
        fold = self.splits.folds[index]
        val, test = ([traced for traced in self.select(names) if traced.reference] for names in (fold.val, fold.test))
        return FoldData(index, self.select(fold.train), val, test, self.region, self.reference, self.cross_sections)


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
    shared = settings.region, settings.habit or reference, _cross_sections(settings)
    if not init:
        splits = Splits(images, folds, locked, problems, [[] for _ in folds])
        return TrainingData(cases, splits, [None] * len(folds), *shared)
    held_out = ([cases[name] for name in fold.test + locked] for fold in folds)
    sources = [_fold_that_never_saw(init, unseen, settings.allow_overlap) for unseen in held_out]
    seen = [init.splits.seen_by(source) for source in sources]
    pixels, patients = [sorted(s.pixels) for s in seen], [sorted(s.patients) for s in seen]
    starts: list[Path | None] = [init.fold_folder(source) / BEST for source in sources]
    return TrainingData(cases, Splits(images, folds, locked, problems, pixels, patients), starts, *shared)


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
