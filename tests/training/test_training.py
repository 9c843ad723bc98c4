import shutil
import socket

import pytest
import torch

from cimtnet.runs.run import Run
from cimtnet.training.history import History
from tests.support import cimtnet, table, train
from tests.training.wandb_files import read_offline_runs


def same_weights(a, b):
    first, second = (torch.load(run / "fold_0" / "last.ckpt", weights_only=True)["state_dict"] for run in (a, b))
    return all(torch.equal(first[name], second[name]) for name in first)


def test_a_finished_run_has_its_folds_summary_and_report(run):
    for fold in range(5):
        files = {path.name for path in (run / f"fold_{fold}").iterdir()}
        assert {"best.ckpt", "last.ckpt", "vessel.onnx", "trace.onnx", "metrics.json", "history.csv"} <= files
    summary = [row for row in table(run / "summary.csv") if row["dataset"] == "all"]
    assert [(row["method"], row["images"], row["folds"]) for row in summary] == [
        ("ribbon", "15", "5 of 5"),
        ("dual_dp", "15", "5 of 5"),
    ]
    assert float(summary[0]["abs_bias_um"]) < 80
    assert {row["method"] for row in table(run / "report" / "tables" / "ranking.csv")} == {
        "ribbon",
        "dual_dp",
    }


def test_the_checkpoint_is_that_of_the_lowest_validation_error(run):
    history = table(run / "fold_1" / "history.csv")
    lowest = min(float(row["val/cimt_error_um"]) for row in history)
    assert Run(run).metrics(1)["val"]["cimt_error_um"] == pytest.approx(lowest, abs=0.05)
    assert len({row["val/dual_dp/abs_bias_um"] for row in history}) == 1


def test_wandb_has_a_run_a_fold_and_a_summary_but_no_pictures(run):
    runs = read_offline_runs(run)
    assert sorted((r["job_type"], r["config"].get("fold")) for r in runs) == [
        *(("fold", k) for k in range(5)),
        ("summary", None),
    ]
    assert {(r["group"], r["exit_code"]) for r in runs} == {("ribbon", 0)}
    fold = next(r for r in runs if r["job_type"] == "fold")
    assert {"seed", "code_version", "data_fingerprint", "model"} <= fold["config"].keys()
    assert [row["epoch"] for row in fold["history"] if "val/dual_dp/abs_bias_um" in row] == [0, 1]
    assert list(run.glob("fold_0/wandb/**/*.table.json"))
    assert not list(run.glob("**/wandb/**/*.png"))


def test_pictures_and_the_model_go_to_wandb_on_request(phantoms, tmp_path):
    assert (
        train(
            phantoms,
            tmp_path,
            "fold=0",
            "logger=wandb",
            "logger.pictures=true",
            "logger.artifact=true",
        )
        == 0
    )
    assert list(tmp_path.glob("fold_0/wandb/**/*.png"))
    assert "model" in read_offline_runs(tmp_path)[0]["artifacts"]


def test_offline_wandb_files_name_neither_the_machine_nor_the_data(run, phantoms):
    written = b"".join(path.read_bytes() for path in run.glob("**/wandb/**/*.wandb"))
    assert b"cimt_error_um" in written
    assert socket.gethostname() not in {logged["host"] for logged in read_offline_runs(run)}
    assert phantoms.parent.name.encode() not in written


def test_an_interrupted_fold_that_moved_ends_as_an_unbroken_one_would(phantoms, tmp_path, monkeypatch):
    def crash_in_the_second_epoch(self, trainer, module):
        start(self, trainer, module)
        assert trainer.current_epoch == 0, "crashed"

    options, start = ("fold=0", "trainer.max_epochs=3", "logger=wandb"), History.on_train_epoch_start
    assert train(phantoms, tmp_path / "whole", *options) == 0
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="crashed"):
        patch.setattr(History, "on_train_epoch_start", crash_in_the_second_epoch)
        train(phantoms, tmp_path / "broken", *options)
    (failed,) = read_offline_runs(tmp_path / "broken")
    assert failed["exit_code"] == 1
    moved = (tmp_path / "broken").rename(tmp_path / "moved")
    assert train(phantoms, moved, *options) == 0
    (resumed,) = read_offline_runs(moved)
    assert resumed["id"] == failed["id"]
    assert [row["epoch"] for row in resumed["history"] if "val/found" in row] == [0, 1, 2]
    assert same_weights(tmp_path / "whole", moved)
    assert Run(moved).metrics(0) == Run(tmp_path / "whole").metrics(0)


def test_the_seed_decides_the_weights_and_a_finished_fold_is_kept(phantoms, tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert train(phantoms, tmp_path / name, "fold=0", f"seed={seed}") == 0
    assert same_weights(tmp_path / "a", tmp_path / "b")
    assert not same_weights(tmp_path / "a", tmp_path / "c")
    written = (tmp_path / "a" / "fold_0" / "metrics.json").stat().st_mtime_ns
    assert train(phantoms, tmp_path / "a", "fold=0", "seed=1") == 0
    assert (tmp_path / "a" / "fold_0" / "metrics.json").stat().st_mtime_ns == written


def test_changed_settings_or_data_are_refused_with_the_difference(own_phantoms, run, tmp_path, capsys):
    (own_phantoms / "CF" / "phantom_0003_CF.txt").write_text("0.071")
    assert train(own_phantoms, shutil.copytree(run, tmp_path / "run"), "baselines=[dual_dp]", "seed=5") == 2
    error = capsys.readouterr().err
    assert "seed: was 0, now 5" in error
    assert "changed tracing or calibration (1): phantom_0003" in error


def test_bad_images_stop_training_unless_skipped(own_phantoms, tmp_path, capsys):
    (own_phantoms / "CF" / "phantom_0003_CF.txt").unlink()
    assert train(own_phantoms, tmp_path / "run", "fold=0") == 2
    assert "data.skip_bad=true" in capsys.readouterr().err
    assert train(own_phantoms, tmp_path / "run", "fold=0", "data.skip_bad=true") == 0
    assert list(Run(tmp_path / "run").splits.excluded) == ["phantom_0003"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["model.optimiser.lr=1e30"], "NaN or infinite"),
        (["model.method.min_confidence=2"], "never found"),
    ],
)
def test_a_failed_training_leaves_no_model(phantoms, tmp_path, capsys, options, message):
    assert train(phantoms, tmp_path, "fold=0", *options) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("fold_0/*.onnx"))


def test_pretraining_is_shared_and_all_the_data_can_teach(phantoms, tmp_path):
    short = ("model.phantoms.pretrain_steps=2", "model.phantoms.pretrain_count=3")
    assert train(phantoms, tmp_path / "new", "init=null", "fold=0", *short) == 1
    assert (tmp_path / "new" / "pretraining" / "final.ckpt").exists()
    assert train(phantoms, tmp_path / "all", "data.split=all") == 0
    assert len(Run(tmp_path / "all").splits.folds[0].train) == 15


def test_starting_weights_never_come_from_a_fold_that_saw_the_test_images(phantoms, run, tmp_path, capsys):
    assert train(phantoms, tmp_path / "same", f"init={run}", "fold=3") == 0
    assert train(phantoms, tmp_path / "other", f"init={run}", "data.split_seed=1") == 2
    assert "would not be out of fold" in capsys.readouterr().err


def test_starting_weights_never_come_from_other_images_of_a_test_patient(run, tmp_path, capsys):
    assert cimtnet("simulate", "n=15", "seed=1", f"out={tmp_path / 'visit 2'}") == 0
    (tmp_path / "visit 2" / "cases.csv").write_text(
        "id,patient\n" + "".join(f"phantom_{n:04d},phantom_{(n + 1) % 15:04d}\n" for n in range(15))
    )
    options = (f"init={run}", "fold=0", "data.split_seed=1")
    assert train(tmp_path / "visit 2", tmp_path / "run", *options) == 2
    assert "other images of test patient" in capsys.readouterr().err


def test_allowed_overlap_shows_in_the_rows(own_phantoms, tmp_path):
    (own_phantoms / "cases.csv").write_text("id,patient\nphantom_0000,same\nphantom_0001,same\n")
    (lists := own_phantoms / "Folds" / "f0").mkdir(parents=True)
    for part, number in (("Train", 0), ("Test", 1), ("Val", 2)):
        (lists / f"{part}List.txt").write_text(f"phantom_000{number}")
    assert train(own_phantoms, tmp_path / "run", "data.allow_overlap=true") == 0
    rows = table(tmp_path / "run" / "results" / "ribbon" / "measurements.csv")
    assert [row["id"] for row in rows if row["trained_on"] == "yes"] == ["phantom_0001"]
