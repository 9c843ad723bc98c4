"""What a training sends to wandb: one run a fold, and one for the pooled result."""

import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cimtnet
from cimtnet.imaging.overlay import draw_overlay
from cimtnet.io.atomic import atomic_path
from cimtnet.io.profiles import read_wall
from cimtnet.io.runs import Run
from cimtnet.io.wandb_runs import check_mode, log_table, wandb_run
from cimtnet.training.record import History
from cimtnet.training.run_setup import Data

_PICTURES = 12
Rows = Sequence[Mapping[str, Any]]


def code_version() -> str:
    """The release, with the commit when running from a checkout."""
    checkout = Path(cimtnet.__file__).resolve().parents[1]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            commit = subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=checkout, text=True)
            return f"{cimtnet.__version__}+{commit.strip()}"
    return cimtnet.__version__


@dataclass(frozen=True)
class Tracking:
    """`setting` names this run folder among those of its `experiment`."""

    mode: str
    project: str
    entity: str | None
    pictures: bool
    artifact: bool
    experiment: str
    setting: str

    def __post_init__(self) -> None:
        check_mode(self.mode)

    @contextmanager
    def job(self, run: Run, fold: int | None) -> Iterator["Tracker"]:
        """The wandb run of a fold, or with None that of the summary. A restart gets the same run again."""
        if self.mode == "disabled":
            yield Tracker(None, self, run)
            return
        folder = run.folder if fold is None else run.fold_folder(fold)
        stored = folder / "wandb-id.txt"
        if not stored.exists():
            with atomic_path(stored) as partial:  # a sweep agent names the run that it expects
                partial.write_text(os.environ.pop("WANDB_RUN_ID", "") or uuid.uuid4().hex[:12])
        if self.mode == "offline":
            # An offline run cannot be reopened, so it is written again, whole, from the checkpoint's history.
            for earlier in folder.glob(f"wandb/offline-run-*-{stored.read_text()}"):
                shutil.rmtree(earlier)
        fingerprint = run.splits.fingerprint()
        facts = {
            "fold": fold,
            "setting": self.setting,
            "code_version": code_version(),
            "data_fingerprint": fingerprint,
        }
        with wandb_run(
            folder,
            self.mode,
            project=self.project,
            entity=self.entity,
            id=stored.read_text(),
            resume="allow" if self.mode == "online" else None,
            group=self.experiment,
            job_type="summary" if fold is None else "fold",
            name=f"{self.setting} {'summary' if fold is None else f'fold {fold}'}",
            config=run.config | facts,
        ) as opened:
            yield Tracker(opened, self, run)


class Tracker:
    """One open wandb run, or none."""

    def __init__(self, opened: Any, tracking: Tracking, run: Run) -> None:
        self._wandb, self._tracking, self._run = opened, tracking, run
        self._sent = opened.step if opened else 0

    def epochs(self, history: History) -> None:
        if self._wandb:
            for row in history[self._sent :]:
                self._wandb.log(row, step=row["epoch"], commit=True)
            self._sent = len(history)

    def finish_fold(self, folder: Path, metrics: Mapping[str, Any], rows: Rows, data: Data) -> None:
        if not self._wandb:
            return
        import wandb

        log_table(self._wandb, "test/images", rows)
        for part in ("val", "test"):
            self._wandb.summary.update({f"{part}/{name}": value for name, value in metrics[part].items()})
        if self._tracking.pictures:
            name = self._run.config["model"]["name"]
            worst = sorted((r for r in rows if r["method"] == name), key=lambda r: -(r["abs_bias_um"] or 0))
            pictures = []
            for traced in data.select([row["id"] for row in worst[:_PICTURES]]):
                wall = read_wall(folder / "test" / name / "contours", traced.case.id)
                picture = draw_overlay(traced.scan(), wall, traced.reference)
                pictures.append(wandb.Image(picture[..., ::-1], caption=traced.case.id))
            self._wandb.log({"test/worst": pictures})
        if self._tracking.artifact:
            artifact = wandb.Artifact(f"model-{self._wandb.id}", type="model", metadata=dict(metrics))
            for path in (self._run.folder / "run.json", folder / "best.ckpt", *folder.glob("*.onnx")):
                artifact.add_file(str(path), path.relative_to(self._run.folder).as_posix())
            self._wandb.log_artifact(artifact)

    def finish_summary(self, table: Rows, rows: Rows) -> None:
        if self._wandb:
            log_table(self._wandb, "test/summary", table)
            log_table(self._wandb, "test/images", rows)
            self._wandb.summary.update({f"test/{name}": value for name, value in table[0].items()})
