"""Trainings from nothing."""

import numpy as np
import pytest

from cimtnet import measure_wall
from cimtnet.lightning import load_fold
from cimtnet.runs.run import Run
from tests.support import cimtnet, table

TINY = {
    "dense_unet": [
        *("model.network.encoder=resnet10t", "model.network.pretrained=false", "model.sampling.crop=[96,64]"),
        *("model.optimiser.lr=4e-3", "trainer.steps_per_epoch=150", "trainer.batch_size=8"),
    ],
    "dilated_unet": [
        *("experiment=dilated_unet_cpu", "model.network.widths=[4,8,8,8,8]", "model.network.bottleneck=8"),
        *("model.optimiser.lr=2e-2", "trainer.steps_per_epoch=120", "trainer.batch_size=2"),
    ],
}


def from_nothing(data, out, *options):
    where = (f"data.root={data}", f"out={out}", "fold=0", "logger=csv", "trainer=cpu", "trainer.max_epochs=1")
    assert cimtnet("train", *options, *where) == 0
    return Run(out)


def test_ribbon_beats_guessing_the_median(tmp_path):
    assert cimtnet("simulate", "n=60", "plaque=false", "mm_per_px=0.08", f"out={tmp_path / 'data'}") == 0
    short = ("model.phantoms=null", "model.optimiser.lr=1e-2", "trainer.steps_per_epoch=800", "trainer.batch_size=8")
    scores = from_nothing(tmp_path / "data", tmp_path / "run", *short).metrics(0)["test"]
    fold = load_fold(tmp_path / "data")
    taught, tested = (
        np.array([1000 * measure_wall(t.reference, t.spacing).cimt_mean_mm for t in part])
        for part in (fold.train, fold.test)
    )
    assert scores["found"] >= 0.75 * len(tested)
    assert scores["cimt_error_um"] < np.abs(tested - np.median(taught)).mean()


@pytest.mark.parametrize("name", TINY)
def test_a_network_of_the_paper_trains_exports_and_predicts(phantoms, tmp_path, name):
    run = from_nothing(phantoms, tmp_path / "run", f"model={name}", *TINY[name])
    assert cimtnet("export", f"run={run.folder}", f"out={tmp_path / 'model'}") == 0
    assert (
        cimtnet("predict", f"model={tmp_path / 'model'}", "folds=0", f"input={phantoms}", f"out={tmp_path / 'r'}") < 2
    )
    predicted = {row["id"]: row["cimt_mean_mm"] for row in table(tmp_path / "r" / "measurements.csv")}
    tested = {row["id"]: row["cimt_mean_mm"] for row in table(run.fold_folder(0) / "test" / name / "measurements.csv")}
    assert any(tested.values())
    assert tested.items() <= predicted.items()
