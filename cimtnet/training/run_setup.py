"""Starting a run folder, or joining one that the same settings and data started."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from cimtnet.core.errors import InputError
from cimtnet.datasets.checks import TracedCase, check_cases
from cimtnet.datasets.cubs import find_cases
from cimtnet.datasets.folds import split
from cimtnet.io.runs import Fold, Run, Splits, decisive
from cimtnet.io.tables import write_table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Data:
    """The checked cases by id, their splits, and the file of starting weights for each fold, if any."""

    cases: dict[str, TracedCase]
    splits: Splits
    starts: list[Path | None]

    def select(self, names: Sequence[str]) -> list[TracedCase]:
        return [self.cases[name] for name in names]


def prepare_data(
    roots: Sequence[Path],
    *,
    reference: str | None,
    scheme: str,
    seed: int,
    locked_share: float,
    skip_bad: bool,
    init: Run | None,
) -> Data:
    usable, problems = check_cases(find_cases(roots), reference)
    if problems and not (skip_bad and usable):
        listed = "".join(f"\n  {name}: {problem}" for name, problem in problems.items())
        raise InputError(f"{len(problems)} images cannot be used:{listed}\nMend them, or add data.skip_bad=true.")
    if not usable:
        raise InputError(f"{roots[0]}: its images folder holds no images")
    if problems:
        log.warning("Going on without %d images; splits.json lists them under `excluded`.", len(problems))
    folds, locked = split(usable, scheme, seed, locked_share)
    images = {
        traced.case.id: {
            "pixels": traced.digest,
            "labels": traced.label_digest(),
            "patient": traced.case.attributes["patient"],
            "dataset": traced.case.attributes["dataset"],
        }
        for traced in usable
    }
    starts: list[Path | None] = [None] * len(folds)
    inherited: list[list[str]] = [[] for _ in folds]
    if init:
        for index, fold in enumerate(folds):
            source = _fold_that_never_saw(init, fold, locked, images)
            starts[index] = init.fold_folder(source) / "best.ckpt"
            inherited[index] = sorted(init.splits.seen_by(source))
    cases = {traced.case.id: traced for traced in usable}
    return Data(cases, Splits(images, folds, locked, problems, inherited), starts)


def _fold_that_never_saw(init: Run, fold: Fold, locked: list[str], images: Mapping[str, dict[str, str]]) -> int:
    held_out = {images[name]["pixels"] for name in fold.test + locked}
    for source in init.finished_folds():
        if held_out.isdisjoint(init.splits.seen_by(source)):
            return source
    raise InputError(
        f"{init.folder} has no finished fold that never saw this run's test images, so its scores would not be "
        "out of fold; leave out `init`, use other scans, or train without a test list (data.split=all)"
    )


def open_or_create(folder: Path, config: dict[str, Any], data: Data) -> Run:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if not Run.exists(folder) and {path.name for path in folder.glob("[!.]*")} - {"splits.json"}:
            raise InputError(f"{folder} holds other files and is not a run folder; choose another `out`")
        run = Run(folder) if Run.exists(folder) else Run.create(folder, config, data.splits)
        if changes := [*_config_changes(run.config, config), *_data_changes(run.splits, data.splits)]:
            listed = "".join(f"\n  {change}" for change in changes)
            raise InputError(f"{folder} was started differently:{listed}\nUndo that, or choose another `out`.")
        if locked := data.select(data.splits.locked):
            rows = [{"id": t.case.id, "path": t.case.image.resolve(), "mm_per_px": t.spacing.y_mm} for t in locked]
            write_table(folder / "locked.csv", list(rows[0]), rows)
    return run


def _config_changes(stored: Mapping[str, Any], wanted: Mapping[str, Any]) -> Iterator[str]:
    before, now = decisive(stored), decisive(wanted)
    for key in sorted(before.keys() | now.keys()):
        if before.get(key) != now.get(key):
            yield f"{key}: was {before.get(key)}, now {now.get(key)}"


def _data_changes(before: Splits, now: Splits) -> Iterator[str]:
    both = before.images.keys() & now.images.keys()
    groups = {
        "new images": now.images.keys() - both,
        "missing images": before.images.keys() - both,
        "changed pixels": {n for n in both if before.images[n]["pixels"] != now.images[n]["pixels"]},
        "changed tracing or calibration": {n for n in both if before.images[n]["labels"] != now.images[n]["labels"]},
    }
    for what, names in groups.items():
        if names:
            yield f"{what} ({len(names)}): {', '.join(sorted(names)[:10])}"
    if not any(groups.values()) and (before.folds, before.locked) != (now.folds, now.locked):
        yield "the images are split into other folds"
