"""Starting a run folder, or joining one that the same settings and data started."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cimtnet.core.errors import InputError
from cimtnet.io.tables import write_table
from cimtnet.runs.comparing import config_changes
from cimtnet.runs.run import LAST, METRICS, Run
from cimtnet.runs.splits import Splits
from cimtnet.training.data import TrainingData
from cimtnet.training.pretraining import PRETRAINING
from cimtnet.training.ranks import LOCK


def has_trained(folder: Path) -> bool:
    """Until a fold has stored an epoch, a run folder binds no one to its settings."""
    return Run.exists(folder) and any(any(folder.glob(f"fold_*/{name}")) for name in (LAST, METRICS))


def open_or_create(folder: Path, config: dict[str, Any], data: TrainingData) -> Run:
    if {path.name for path in folder.glob("[!.]*")} - {"splits.json"} and not Run.exists(folder):
        raise InputError(f"{folder} holds other files and is not a run folder; choose another `out`")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / LOCK):
        run = Run(folder) if Run.exists(folder) else Run.write(folder, config, data.splits)
        if has_trained(folder) or _in_use(folder):
            require_same(run, config, data)
        elif any(_changes(run, config, data)):
            for path in folder.glob(f"{PRETRAINING}/*.ckpt"):  # those of the earlier settings
                path.unlink()
            run = Run.write(folder, config, data.splits)
        if locked := data.select(data.splits.locked):
            rows: list[dict[str, Any]] = [
                {"id": t.id, "path": Path(t.recording.path).resolve(), "patient": t.recording.patient} for t in locked
            ]
            for row, traced in zip(rows, locked, strict=True):
                row |= {"mm_per_px_x": traced.spacing.x_mm, "mm_per_px_y": traced.spacing.y_mm}
            write_table(folder / "locked.csv", list(rows[0]), rows)
    return run


def require_same(run: Run, config: dict[str, Any], data: TrainingData) -> None:
    if not run.can_go_on:
        raise InputError(
            f"{run.folder} was trained by an earlier release. Its finished folds still predict and serve as init=; "
            "to train, choose another `out`"
        )
    if listed := "".join(f"\n  {change}" for change in _changes(run, config, data)):
        raise InputError(f"{run.folder} was started differently:{listed}\nUndo that, or choose another `out`.")


def _in_use(folder: Path) -> bool:
    try:
        for path in folder.glob(f"fold_*/{LOCK}"):
            with FileLock(path, timeout=0):
                pass
    except Timeout:
        return True
    return False


def _changes(run: Run, config: dict[str, Any], data: TrainingData) -> Iterator[str]:
    yield from config_changes(run.config, config)
    yield from _data_changes(run.splits, data.splits)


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
