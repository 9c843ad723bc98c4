"""Train a model on every fold of a data set, or sweep settings with -m.

  cimtnet train experiment=ribbon data.root=data/cubs out=runs/ribbon
  cimtnet train model=mask model.network._target_=mynet.Net data.root=data/cubs fold=2
  cimtnet train init=default data.root=my_scans
  cimtnet train -m experiment=dilated_unet,dense_unet fold=0,1,2,3,4 data.root=data/cubs

  experiment=   ribbon (default), dilated_unet, dense_unet, their _cpu forms, mask_unet, mask_fpn, ...
  data.root=    a data set, or several as [a,b]
  out=          the run folder; by default one under runs/, named after the settings
  fold=, seed=  one fold instead of all; the random seed
  baselines=    classical methods to score beside the network, as [calex,foam]
  init=         start from the weights of a run folder, or of the shipped model (default)
  model.*       network, loss, optimiser, schedule and augmentation, each by its _target_
  trainer.*     any argument of Lightning's Trainer, and batch_size, steps_per_epoch, workers
  callbacks=    early_stopping, or +callbacks.NAME._target_=...
  logger=       wandb (offline unless logger.mode=online), tensorboard, csv, or several as [a,b]
  launcher=     with -m: joblib or slurm
  search=       with -m: optuna

The same command again continues where it stopped. Hydra's flags work: `--cfg job` prints every setting,
and `--config-dir mine` adds your own configs.
"""

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import hydra
from hydra._internal.utils import get_args_parser
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from cimtnet.core.errors import CimtError, InputError, Terminated, first_line
from cimtnet.io.conf import CONF_DIR
from cimtnet.training.composing import HYDRA_VERSION, ConfigSource, find_users_modules, plain_config, run_folder
from cimtnet.training.console import log_to_console
from cimtnet.training.overrides import as_override, quoted, require_one_job
from cimtnet.training.sweep import Sweep, require_extras


class _PastHydra(BaseException):
    """Carries an error of ours, which Hydra would otherwise announce with a list of all overrides."""


def run(arguments: Sequence[str]) -> int:
    flags, unknown = get_args_parser().parse_known_intermixed_args(arguments)
    if unknown:
        raise InputError(f"there is no flag {unknown[0]}; `cimtnet train --hydra-help` lists Hydra's")
    extra = Path(flags.config_dir).expanduser() if flags.config_dir else None
    source = ConfigSource(Path(flags.config_path or CONF_DIR), flags.config_name or "train", extra)
    if flags.experimental_rerun:
        raise InputError("--experimental-rerun is not needed; the same command continues a run")
    others = [argument for argument in arguments if argument not in flags.overrides]
    others += [f"--config-path={source.path.resolve()}"]
    if flags.shell_completion or flags.hydra_help:
        _hydra_main(print, [*flags.overrides, *others])
        return 0

    find_users_modules(source)
    overrides = [as_override(typed, flags.multirun) for typed in flags.overrides]
    require_extras(overrides, flags.multirun)
    config = source.compose(overrides)
    if flags.cfg or flags.info:
        _hydra_main(print, [*overrides, *others])
    elif flags.multirun or config.hydra.mode == RunMode.MULTIRUN:
        sweep = Sweep(config, overrides, source)
        # Hydra first composes without the swept values, when the keys of a swept experiment's model are missing.
        overrides = [f"++{override}" if override.startswith("model.") else override for override in overrides]
        _hydra_main(sweep, [*overrides, f"hydra.sweep.dir={quoted(sweep.launch)}", *others])
        sweep.require_success()
        print(f"Compare the settings with: cimtnet rank runs={sweep.folder}")
    else:
        require_one_job(overrides)
        _hydra_main(lambda config: _train(config, overrides), [*overrides, *others])
    return 0


def _train(config: DictConfig, overrides: Sequence[str]) -> None:
    from cimtnet.training.job import run_job  # torch is slow to import

    log_to_console()
    run_job(plain_config(config), run_folder(config, overrides))


def _hydra_main(task: Callable[[DictConfig], Any], arguments: list[str]) -> None:
    typed = sys.argv

    def with_typed_arguments(config: DictConfig) -> Any:
        sys.argv = typed  # Lightning starts further processes with these
        try:
            return task(config)
        except (CimtError, OSError) as error:
            raise _PastHydra from error

    sys.argv = ["cimtnet", *arguments]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra would print our errors itself, and set the exit status
    try:
        with _stopping_on_sigterm():
            hydra.main(str(CONF_DIR), "train", version_base=HYDRA_VERSION)(with_typed_arguments)()
    except _PastHydra as carrier:
        raise carrier.__cause__ or carrier from None
    except (HydraException, OmegaConfBaseException) as error:
        raise InputError(first_line(error)) from error
    except SystemExit as stop:
        if stop.code:
            raise
    finally:
        sys.argv = typed


@contextmanager
def _stopping_on_sigterm() -> Iterator[None]:
    def stop(*_: object) -> NoReturn:
        raise Terminated

    before = signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
