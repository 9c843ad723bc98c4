import os

import pytest

from cimtnet.io.conf import read_conf
from cimtnet.runs.run import Run
from cimtnet.training.overrides import setting_name
from tests.support import QUICK, cimtnet, in_subprocess, table, train
from tests.training.wandb_files import read_offline_runs

FREE_LR = [option for option in QUICK if "optimiser.lr" not in option]


def sweep(data, out, *options):
    return in_subprocess("train", "-m", *FREE_LR, f"data.root={data}", f"out={out}", *options)


def test_a_failed_job_costs_no_other_and_the_ranking_names_it(phantoms, tmp_path):
    out = tmp_path / "Zoë's sweep [1]"
    done = sweep(
        phantoms, out, "launcher=joblib", "model.optimiser.lr=1e30,1e-5", "fold=0,1", "seed=0,1", "trainer.workers=1"
    )
    assert done.returncode == 1, done.stderr
    assert "4 of 8 jobs failed" in done.stderr
    assert Run(out / "model.optimiser.lr=1e-05,seed=1").finished_folds() == [0, 1]
    assert cimtnet("rank", f"runs={out}") == 0
    good, bad = table(out / "ranking.csv")
    assert (good["setting"], good["folds"], good["seeds"]) == ("model.optimiser.lr=1e-05", "4", "2")
    assert good["unfinished"] == "fold 2,3,4 of seed 0; fold 2,3,4 of seed 1"
    assert (bad["folds"], bad["val_error_um"]) == ("0", "")


def test_fold_jobs_from_submitit_fill_one_run_folder(phantoms, tmp_path):
    done = sweep(phantoms, tmp_path, "hydra/launcher=submitit_local", "fold=0,2")
    assert done.returncode == 0, done.stderr
    assert Run(tmp_path).finished_folds() == [0, 2]


def test_the_search_locks_patients_away_and_they_can_be_measured(phantoms, tmp_path):
    done = sweep(phantoms, tmp_path / "search", "search=optuna", "hydra.sweeper.n_trials=2", "fold=0")
    assert done.returncode == 0, done.stderr
    first, second = (Run(path.parent) for path in tmp_path.glob("search/*/run.json"))
    assert first.splits.locked == second.splits.locked != []
    assert (
        cimtnet(
            "predict",
            f"model={first.folder}",
            f"input={first.folder / 'locked.csv'}",
            f"out={tmp_path / 'r'}",
        )
        == 0
    )
    assert [(r["id"], r["trained_on"]) for r in table(tmp_path / "r" / "measurements.csv")] == [
        (name, "no") for name in first.splits.locked
    ]


def test_the_command_of_the_wandb_sweep_file_fills_the_agents_run(phantoms, tmp_path):
    words = [word for word in read_conf("wandb_sweep")["command"] if not word.startswith("$")]
    drawn = [f"{name}=0.0002" for name in read_conf("wandb_sweep")["parameters"]]
    local = (f"data.root={phantoms}", "logger=wandb", "logger.mode=offline")
    done = in_subprocess(*words, *drawn, *FREE_LR, *local, cwd=tmp_path, env=os.environ | {"WANDB_RUN_ID": "agent1"})
    assert done.returncode == 0, done.stderr
    (run,) = read_offline_runs(tmp_path)
    assert run["id"] == "agent1"
    assert any(read_conf("wandb_sweep")["metric"]["name"] in row for row in run["history"])


def test_precisions_are_two_settings_and_a_glob_sweeps(phantoms, tmp_path):
    where = (f"data.root={phantoms}", f"out={tmp_path}", "fold=0")
    assert cimtnet("train", "-m", *QUICK, *where, "trainer.precision=32-true,bf16-mixed", "experiment=glob(rib*)") == 0
    assert cimtnet("rank", f"runs={tmp_path}") == 0
    assert [row["seeds"] for row in table(tmp_path / "ranking.csv")] == ["1", "1"]


def test_settings_that_share_a_pretraining_compute_it_once(phantoms, tmp_path, capfd):
    short = ("init=null", "model.phantoms.pretrain_steps=2", "model.phantoms.pretrain_count=3", "fold=0", "seed=7")
    done = sweep(phantoms, tmp_path / "a", *short, "launcher=joblib", "model.optimiser.lr=1e-4,2e-4")
    assert done.stdout.count("pretraining epoch 1/1") == 1, done.stderr
    assert len({path.read_bytes() for path in tmp_path.glob("a/*/pretraining/final.ckpt")}) == 1
    train(phantoms, tmp_path / "later", *short, "trainer.workers=0")
    assert "pretraining epoch" not in capfd.readouterr().out
    train(phantoms, tmp_path / "other", *short, "model.phantoms.pretrain_lr=1e-3")
    assert "pretraining epoch" in capfd.readouterr().out


@pytest.mark.parametrize(
    ("overrides", "name"),
    [
        (["seed=1", "fold=3", "experiment=ribbon", "logger.mode=online"], "ribbon,seed=1"),
        (["fold=3"], ""),
    ],
)
def test_setting_names_are_readable(overrides, name):
    assert setting_name(overrides) == name


def test_different_settings_never_share_a_name():
    assert setting_name(["data.root='a/cubs'"]) != setting_name(["data.root='b/cubs'"])
