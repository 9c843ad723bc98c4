"""Train a model on every fold of a data set, or sweep settings with -m.

  cimtnet train experiment=ribbon data.root=data/cubs out=runs/ribbon
  cimtnet train experiment=dilated_unet data.root=data/cubs fold=2
  cimtnet train init=default data.root=my_scans
  cimtnet train -m experiment=dilated_unet,dense_unet fold=0,1,2,3,4 data.root=data/cubs

  experiment=   ribbon (default), dilated_unet, dense_unet; without a GPU, dilated_unet_cpu, dense_unet_cpu
  data.root=    a data set in the CUBS layout, or several as [a,b]
  out=          the run folder; by default one under runs/, named after the settings
  fold=, seed=  one fold instead of all; the random seed
  baselines=    classical methods to score beside the network, as [calex,foam]
  init=         start from the weights of a run folder, or of the shipped model (default)
  logger=       wandb (offline unless logger.mode=online) or csv
  launcher=     with -m: joblib or slurm
  search=       with -m: optuna

The same command again continues where it stopped. `--cfg job` prints every setting.
"""

import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from cimtnet.cli.overrides import first_job, fixed_overrides, key_of, quote_paths, quoted, setting_name
from cimtnet.core.errors import CimtError, InputError, TrainingError
from cimtnet.evaluation.sweeps import LAUNCHES
from cimtnet.io.conf import CONF_DIR
from cimtnet.io.stored import read_json, write_json

_EXTRAS = {
    "launcher=joblib": "hydra_joblib_launcher",
    "launcher=slurm": "hydra_submitit_launcher",
    "search=optuna": "hydra_optuna_sweeper",
}
# What a search is told of a failed job: more than any model's error.
_FAILED_UM = 1000.0


def run(arguments: Sequence[str]) -> int:
    sweeping = not {"-m", "--multirun"}.isdisjoint(arguments)
    overrides = [quote_paths(a, sweeping) for a in arguments if a not in ("-m", "--multirun")]
    if any(argument.startswith("-") for argument in overrides):  # Hydra's own flags, such as --cfg job
        _hydra_main(print, overrides)
        return 0
    _check_plugins(overrides, sweeping)
    try:
        fixed = fixed_overrides(overrides)
        if len(fixed) < len(overrides) and not sweeping:
            raise InputError("several values make a sweep; add -m, or write a list as [a,b]")
        config = _compose(first_job(overrides))
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(_explain(error, overrides)) from error
    if "launcher=joblib" in overrides and config.trainer.devices != 1:
        raise InputError("parallel jobs cannot each take several devices; drop launcher=joblib or trainer.devices")
    name = setting_name(fixed)
    if setting_name(overrides) != name or "search" in map(key_of, overrides):
        name = f"{name}-sweep".lstrip("-")  # holds run folders, so it must not be one
    folder = Path(config.out or Path("runs", name or config.model.name))
    if sweeping:
        return _sweep(folder, overrides, fixed)
    from cimtnet.cli.train_job import train

    train(config, folder)
    return 0


def _compose(overrides: list[str]) -> DictConfig:
    with hydra.initialize_config_dir(str(CONF_DIR), version_base="1.3"):
        return hydra.compose("train", overrides)


def _check_plugins(overrides: Sequence[str], sweeping: bool) -> None:
    for override, plugin in _EXTRAS.items():
        if override in overrides and not sweeping:
            raise InputError(f"{override} is for sweeps; add -m")
        if override in overrides and not (find_spec("hydra_plugins") and find_spec(f"hydra_plugins.{plugin}")):
            extra = override.partition("=")[2]
            raise InputError(f"{override} needs an extra; in the checkout run: pip install '.[{extra}]'")


def _explain(error: Exception, overrides: Sequence[str]) -> str:
    """Hydra's complaint in one line, with the valid choices."""
    defaults = _compose([])
    groups = {
        group.name: sorted(p.stem for p in group.glob("*.yaml")) for group in CONF_DIR.iterdir() if group.is_dir()
    }
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            return f"{override!r} is not an option; write options as key=value"
        if key in groups and value not in groups[key] and "," not in value:
            return f"there is no {key} {value!r}; choose from {', '.join(groups[key])}"
        if key not in groups and f"'{key}'" in str(error):
            node = defaults
            for part in key.split(".")[:-1]:
                node = node[part] if isinstance(node.get(part), DictConfig) else node
            choices = [*map(str, node), *(["experiment", "launcher", "search"] if node is defaults else [])]
            return f"there is no option {key!r}; choose from {', '.join(choices)}"
    return str(error).splitlines()[0]


@dataclass(frozen=True)
class _SweepJob:
    """Runs in the launcher's process or on its node. A failure is noted in `launch`, and stops no other job."""

    folder: Path
    launch: Path
    fixed: frozenset[str]

    def __call__(self, config: DictConfig) -> float:
        from cimtnet.cli.train_job import train

        context = HydraConfig.get()
        own = [override for override in context.overrides.task if key_of(override) not in self.fixed]
        folder = self.folder / setting_name(own)
        note = self.launch / f"job-{context.job.num}.json"
        facts = {"job": " ".join(own), "setting": setting_name(own)}
        write_json(note, facts | {"error": "killed before it finished"})
        try:
            error_um = train(config, folder, context.launcher.get("n_jobs", 1))
        except Exception as error:
            cause = str(error) if isinstance(error, CimtError) else repr(error)
            print(f"cimtnet train: {' '.join(own)} failed: {cause}", file=sys.stderr)
            write_json(note, facts | {"error": cause, "refused": isinstance(error, InputError)})
            return _FAILED_UM
        write_json(note, facts | {"error": None})
        return error_um


def _sweep(folder: Path, overrides: list[str], fixed: list[str]) -> int:
    launch = folder / LAUNCHES / uuid.uuid4().hex[:12]
    job = _SweepJob(folder, launch, frozenset(map(key_of, fixed)))
    _hydra_main(lambda config: job(config), ["-m", *overrides, f"hydra.sweep.dir={quoted(launch)}"])
    notes = [read_json(path) for path in sorted(launch.glob("job-*.json"))]
    if failed := [note for note in notes if note["error"]]:
        listed = "".join(f"\n  {note['job']}: {note['error']}" for note in failed)
        kind = InputError if all(note.get("refused") for note in notes) else TrainingError
        raise kind(f"{len(failed)} of {len(notes)} jobs failed:{listed}")
    print(f"Compare the settings with: cimtnet rank runs={folder}")
    return 0


def _hydra_main(task: object, arguments: list[str]) -> None:
    typed, sys.argv = sys.argv, ["cimtnet", *arguments]
    try:
        hydra.main(str(CONF_DIR), "train", version_base="1.3")(task)()  # type: ignore[arg-type]
    except SystemExit as stop:
        if stop.code:
            raise InputError("Hydra could not run this; its message is above") from None
    finally:
        sys.argv = typed
