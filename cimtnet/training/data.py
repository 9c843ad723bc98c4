"""A training's data: checked, split into folds, and paired with starting weights that never saw its test list."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.datasets.checks import TracedCase, check_cases
from cimtnet.datasets.cubs import find_cases
from cimtnet.datasets.folds import split
from cimtnet.runs.run import BEST, Run
from cimtnet.runs.splits import Splits
from cimtnet.training.settings import Data

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FoldData:
    """The images of fold `index`. `region` is "none", or "reference" to score within the reference's limits."""

    index: int
    train: Sequence[TracedCase]
    val: Sequence[TracedCase]
    test: Sequence[TracedCase]
    region: str = "none"


@dataclass(frozen=True)
class TrainingData:
    """The checked cases by id, their splits, and the checkpoint that each fold starts from, if any."""

    cases: dict[str, TracedCase]
    splits: Splits
    starts: list[Path | None]
    region: str

    def select(self, names: Sequence[str]) -> list[TracedCase]:
        return [self.cases[name] for name in names]

    def fold(self, index: int) -> FoldData:
        if index not in (indices := range(len(self.splits.folds))):
            raise InputError(f"there is no fold {index!r}; choose from {', '.join(map(str, indices))}")
        fold = self.splits.folds[index]
        return FoldData(index, self.select(fold.train), self.select(fold.val), self.select(fold.test), self.region)


def prepare_data(settings: Data, init: Run | None = None) -> TrainingData:
    usable, problems = check_cases(find_cases([Path(root).expanduser() for root in settings.root]), settings.reference)
    if problems and not (settings.skip_bad and usable):
        listed = "".join(f"\n  {name}: {problem}" for name, problem in problems.items())
        raise InputError(f"{len(problems)} images cannot be used:{listed}\nMend them, or add data.skip_bad=true.")
    if not usable:
        raise InputError(f"{settings.root[0]}: its images folder holds no images")
    if problems:
        log.warning("Going on without %d images; splits.json lists them under `excluded`.", len(problems))
    folds, locked = split(usable, settings.split, settings.split_seed, settings.locked_share, settings.allow_overlap)
    cases = {traced.case.id: traced for traced in usable}
    images = {
        name: {
            "pixels": traced.digest,
            "labels": traced.label_digest(),
            "patient": traced.case.attributes["patient"],
            "dataset": traced.case.attributes["dataset"],
        }
        for name, traced in cases.items()
    }
    if not init:
        splits = Splits(images, folds, locked, problems, [[] for _ in folds])
        return TrainingData(cases, splits, [None] * len(folds), settings.region)
    held_out = ([cases[name] for name in fold.test + locked] for fold in folds)
    sources = [_fold_that_never_saw(init, unseen, settings.allow_overlap) for unseen in held_out]
    seen = [init.splits.seen_by(source) for source in sources]
    pixels, patients = [sorted(s.pixels) for s in seen], [sorted(s.patients) for s in seen]
    starts: list[Path | None] = [init.fold_folder(source) / BEST for source in sources]
    return TrainingData(cases, Splits(images, folds, locked, problems, pixels, patients), starts, settings.region)


def _fold_that_never_saw(init: Run, held_out: Sequence[TracedCase], allow_overlap: bool) -> int:
    pixels = {traced.digest for traced in held_out}
    # An image's id stands in for a missing patient, and ids such as 001 recur in unrelated data sets.
    patients = {t.case.attributes["patient"].casefold() for t in held_out if t.case.attributes["patient"] != t.case.id}
    seen = {source: init.splits.seen_by(source) for source in init.finished_folds()}
    new_images = [source for source in seen if pixels.isdisjoint(seen[source].pixels)]
    new_patients = [source for source in new_images if patients.isdisjoint(seen[source].patients)]
    if not new_images:
        raise InputError(
            f"{init.folder} has no finished fold that never saw this run's test images, so its scores would not be "
            "out of fold; leave out `init`, use other scans, or train without a test list (data.split=all)"
        )
    if not (new_patients or allow_overlap):
        raise InputError(
            f"{init.folder} learnt from other images of test patient {min(patients & seen[new_images[0]].patients)}, "
            "so the scores would not be out of fold; leave out `init`, rename patients who are other people, "
            "or add data.allow_overlap=true"
        )
    source = (new_patients or new_images)[0]
    if not (init.fold_folder(source) / BEST).exists():
        raise InputError(f"{init.folder} has no torch weights; give the run folder, or export it with trainable=true")
    return source
