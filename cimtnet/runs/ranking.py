"""Ranking the settings of a sweep by validation error. Test scores play no part."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

from cimtnet.core.errors import InputError
from cimtnet.io.stored import read_json
from cimtnet.io.walk import walk
from cimtnet.runs.comparing import CIRCUMSTANCES, flattened
from cimtnet.runs.run import Run

LAUNCHES = ".launches"


@dataclass(frozen=True)
class Setting:
    """`errors_um` has a value for each finished fold of each seed. `unfinished` names the others."""

    name: str
    seeds: int
    errors_um: list[float]
    unfinished: list[str]

    @property
    def mean_um(self) -> float | None:
        return round(fmean(self.errors_um), 1) if self.errors_um else None

    @property
    def sd_um(self) -> float | None:
        return round(stdev(self.errors_um), 1) if len(self.errors_um) > 1 else None


def rank_settings(folder: Path) -> list[Setting]:
    """Runs that differ in their seed alone are one setting. Folds differ in difficulty, so settings with
    fewer finished folds come after those with more."""
    groups: dict[str, list[Run]] = defaultdict(list)
    for parent, children, _ in walk(folder):
        if Run.exists(parent):
            children.clear()
            run = Run(parent)
            setting = sorted(flattened(run.config, without=(*CIRCUMSTANCES, "seed")).items())
            groups[f"{setting} {run.splits.fingerprint()}"].append(run)
    settings = [_setting(folder, runs) for runs in groups.values()]
    settings += [Setting(job, 0, [], [f"failed: {error}"]) for job, error in _never_started(folder).items()]
    if not settings:
        raise InputError(f"{folder}: no run folders here; give the `out` of a sweep as runs=...")
    return sorted(settings, key=lambda s: (-len(s.errors_um) / max(s.seeds, 1), s.mean_um or 0))


def _setting(folder: Path, runs: list[Run]) -> Setting:
    errors, unfinished = [], []
    for run in runs:
        finished = run.finished_folds()
        errors += [error for k in finished if (error := run.metrics(k)["val"].get("cimt_error_um")) is not None]
        if missing := [str(fold) for fold in range(len(run.splits.folds)) if fold not in finished]:
            seed = f" of seed {run.config['seed']}" if len(runs) > 1 else ""
            unfinished.append(f"fold {','.join(missing)}{seed}")
    name = re.sub(r",seed=\d+|\bseed=\d+,?", "", runs[0].folder.relative_to(folder).as_posix()).strip("./")
    return Setting(name or folder.resolve().name, len(runs), errors, unfinished)


def _never_started(folder: Path) -> dict[str, str]:
    """The jobs that failed before they made a run folder."""
    notes = map(read_json, sorted(folder.glob(f"{LAUNCHES}/*/job-*.json")))
    return {
        n["setting"]: n["error"].splitlines()[0] for n in notes if n["error"] and not Run.exists(folder / n["setting"])
    }
