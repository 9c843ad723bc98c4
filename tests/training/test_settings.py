"""Each setting takes effect. Those that are refused are in `cli/test_messages.py`."""

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cimtnet.runs.run import Run
from tests.support import QUICK, cimtnet, table, train
from tests.training.wandb_files import read_offline_runs


def weights(run, name="last.ckpt"):
    state = torch.load(run / "fold_0" / name, weights_only=True)["state_dict"]
    return torch.cat([tensor.ravel() for key, tensor in state.items() if key.endswith("weight")])


@pytest.fixture(scope="module")
def plain(phantoms, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    assert train(phantoms, folder, "fold=0") == 0
    return weights(folder)


@pytest.mark.parametrize(
    "setting",
    [
        "+trainer.gradient_clip_val=1e-9",
        "trainer.accumulate_grad_batches=2",
        "+trainer.overfit_batches=1",
        "model.optimiser._target_=torch.optim.RAdam",
        "model.schedule._target_=torch.optim.lr_scheduler.ReduceLROnPlateau",
        "+model.loss.distance_weight=0",
        "model.augmentation.photometric.gamma=null",
    ],
)
def test_a_setting_changes_the_weights(phantoms, plain, tmp_path, setting):
    assert train(phantoms, tmp_path, "fold=0", setting) == 0
    assert not torch.equal(weights(tmp_path), plain)


def test_a_fast_dev_run_keeps_nothing(phantoms, tmp_path, capsys):
    assert train(phantoms, tmp_path / "run", "+trainer.fast_dev_run=true") == 0
    assert "fast_dev_run passed" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_the_profiler_reports(phantoms, tmp_path, capsys):
    assert train(phantoms, tmp_path, "fold=0", "trainer.profiler=simple") == 0
    assert "training_step" in capsys.readouterr().out


def test_early_stopping_ends_the_fold(phantoms, tmp_path):
    patient = ("callbacks=early_stopping", "callbacks.early_stopping.patience=1", "trainer.max_epochs=9")
    assert train(phantoms, tmp_path, "fold=0", *patient, "+callbacks.early_stopping.min_delta=400") == 0
    assert len(table(tmp_path / "fold_0" / "history.csv")) == 2


def test_weight_averaging_gives_the_folds_model(phantoms, plain, tmp_path):
    swa = (
        "+callbacks.swa._target_=pytorch_lightning.callbacks.StochasticWeightAveraging",
        "+callbacks.swa.swa_lrs=1e-5",
    )
    assert train(phantoms, tmp_path, "fold=0", *swa, "trainer.max_epochs=4", "+callbacks.swa.swa_epoch_start=2") == 0
    assert not torch.equal(weights(tmp_path, "best.ckpt"), plain)
    assert Run(tmp_path).metrics(0)["test"]["found"] == 3


def test_several_loggers_get_a_point_every_few_steps_with_the_learning_rate(phantoms, tmp_path):
    options = ("logger=[wandb,tensorboard]", "trainer.max_epochs=1", "trainer.steps_per_epoch=15")
    assert train(phantoms, tmp_path, "fold=0", *options) == 0
    board = EventAccumulator(str(tmp_path / "fold_0" / "tensorboard")).Reload()
    in_wandb, in_csv = read_offline_runs(tmp_path)[0]["history"], table(next(tmp_path.glob("**/metrics.csv")))
    for name in ("train/loss_step", "lr-AdamW"):
        assert [point.step for point in board.Scalars(name)] == [4, 9, 14]
        assert sum(name in row for row in in_wandb) == sum(bool(row[name]) for row in in_csv) == 3


def test_names_that_hydras_grammar_rejects(own_phantoms, tmp_path):
    (own_phantoms / "LIMA-Profiles" / "GT-Phantom").rename(own_phantoms / "LIMA-Profiles" / "Manual-A1'")
    assert train(own_phantoms, tmp_path / "run", "fold=0", "data.reference=Manual-A1'", "name=Müller") == 0
    config = Run(tmp_path / "run").config
    assert (config["name"], config["data"]["reference"]) == ("Müller", "Manual-A1'")


def test_hydras_flags_print_without_training(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert cimtnet("train", *QUICK, "--cfg", "job", "--package", "trainer") == 0
    assert "max_epochs: 2" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


def test_a_run_that_never_trained_binds_nothing(phantoms, tmp_path):
    assert train(phantoms, tmp_path, "fold=0", "model.optimiser.lr=1e30") == 1
    assert train(phantoms, tmp_path, "fold=0") == 0
