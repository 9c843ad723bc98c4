"""Opening a wandb run that stays on this machine unless the user asks otherwise."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cimtnet.core.errors import InputError

MODES = ("offline", "online", "disabled")

os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # before anything here imports wandb


def check_mode(mode: str) -> None:
    if mode not in MODES:
        raise InputError(f"there is no wandb mode {mode!r}; choose from {', '.join(MODES)}")
    if mode == "online" and not _has_key():
        raise InputError(
            "logging to wandb online needs a key; run `wandb login` or set WANDB_API_KEY, "
            "or stay offline and upload later with `wandb sync`"
        )


def _has_key() -> bool:
    import wandb

    return wandb.login(prompt=False, verify=False)


def private_settings(mode: str) -> Any:
    """The console and the system's description would carry file paths, and with them patients' names."""
    import wandb

    return wandb.Settings(silent=mode != "online", console="off", x_disable_meta=True, disable_git=True, host="-")


@contextmanager
def wandb_run(folder: Path, mode: str, **arguments: Any) -> Iterator[Any]:
    """A run stored under `folder`, closed on the way out and marked as failed after an error."""
    import wandb

    folder.mkdir(parents=True, exist_ok=True)
    # Absolute, as wandb's service may have been started by a process in another folder.
    run = wandb.init(dir=folder.resolve(), mode=mode, settings=private_settings(mode), **arguments)  # type: ignore[arg-type]
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        run.finish(exit_code)


def log_table(run: Any, key: str, rows: Sequence[Mapping[str, Any]]) -> None:
    import wandb

    if rows:
        cells = [[None if cell == "" else cell for cell in row.values()] for row in rows]
        run.log({key: wandb.Table(list(rows[0]), cells)})
