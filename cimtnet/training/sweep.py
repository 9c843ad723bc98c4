"""The jobs of a sweep: each setting fills a run folder of its own, and a failure stops no other job."""

import sys
import uuid
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from cimtnet.core.errors import CimtError, InputError, TrainingError
from cimtnet.io.stored import read_json, write_json
from cimtnet.processes import cores
from cimtnet.runs.ranking import LAUNCHES
from cimtnet.training.composing import ConfigSource, find_users_modules, plain_config, run_folder
from cimtnet.training.console import log_to_console
from cimtnet.training.overrides import key_of, parse, setting_name

_EXTRAS = {
    "launcher=joblib": "hydra_joblib_launcher",
    "launcher=slurm": "hydra_submitit_launcher",
    "search=optuna": "hydra_optuna_sweeper",
}
# What a search is told of a failed job: more than any model's error.
_FAILED_UM = 1000.0


def require_extras(overrides: Sequence[str], sweeping: bool) -> None:
    for override, plugin in _EXTRAS.items():
        if override in overrides and not sweeping:
            raise InputError(f"{override} is for sweeps; add -m")
        if override in overrides and not (find_spec("hydra_plugins") and find_spec(f"hydra_plugins.{plugin}")):
            extra = override.partition("=")[2]
            raise InputError(f"{override} needs an extra; in the checkout run: pip install '.[{extra}]'")


class Sweep:
    """`config` is that of the first job. Hydra's launcher calls the sweep once a job, in any process or node."""

    def __init__(self, config: DictConfig, overrides: Sequence[str], source: ConfigSource) -> None:
        if "launcher=joblib" in overrides and config.trainer.devices != 1:
            raise InputError("parallel jobs cannot each take several devices; drop launcher=joblib or trainer.devices")
        if config.trainer.strategy == "ddp" and "launcher=slurm" not in overrides:
            raise InputError("trainer.strategy=ddp would start the whole sweep again; leave it out, or use ddp_spawn")
        fixed = [override for override in overrides if not parse(override).is_sweep_override()]
        self.fixed_keys, self.source = frozenset(map(key_of, fixed)), source
        self.folder = run_folder(config, fixed)
        varies = setting_name(overrides) != setting_name(fixed) or config.hydra.sweeper.get("params")
        if varies and not config.out:  # it holds run folders, so it must not be one
            self.folder = Path("runs", f"{setting_name(fixed)}-sweep".lstrip("-"))
        self.launch = self.folder / LAUNCHES / uuid.uuid4().hex[:12]

    def __call__(self, config: DictConfig) -> float:
        """Returns the mean validation error of the job's folds, in µm."""
        from cimtnet.training.job import run_job  # torch is imported where the job runs

        find_users_modules(self.source)
        log_to_console()
        context = HydraConfig.get()
        own = [override for override in context.overrides.task if key_of(override) not in self.fixed_keys]
        note = self.launch / f"job-{context.job.num}.json"
        facts = {"job": " ".join(own), "setting": setting_name(own)}
        write_json(note, facts | {"error": "killed before it finished"})
        parallel = context.launcher.get("n_jobs", 1)
        try:
            run = run_job(plain_config(config), self.folder / setting_name(own), parallel if parallel > 0 else cores())
        except Exception as error:
            cause = str(error) if isinstance(error, CimtError) else repr(error)
            print(f"cimtnet train: {' '.join(own)} failed: {cause}", file=sys.stderr)
            write_json(note, facts | {"error": cause, "refused": isinstance(error, InputError)})
            return _FAILED_UM
        write_json(note, facts | {"error": None})
        if run is None:
            return _FAILED_UM
        folds = run.finished_folds() if config.fold is None else [config.fold]
        return fmean(run.metrics(fold)["val"].get("cimt_error_um", _FAILED_UM) for fold in folds)

    def require_success(self) -> None:
        notes = [read_json(path) for path in sorted(self.launch.glob("job-*.json"))]
        if failed := [note for note in notes if note["error"]]:
            listed = "".join(f"\n  {note['job']}: {note['error']}" for note in failed)
            kind = InputError if all(note.get("refused") for note in notes) else TrainingError
            raise kind(f"{len(failed)} of {len(notes)} jobs failed:{listed}")
