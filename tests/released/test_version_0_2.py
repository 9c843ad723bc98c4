"""What version 0.2.0 stored still opens, whole. README.md says what its readers did."""

import shutil
import tarfile
from pathlib import Path

import pytest
import torch

from cimtnet import load, predict, read_scan
from tests.released.as_init import weights_before_and_after
from tests.support import cimtnet, files_in, reviewing, rows_by_id, table, write_manifest

ANN = Path("ann")


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    with tarfile.open(Path(__file__).with_name("0.2.0.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)


def reviews(folder):
    return [(row["review"], row["reviewer"], row["calibration"]) for row in table(folder / "measurements.csv")]


def as_before(now, then):
    return [{name: row[name] for name in old} for row, old in zip(now, then, strict=True)]


@pytest.mark.parametrize("has_hidden_files", [True, False])
def test_a_reviewed_folder_opens_whole_and_a_lapsed_rejection_applies_again(capsys, has_hidden_files):
    if not has_hidden_files:
        (ANN / ".written.sqlite").unlink()
    before, (*rows, _) = files_in(ANN), table(ANN / "measurements.csv")
    assert cimtnet("tables", "results=ann") == 0
    assert "The numbers have changed for 1 scans in measurements.csv and 1 rows" in capsys.readouterr().err
    *others, lapsed = table(ANN / "measurements.csv")
    assert as_before(others, rows) == rows
    assert table(ANN / "loops.csv")[0]["review"] == "accepted"
    assert lapsed["reason"] == "rejected by Ann: poor image"
    after = files_in(ANN)
    assert after["format-2/measurements.csv"] == before["measurements.csv"]
    assert all(after[name] == before[name] for name in before if name.startswith("overlays") and name[-5] in "abd")


@pytest.mark.parametrize("folder", ["by_run", "imported"])
def test_other_folders_keep_their_rows(folder):
    before = table(Path(folder, "measurements.csv"))
    assert cimtnet("tables", f"results={folder}") == 0
    assert as_before(table(Path(folder, "measurements.csv")), before) == before
    assert predict("data", folder).moved == {}


def test_a_folder_takes_the_run_that_measured_it_and_then_outlives_it():
    assert predict("data", "by_run").moved == {}
    shutil.rmtree("run")
    shutil.copy("scans/a.png", "data/images/new.png")
    Path("data/CF/new_CF.txt").write_text("0.1")
    predict("data", "by_run")
    assert rows_by_id(Path("by_run"))["new"]["fold"] == "0"


def test_the_work_follows_the_scans_to_another_folder():
    cimtnet("tables", "results=ann")
    before = reviews(ANN)
    Path("scans").rename("moved")
    rows = Path("manifest.csv").read_text().replace("scans/", "moved/").splitlines()
    assert not predict(write_manifest(Path("moved.csv"), *rows), "ann").needs_attention
    assert reviews(ANN) == before


def test_a_correction_and_a_scale_can_be_taken_back():
    with reviewing(ANN) as ann:
        ann.do("scans/b", kind="discard")
        ann.set_scale("scans/d", None)
    rows = rows_by_id(ANN)
    assert (float(rows["scans/b"]["cimt_mean_mm"]), rows["scans/b"]["review"]) == (pytest.approx(0.8, abs=0.05), "")
    assert rows["scans/d"]["status"] == "refused"


def test_two_copies_merge_with_their_blind_readings():
    assert cimtnet("merge", "results=[ann,bob]", "out=both") == 1
    (dispute,) = table(Path("both/recheck.csv"))
    assert dispute == {"id": "scans/a", "why": "Ann edited it, but Bob rejected it (shadow)"}
    assert cimtnet("report", "data.root=both", "data.reference=Ann", "out=report") == 0
    overall = {row["method"]: row for row in table(Path("report/tables/overall.csv"))}
    assert float(overall["Bob"]["bias_um"]) == pytest.approx(200, abs=5)


def test_a_folder_of_format_1_that_was_reviewed_keeps_that():
    before = reviews(Path("upgraded"))
    assert cimtnet("tables", "results=upgraded") == 0
    assert reviews(Path("upgraded")) == before
    assert {"rejected", "accepted"} <= {review for review, *_ in before}


def test_a_run_predicts_what_it_did_and_knows_its_patients_in_any_spelling():
    predict("data", "now", "run", folds=[0])
    before = table(Path("by_run/measurements.csv"))
    assert as_before(table(Path("now/measurements.csv")), before) == before
    model, scan = load("run", folds=[0]), read_scan("scans/a.png", 0.1)
    assert [model.for_patient(patient).provenance(scan).trained_on for patient in ("7", "8")] == [True, False]


def test_a_run_lends_its_strips_to_todays_ribbon(capsys):
    old, new = weights_before_and_after("run")
    assert "learns from phantoms first" in capsys.readouterr().out
    for name in ("trace.unet.head.weight", "near.unet.head.weight"):
        assert torch.allclose(old[name], new[name])
