"""What version 0.1.0 stored still opens, whole."""

import json
import tarfile
from pathlib import Path

import pytest

from cimtnet import predict
from cimtnet.results import format_1
from cimtnet.results.reading import read_record
from cimtnet.runs.run import Run
from tests.support import cimtnet, move_contour, table

NETWORK = ("model.network.widths=[8,8,12,12]", "model.method.min_confidence=0.5")
TRAINING = [
    *("train", "data.root=data", "out=run", "logger=csv", *NETWORK, "model.optimiser.lr=1e-4"),
    *("model.phantoms.pretrain_steps=1200", "model.phantoms.pretrain_count=300", "model.phantoms.count=8"),
    *("trainer.steps_per_epoch=2", "trainer.batch_size=4"),
]


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def means(folder):
    rows = table(Path(folder, "measurements.csv"))
    return {(row["id"], row["frame"]): float(row["cimt_mean_mm"]) for row in rows if row["cimt_mean_mm"]}


@pytest.mark.parametrize("device", ["cpu", "eager"])
def test_a_run_predicts_what_it_did(device):
    assert cimtnet("predict", "input=manifest.csv", "model=run", "folds=0", "out=now", f"device={device}") == 0
    assert len(means("finished")) >= 4
    assert means("now") == pytest.approx(means("finished"), abs=0.004)  # the text around a picture is blanked now


def test_a_run_ranks_reports_and_exports():
    assert cimtnet("rank", "runs=.") == 0
    assert table(Path("ranking.csv"))[0]["unfinished"] == "fold 1,2,3,4"
    assert cimtnet("report", "data.root=data", "results=run/fold_0/test/ribbon", "runs=run") == 0
    assert Path("report/figures/loss_curves.png").exists()
    assert cimtnet("export", "run=run", "out=model") == 0


def test_a_run_serves_as_init():
    options = ("init=run", "data.split=all", "model.phantoms.share=0", "trainer.steps_per_epoch=1", "logger=csv")
    assert cimtnet("train", "data.root=data", "out=new", *NETWORK, "model.optimiser.lr=1e-5", *options) == 0


def test_an_unfinished_run_goes_on(capsys):
    first_epoch = table(Path("run/fold_1/history.csv"))[0]
    assert cimtnet(*TRAINING) == 0
    assert Run(Path("run")).finished_folds() == [0, 1, 2, 3, 4]
    assert "pretraining epoch" not in capsys.readouterr().out
    assert table(Path("run/fold_1/history.csv"))[0]["train/loss"] == first_epoch["train/loss"]
    assert len(table(Path("run/results/ribbon/measurements.csv"))) == 6
    assert Path("run/report/index.html").exists()


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_results_open_whole_and_unchanged():
    before = contents("finished")
    with read_record(Path("finished")) as record:
        rows = [row | dict(entry.columns) for entry, derived in record.shown() for row in derived.frames]
    for now, then in zip(rows, table(Path("finished/measurements.csv")), strict=True):
        for name in ("id", "fold", "trained_on", "patient", "side", "pixels_hash"):
            assert now[name] == then[name]
        assert ("low confidence" in now["reason"]) == ("low confidence" in then["reason"])
        for name in ("cimt_mean_mm", "confidence", "segment_mean_mm"):
            assert now.get(name, 0) == pytest.approx(float(then[name] or 0), abs=0.002)
    assert contents("finished") == before


def test_an_interrupted_batch_goes_on():
    assert predict("data", "interrupted", "dual_dp", overlays=False).resumed == 3
    predict("data", "fresh", "dual_dp", overlays=False)
    assert means("interrupted") == pytest.approx(means("fresh"), abs=2e-4)
    assert len(means("fresh")) == 6


def test_a_rerun_loses_nothing_that_was_there():
    move_contour(edited := Path("finished/contours/data/images/phantom_0002-MA.txt"), 2)
    before = contents("finished")
    summary = predict("manifest.csv", "finished", "run", folds=[0])
    assert summary.spared[-1] == "contours/data/images/phantom_0002-MA.txt"
    assert edited.read_bytes() == before[edited]
    del before[Path("finished/results.json")]
    assert set(before.values()) <= set(contents("finished").values())
    predict("manifest.csv", "fresh", "run", folds=[0])
    assert table(Path("finished/measurements.csv")) == table(Path("fresh/measurements.csv"))


def test_the_change_of_the_shipped_models_convention_is_announced(capsys):
    header = json.loads(Path("finished/results.json").read_text())
    Path("finished/results.json").write_text(json.dumps(header | {"model": format_1.DEFAULT_MODEL}))
    for announced in (True, False):
        cimtnet("predict", "input=manifest.csv", "out=finished")
        assert ("reader=cyprus" in capsys.readouterr().err) == announced
