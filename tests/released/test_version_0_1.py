"""What version 0.1.0 stored still opens, whole."""

import tarfile
from pathlib import Path

import pytest
import torch

from cimtnet import predict
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.results.folder import read_record
from tests.editor.conftest import editor
from tests.released.as_init import weights_before_and_after
from tests.support import cimtnet, files_in, move_contour, reviewing, table

NETWORK = ("model.network.widths=[8,8,12,12]", "model.method.min_confidence=0.5")


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("0.1.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def means(folder):
    rows = table(Path(folder, "measurements.csv"))
    return {(row["id"], row["frame"]): float(row["cimt_mean_mm"]) for row in rows if row["cimt_mean_mm"]}


def test_a_run_predicts_what_it_did():
    assert cimtnet("predict", "input=manifest.csv", "model=run", "folds=0", "out=now") == 0
    assert len(means("finished")) >= 4
    assert means("now") == pytest.approx(means("finished"), abs=0.004)  # the text around a picture is blanked now


def test_a_run_ranks_reports_and_exports():
    assert cimtnet("rank", "runs=.") == 0
    assert table(Path("ranking.csv"))[0]["unfinished"] == "fold 1,2,3,4"
    assert cimtnet("report", "data.root=data", "results=run/fold_0/test/ribbon", "runs=run") == 0
    assert Path("report/figures/loss_curves.png").exists()
    assert cimtnet("export", "run=run", "out=model") == 0


def test_a_run_lends_its_far_strip_to_todays_ribbon():
    weights = weights_before_and_after("run", *NETWORK)
    old, new = (each["trace.unet.stem.0.weight"] for each in weights)
    assert torch.allclose(old, new)


def test_an_unfinished_run_is_not_trained_further(capsys):
    assert cimtnet("train", "data.root=data", "out=run", "logger=csv", *NETWORK) == 2
    assert "still predict and serve as init=" in capsys.readouterr().err


def test_a_half_done_batch_is_named_as_such(capsys):
    assert cimtnet("predict", "input=data", "model=dual_dp", "out=interrupted") == 2
    assert "half done" in capsys.readouterr().err


def test_results_open_whole_and_nothing_that_was_there_is_lost():
    old, before = table(Path("finished/measurements.csv")), files_in(Path("finished"))
    with read_record(Path("finished")) as record:
        assert record.ids() == list(dict.fromkeys(row["id"] for row in old))
    assert files_in(Path("finished")) == before

    assert cimtnet("tables", "results=finished") == 0
    for now, then in zip(table(Path("finished/measurements.csv")), old, strict=True):
        for name in ("id", "fold", "trained_on", "patient", "side", "pixels_hash"):
            assert now[name] == then[name]
        assert ("low confidence" in now["reason"]) == ("low confidence" in then["reason"])
        for name in ("cimt_mean_mm", "confidence", "segment_mean_mm"):
            assert float(now[name] or 0) == pytest.approx(float(then[name] or 0), abs=0.002)
    del before["results.json"]
    assert set(before.values()) <= set(files_in(Path("finished")).values())
    assert Path("finished/overlays/data/images/phantom_0001.png").exists()


def test_an_edited_contour_counts_and_stays():
    move_contour(edited := Path("finished/contours/data/images/phantom_0002-MA.txt"), 2)
    before, key = edited.read_bytes(), ("data/images/phantom_0002", "1")
    expected_mm = means("finished")[key] + 0.22
    predict("manifest.csv", "finished", "run", folds=[0])
    assert (edited.read_bytes(), means("finished")[key]) == (before, pytest.approx(expected_mm, abs=0.01))


def test_reviews_outlast_measuring_again_and_teach():
    with editor("finished", "input=manifest.csv"):
        pass
    with reviewing(Path("finished")) as ann:
        ann.reject("data/images/phantom_0001")
        ann.accept("data/images/phantom_0002")
    assert [each.scan().height > 0 for each in find_traced_recordings([Path("finished")])] == [True]
    assert not predict("manifest.csv", "finished", "run", folds=[0]).needs_attention
    assert [row["review"] for row in table(Path("finished/measurements.csv"))[:2]] == ["rejected", "accepted"]


def test_without_its_model_a_folder_keeps_its_lines_and_takes_no_new_scans(capsys):
    before = means("finished")
    assert cimtnet("predict", "input=manifest.csv", "out=finished") < 2
    assert means("finished") == pytest.approx(before, abs=0.002)
    Path("manifest.csv").write_text(Path("manifest.csv").read_text() + "data/images/phantom_0005.png\n")
    assert cimtnet("predict", "input=manifest.csv", "out=finished") == 2
    assert "phantom_0005 is new here" in capsys.readouterr().err
    assert cimtnet("predict", "input=manifest.csv", "out=finished", "model=default", "overwrite=true") < 2
    assert "The numbers have changed for 5 scans" in capsys.readouterr().err


def test_forgetting_reaches_the_files_that_were_set_aside():
    assert cimtnet("forget", "results=finished", "patient=P1", "yes=true") == 0
    gone = ["phantom_0002", "phantom_0003"]
    files = files_in(Path("finished"))
    assert not [name for name, content in files.items() for scan in gone if scan.encode() in name.encode() + content]
    assert [row["patient"] for row in table(Path("finished/format-1/participants.csv"))] == ["P0", "P2"]
