"""Plaque is present, absent or not assessable, and a doubtful one waits for a reviewer."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from cimtnet import predict
from cimtnet.core.plaque import Plaque
from cimtnet.models.ribbon import plaques
from tests.support import (
    cimtnet,
    dicom,
    diseased_phantom,
    picture,
    plain_phantom,
    reviewing,
    rows_by_id,
    save,
    table,
    write_manifest,
)

SICK, WELL = diseased_phantom(), plain_phantom(seed=2)
TRUE = Plaque.of(SICK.plaques[0], SICK.scan.spacing, None, knows_the_site=True)
PICTURES = {"sick": SICK.scan.pixels, "well": WELL.scan.pixels, "blank": np.zeros((400, 400), np.uint8)}


def study(folder, *rows, **options):
    """Each row is a kind of picture, a patient and a side. The scans are named by their numbers."""
    for number, (kind, *_) in enumerate(rows):
        pixels = PICTURES[kind].copy()
        pixels[0, 0] = number
        picture(folder / f"{number}.png", pixels)
    cells = (f"{number}.png,0.06,{patient},{side}" for number, (_, patient, side) in enumerate(rows))
    predict(write_manifest(folder / "m.csv", "path,mm_per_px,patient,side", *cells), folder / "out", **options)
    return folder / "out"


def of_participants(out, *columns):
    return {row["patient"]: tuple(row[name] for name in columns) for row in table(out / "participants.csv")}


@pytest.fixture
def never_sure(monkeypatch):
    limits = replace(plaques.LIMITS, model=replace(plaques.LIMITS.model, sure_plaque=1.0))
    monkeypatch.setattr(plaques, "LIMITS", limits)


def test_each_scan_and_participant_says_present_absent_or_not_assessable(tmp_path):
    rows = [("sick", "A", "L"), ("well", "A", "R"), ("well", "B", "L"), ("well", "C", "L"), ("blank", "C", "R")]
    out = study(tmp_path, *rows)
    scans = [row["plaque"] for row in table(out / "measurements.csv")]
    assert scans == ["present", "absent", "absent", "absent", "not assessable"]
    assert of_participants(out, "plaque", "left_plaque", "right_plaque") == {
        "A": ("present", "present", "absent"),
        "B": ("absent", "absent", "not assessable"),
        "C": ("not assessable", "absent", "not assessable"),
    }
    (found,) = table(out / "plaques.csv")
    assert [found[name] for name in ("id", "patient", "wall", "counts")] == ["0", "A", "far", "yes"]
    assert float(found["height_mm"]) == pytest.approx(TRUE.height_mm, abs=0.3)
    assert float(found["area_mm2"]) == pytest.approx(TRUE.area_mm2, rel=0.3)


def test_a_method_that_looks_at_one_wall_never_says_absent(tmp_path):
    out = study(tmp_path, ("well", "A", "L"), model="dual_dp")
    assert of_participants(out, "plaque") == {"A": ("not assessable",)}


@pytest.mark.parametrize(("verdict", "outcome"), [("present", "present"), ("dismissed", "absent")])
def test_a_doubtful_plaque_waits_for_a_verdict_which_outlasts_another_reader(tmp_path, never_sure, verdict, outcome):
    out = study(tmp_path, ("sick", "A", "L"), ("well", "A", "L"), workers=1)
    with reviewing(out) as ann:
        ann.accept("0")
    assert of_participants(out, "plaque", "plaque_max_mm") == {"A": ("not assessable", "")}
    assert "0: a doubtful plaque waits for a reviewer" in table(out / "participants.csv")[0]["note"]
    with reviewing(out) as ann:
        ann.do("0", kind="plaque", index=0, verdict=verdict)
    assert of_participants(out, "plaque") == {"A": (outcome,)}
    predict(tmp_path / "m.csv", out, reader="cyprus", overwrite=True, workers=1)
    assert [(row["verdict"], row["judged_by"]) for row in table(out / "plaques.csv")] == [(verdict, "Ann")]


def test_a_rejected_scan_takes_its_plaque_along(tmp_path):
    out = study(tmp_path, ("sick", "A", "L"), ("well", "A", "L"))
    with reviewing(out) as ann:
        ann.reject("0", "wrong participant")
    assert of_participants(out, "plaque", "plaque_max_mm") == {"A": ("absent", "")}
    assert not (out / "plaques.csv").exists()


def test_a_correction_beside_a_plaque_leaves_it(tmp_path):
    out = study(tmp_path, ("sick", "A", "L"))
    before = table(out / "plaques.csv")
    with reviewing(out) as ann:
        ann.do("0", kind="left", x=ann.view("0")["frame"]["lines"]["left"] + 10)
    assert table(out / "plaques.csv") == before


def test_a_loop_has_one_set_of_plaques(tmp_path):
    save(dicom(np.stack([np.roll(SICK.scan.pixels, k % 2, axis=0) for k in range(6)])), tmp_path / "loop.dcm")
    predict(tmp_path / "loop.dcm", out := tmp_path / "out")
    assert (rows_by_id(out, "loops.csv")["loop"]["plaque"], len(table(out / "plaques.csv"))) == ("present", 1)
    with reviewing(out) as ann:
        ann.do("loop", frame=3, kind="plaque", index=0, verdict="dismissed")
    assert rows_by_id(out, "loops.csv")["loop"]["plaque"] != "present"
    assert not any("plaque" in row["reason"] for row in table(out / "measurements.csv"))


def test_a_forgotten_participants_plaque_is_gone(tmp_path):
    out = study(tmp_path, ("sick", "A", "L"), ("well", "B", "L"))
    assert cimtnet("forget", f"results={out}", "patient=A", "yes=true") == 0
    assert not (out / "plaques.csv").exists()


def test_a_rejection_for_plaque_is_no_absence_of_it(tmp_path):
    out = study(tmp_path, ("sick", "A", "L"), ("well", "A", "L"))
    with reviewing(out) as ann:
        ann.reject("0", "plaque or shadow")
    assert of_participants(out, "plaque", "left_plaque") == {"A": ("not assessable",) * 2}


def test_a_dismissal_keeps_the_cimt_and_outlasts_tracing_the_same_wall_again(tmp_path):
    out = study(tmp_path, ("sick", "A", "L"))
    before = of_participants(out, "cimt_mean_mm")
    x = (TRUE.left_mm + TRUE.right_mm) / 2 / 0.06
    li_px = float(SICK.truth.li.at(np.array([x]))[0])
    with reviewing(out) as ann:
        ann.do("0", kind="plaque", index=0, verdict="dismissed")
    assert of_participants(out, "cimt_mean_mm") == before
    with reviewing(out) as ann:
        ann.do("0", kind="vessel", at=(x, li_px - 25))
        ann.do("0", kind="drag", line="li", to=(x, li_px + 2), reach_mm=2, snap=False)
    assert [(row["verdict"], row["judged_by"]) for row in table(out / "plaques.csv")] == [("dismissed", "Ann")]


@pytest.mark.parametrize(("bobs", "outcome"), [("present", "present"), ("dismissed", "not assessable")])
def test_two_readers_verdicts_merge_where_they_agree(tmp_path, never_sure, bobs, outcome):
    anns_copy = study(tmp_path, ("sick", "A", "L"), workers=1)
    bobs_copy = shutil.copytree(anns_copy, tmp_path / "bob")
    for copy, name, verdict in ((anns_copy, "Ann", "present"), (bobs_copy, "Bob", bobs)):
        with reviewing(copy, name) as reader:
            reader.do("0", kind="plaque", index=0, verdict=verdict)
    cimtnet("merge", f"results=[{anns_copy},{bobs_copy}]", f"out={tmp_path / 'both'}")
    assert of_participants(tmp_path / "both", "plaque") == {"A": (outcome,)}
