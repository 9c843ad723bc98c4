"""Trainings that are stopped, starved, or spread over several processes."""

import os
import resource
import signal
import socket
import subprocess
import sys

import pytest
import torch

from benchmarks.timing import command
from cimtnet import load
from cimtnet.evaluation.summary import score_row, summarise
from cimtnet.lightning import load_fold
from cimtnet.runs.run import Run
from cimtnet.training.datamodule import HeldOutScan
from tests.support import QUICK, in_subprocess, table, train

PIPED = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def training(data, out, *options):
    return "train", *QUICK, "fold=0", f"data.root={data}", f"out={out}", *options


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGTERM, 143), (signal.SIGINT, 130)])
def test_a_stopped_training_fails_and_says_how_to_go_on(phantoms, tmp_path, stop, status):
    def hear_ctrl_c():  # a shell's background jobs ignore it
        signal.signal(signal.SIGINT, signal.default_int_handler)

    long = command(*training(phantoms, tmp_path, "trainer.max_epochs=999"))
    with subprocess.Popen(long, preexec_fn=hear_ctrl_c, **PIPED) as process:
        next(line for line in process.stdout if "epoch 2/999" in line)
        process.send_signal(stop)
        errors = process.communicate()[1]
    assert process.returncode == status
    assert "the same command continues" in errors


def test_a_failed_write_is_one_line(phantoms, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    done = in_subprocess(*training(phantoms, tmp_path), preexec_fn=small_files)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "free some space" in line) == (2, True)


def test_a_limit_on_threads_is_kept(phantoms, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert train(phantoms, tmp_path, "fold=0") == 0
    assert torch.get_num_threads() == 1


def test_compiled_code_runs_where_no_cache_can_be_written(tmp_path):
    script = "from cimtnet.compiled import compiled; print(compiled()(lambda: 42)())"  # numba cannot cache for -c
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "42\n"


def test_two_processes_validate_as_one_does(phantoms, tmp_path):
    done = in_subprocess(*training(phantoms, tmp_path, "trainer.devices=2", "trainer.precision=32"))
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("epoch 1/2") == 1
    method = load(tmp_path, folds=[0])
    alone = summarise([score_row(HeldOutScan(t, "none").predict(method), t) for t in load_fold(phantoms).val])
    together = table(tmp_path / "fold_0" / "history.csv")[Run(tmp_path).metrics(0)["best_epoch"]]
    assert together["val/images"] == "3"
    assert float(together["val/cimt_error_um"]) == pytest.approx(alone["cimt_error_um"], abs=0.1)


def test_a_rank_that_dies_at_start_up_is_named(phantoms, tmp_path):
    (tmp_path / "dying.py").write_text(
        "import os, pytorch_lightning as pl\n"
        "class Dies(pl.Callback):\n"
        "    def setup(self, trainer, *_, **__):\n"
        "        if trainer.global_rank == 1: os._exit(7)\n"
    )
    options = ("trainer.devices=2", "+callbacks.x._target_=dying.Dies")
    done = in_subprocess(*training(phantoms, "run", *options), cwd=tmp_path, timeout=200)
    assert done.returncode == 1
    assert "rank 1 died" in done.stderr


def test_two_slurm_nodes_fill_one_run_folder(phantoms, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    job = {"SLURM_JOB_ID": "1", "SLURM_JOB_NAME": "test", "SLURM_NTASKS": "2", "SLURM_NTASKS_PER_NODE": "1"}
    job |= {"SLURM_NNODES": "2", "SLURM_LOCALID": "0", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    arguments = command(*training(phantoms, tmp_path, "trainer.num_nodes=2", "logger=wandb"))
    nodes = [
        subprocess.Popen(arguments, env=os.environ | job | {"SLURM_PROCID": rank, "SLURM_NODEID": rank}, **PIPED)
        for rank in "01"
    ]
    (said, errors), _ = (node.communicate(timeout=200) for node in nodes)
    assert [node.returncode for node in nodes] == [0, 0], errors
    assert "each of 2 processes" in said
    assert Run(tmp_path).metrics(0)["test"]["found"] == 3
    assert len(list(tmp_path.glob("**/offline-run-*"))) == 1
