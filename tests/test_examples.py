"""The examples, run as their README says, but shorter."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from cimtnet.runs.run import Run
from tests.support import in_subprocess, table

WITHOUT_TORCH = "import sys; sys.modules['torch'] = None; from cimtnet.cli.main import main; sys.exit(main())"


@pytest.fixture
def examples(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "examples", tmp_path / "examples")


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_an_export_of_ones_own_network_needs_no_torch_no_source_and_names_no_patient(examples, phantoms, tmp_path):
    python("train_and_export.py", phantoms, "trainer.max_epochs=2", "model.network.width=8", cwd=examples)
    assert Run(examples / "runs" / "mine").config["model"]["loss"] == {"_target_": "mynet.SoftDice"}
    python("-c", WITHOUT_TORCH, "predict", "model=examples/model", f"input={phantoms}", "out=r", cwd=tmp_path)
    rows = table(tmp_path / "r" / "measurements.csv")
    assert any(row["cimt_mean_mm"] for row in rows)
    assert [r["cimt_mean_mm"] for r in rows] == [
        r["cimt_mean_mm"] for r in table(examples / "results/mine/measurements.csv")
    ]
    exported = b"".join(path.read_bytes() for path in (examples / "model").rglob("*.*"))
    assert b"phantom_0" not in exported
    assert os.fsencode(tmp_path.parent) not in exported


def test_the_command_for_ones_own_network(examples, phantoms):
    words = ("model=mask", "model.network._target_=mynet.Net", "+model.network.width=4", "+trainer.fast_dev_run=true")
    done = in_subprocess("train", *words, f"data.root={phantoms}", cwd=examples)
    assert "fast_dev_run passed" in done.stdout, done.stderr


def test_ones_own_trainer(examples, phantoms):
    done = python("own_trainer.py", phantoms, "model.phantoms=null", cwd=examples)
    assert "test/cimt_error_um" in done.stdout
    assert len(list(examples.glob("lightning_logs/*/checkpoints/*.ckpt"))) == 1


def test_a_model_and_a_baseline_from_another_package(examples, phantoms):
    plugin = examples / "plugin"
    (installed := plugin / "my_methods-1.0.dist-info").mkdir()  # as pip would write it
    (installed / "METADATA").write_text("Name: my-methods\nVersion: 1.0\n")
    groups = tomllib.loads((plugin / "pyproject.toml").read_text())["project"]["entry-points"]
    lines = [f"[{group}]\n{name} = {path}\n" for group, points in groups.items() for name, path in points.items()]
    (installed / "entry_points.txt").write_text("".join(lines))
    where = {"cwd": examples, "env": os.environ | {"PYTHONPATH": str(plugin)}}

    options = ("model=columns", "baselines=steepest", "data.split=all", "trainer.max_epochs=2", "logger=csv")
    done = in_subprocess("train", *options, f"data.root={phantoms}", "out=run", **where)
    assert done.returncode == 0, done.stderr
    for model, name in (("run", "columns"), ("steepest", "steepest")):
        python("-c", WITHOUT_TORCH, "predict", f"model={model}", f"input={phantoms}", f"out={name}", **where)
        assert {row["method"] for row in table(examples / name / "measurements.csv") if row["cimt_mean_mm"]} == {name}
