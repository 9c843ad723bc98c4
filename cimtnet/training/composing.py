"""Composing a training's config from `conf/`, other packages' configs and the user's own."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Glob
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cimtnet.core.errors import InputError, first_line
from cimtnet.io.conf import CONF_DIR
from cimtnet.methods.registry import MODELS, conf_folder_of, registered
from cimtnet.training.overrides import key_of, parse, setting_name
from cimtnet.training.settings import Settings

HYDRA_VERSION = "1.3"


class _SearchPath(SearchPathPlugin):
    """Adds the `conf/` of each model that another package registers, and `more` while we compose."""

    more: ClassVar[list[Path]] = []

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        others = [conf_folder_of(name) for name in registered("model") if name not in MODELS]
        for folder in [*self.more, *others]:
            search_path.append("cimtnet", f"file://{folder}")


@dataclass(frozen=True)
class ConfigSource:
    """What Hydra's `--config-path`, `--config-name` and `--config-dir` say."""

    path: Path = CONF_DIR
    name: str = "train"
    extra: Path | None = None

    def compose(self, overrides: Sequence[str]) -> DictConfig:
        """With the `hydra` section. Of a sweep, its first job: composing that finds a typo before any job starts."""
        with self._hydra():
            try:
                first_job = [override for typed in overrides if (override := _first_value(typed))]
                return hydra.compose(self.name, first_job, return_hydra_config=True)
            except (HydraException, OmegaConfBaseException) as error:
                raise InputError(self._explain(error, overrides)) from error

    @contextmanager
    def _hydra(self) -> Iterator[None]:
        if self.extra and not self.extra.is_dir():
            raise InputError(f"{self.extra}: there is no such folder; check --config-dir")
        Plugins.instance().register(_SearchPath)
        _SearchPath.more = [self.extra.resolve()] if self.extra else []
        try:
            with hydra.initialize_config_dir(str(self.path.resolve()), version_base=HYDRA_VERSION):
                yield
        finally:
            _SearchPath.more = []

    def _explain(self, error: Exception, overrides: Sequence[str]) -> str:
        """Hydra's complaint in one line, with the valid choices."""
        for override in overrides:
            key, value = key_of(override), override.partition("=")[2].strip("'")
            if (options := _options_of(key)) and value not in options and re.fullmatch(r"[\w.-]+", value):
                return f"there is no {key} {value!r}; choose from {', '.join(options)}"
            if not options and f"'{key}'" in str(error) and not override.startswith(("+", "~")):
                groups = [
                    typed for typed in overrides if _options_of(key_of(typed)) and not parse(typed).is_sweep_override()
                ]
                section = OmegaConf.select(hydra.compose(self.name, groups), key.rpartition(".")[0])
                choices = f"choose from {', '.join(map(str, section))}, or " if isinstance(section, DictConfig) else ""
                return f"there is no option {key!r}; {choices}add one as +{key}=..."
        return first_line(error)


def _options_of(group: str) -> list[str]:
    return GlobalHydra.instance().config_loader().get_group_options(group)


def _first_value(typed: str) -> str | None:
    """None for a range that only a search can draw from."""
    override = parse(typed)
    if not override.is_sweep_override():
        return typed
    if isinstance(pattern := override.value(), Glob):
        if not (values := pattern.filter(_options_of(override.key_or_group))):
            raise InputError(f"{typed} matches nothing; choose from {', '.join(_options_of(override.key_or_group))}")
        return f"{override.get_key_element()}={values[0]}"
    if override.is_interval_sweep():
        return None
    return f"{override.get_key_element()}={next(iter(override.sweep_string_iterator()))}"


def plain_config(config: DictConfig) -> dict[str, Any]:
    """Resolved, without Hydra's own section and without keys that exist only for others to refer to."""
    written = OmegaConf.to_yaml(config)
    helpers = [key for key in config if key not in Settings.model_fields and f"${{{key!s}" in written]
    kept = [str(key) for key in config if key not in ("hydra", *helpers)]
    try:
        values = {key: config[key] for key in kept}
        return {k: OmegaConf.to_container(v, resolve=True) if OmegaConf.is_config(v) else v for k, v in values.items()}
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {first_line(error)}; correct that setting") from error


def run_folder(config: DictConfig, overrides: Sequence[str]) -> Path:
    """`out`, or by default a folder under `runs/` that is named after the overrides."""
    return Path(str(config.out or Path("runs", setting_name(overrides) or config.name))).expanduser()


def find_users_modules(source: ConfigSource) -> None:
    """As for a script, a `_target_` may name a module in the working folder, or beside the user's configs."""
    for folder in filter(None, [Path.cwd(), source.extra]):
        if str(folder.resolve()) not in sys.path:
            sys.path.append(str(folder.resolve()))
