"""A person's work belongs to the scan, whatever becomes of its name, its file and its row."""

import json
import shutil

import numpy as np
import pytest

from cimtnet import Wall, __version__, predict
from cimtnet.phantoms.loop import simulate_loop
from cimtnet.phantoms.loop_writer import write_dicom
from cimtnet.runs import run
from tests.support import (
    cimtnet,
    files_in,
    measure,
    picture,
    reviewing,
    rows_by_id,
    small_phantom,
    split_screen,
    table,
    write_manifest,
)

HEADER = "path,mm_per_px,patient,side"
PHANTOMS = {name: small_phantom(seed) for name, seed in zip("abcde", range(2, 7), strict=True)}


def manifest(folder, scans="scans", mm_per_px=0.1, more=()):
    rows = [f"{scans}/{name}.tiff,{mm_per_px},P{name},L" for name in "abcd"]
    return write_manifest(folder / "m.csv", HEADER, *rows, *more)


def work(results):
    """By patient: what was decided, the thickness in pixels, and the scale's source."""
    return {
        row["patient"]: (
            row["review"],
            row["cimt_mean_mm"] and round(float(row["cimt_mean_mm"]) / float(row["mm_per_px_y"]), 1),
            row["calibration"],
        )
        for row in table(results / "measurements.csv")
        if row["patient"] != "Pe"
    }


@pytest.fixture(scope="module")
def reviewed_once(tmp_path_factory):
    home = tmp_path_factory.mktemp("study")
    for name, phantom in PHANTOMS.items():
        picture(home / "scans" / f"{name}.tiff", phantom.scan.pixels)
    measure(manifest(home), home / "out")
    with reviewing(home / "out") as ann:
        ann.accept("scans/a")
        ann.reject("scans/b", "wrong participant")
        ann.draw("scans/c", PHANTOMS["c"].truth, 3)
        ann.set_scale("scans/d", 0.09)
    return home


@pytest.fixture
def home(reviewed_once, tmp_path):
    return shutil.copytree(reviewed_once, tmp_path / "study")


def rename_the_folder(home):
    (home / "scans").rename(home / "exports")
    return manifest(home, "exports")


def move_the_manifest(home):
    return manifest(home / "scans", ".")


def add_a_row_from_elsewhere(home):
    picture(home.parent / "other" / "e.tiff", PHANTOMS["e"].scan.pixels)
    return manifest(home, more=["../other/e.tiff,0.1,Pe,L"])


def save_again(home):
    for name in "abcd":
        picture(home / "png" / f"{name}x.png", PHANTOMS[name].scan.pixels)
    return write_manifest(home / "m.csv", HEADER, *(f"png/{name}x.png,0.1,P{name},L" for name in "abcd"))


def sort_rows_with_one_id(home):
    rows = [f"scans/{name}.tiff,0.1,P{name},L,x" for name in "abcd"]
    measure(write_manifest(home / "m.csv", f"{HEADER},id", *rows), home / "out")
    return write_manifest(home / "m.csv", f"{HEADER},id", *rows[::-1])


def round_the_scale(home):
    return manifest(home, mm_per_px=0.1004)


@pytest.mark.parametrize(
    "change",
    [
        rename_the_folder,
        move_the_manifest,
        add_a_row_from_elsewhere,
        save_again,
        sort_rows_with_one_id,
        round_the_scale,
    ],
)
def test_all_work_applies_without_overwrite(home, change):
    before = work(home / "out")
    assert [review for review, *_ in before.values()] == ["accepted", "rejected", "edited", ""]
    summary = predict(change(home), home / "out")
    assert work(home / "out") == before
    assert (summary.refused, summary.needs_attention) == (1, False)


def test_a_second_copy_of_a_rejected_scan_is_rejected_too(tmp_path):
    picture(tmp_path / "scans" / "a.tiff")
    measure(tmp_path / "scans", tmp_path / "out", "mm_per_px=0.06")
    with reviewing(tmp_path / "out") as ann:
        ann.reject("a")
    picture(tmp_path / "scans" / "a.bmp")
    _, rows = measure(tmp_path / "scans", tmp_path / "out")
    assert [(row["id"], row["review"]) for row in rows] == [("a.bmp", "rejected"), ("a.tiff", "rejected")]


def test_rejecting_a_row_as_a_duplicate_leaves_the_other(home):
    measure(manifest(home, more=["scans/a.tiff,0.1,Pa,L"]), home / "out")
    with reviewing(home / "out") as ann:
        ann.reject("scans/a.tiff~2", "duplicate")
        ann.accept("scans/a.tiff")
    rows = rows_by_id(home / "out")
    assert [rows[name]["review"] for name in ("scans/a.tiff", "scans/a.tiff~2")] == ["accepted", "rejected"]


@pytest.mark.parametrize("option", ["model=foam", "reader=cyprus"])
def test_another_model_asks_for_another_look_at_acceptances_alone(home, capsys, option):
    before = work(home / "out")
    measure(home / "m.csv", home / "out", option, "overwrite=true")
    now, said = work(home / "out"), capsys.readouterr()
    assert (now["Pa"][0], now["Pb"], now["Pc"], now["Pd"][2]) == ("", before["Pb"], before["Pc"], "reviewer")
    assert "1 need another look" in said.out
    assert "look again at scans/a: Ann accepted other lines" in said.err
    assert "The numbers have changed for 2 scans" in said.err
    assert [row["id"] for row in table(home / "out" / "recheck.csv")] == ["scans/a"]
    measure(home / "m.csv", home / "out", "model=default", "reader=truth", "overwrite=true")
    assert work(home / "out") == before
    assert not (home / "out" / "recheck.csv").exists()


def test_an_acceptance_does_not_vouch_for_a_scale_that_makes_no_carotid(home):
    measure(manifest(home, mm_per_px=0.2), home / "out")
    row = rows_by_id(home / "out")["scans/a"]
    assert (row["review"], row["recheck"].startswith("Ann accepted it at another scale")) == ("accepted", True)
    assert table(home / "out" / "participants.csv")[0]["scans_used"] == "0"


def test_other_pixels_are_another_scan_and_the_work_on_the_old_one_is_announced(home, capsys):
    picture(home / "scans" / "b.tiff", PHANTOMS["e"].scan.pixels)
    assert measure(home / "m.csv", home / "out")[0] == 1
    assert "look again at scans/b: Ann rejected it (wrong participant)" in capsys.readouterr().err
    picture(home / "scans" / "b.tiff", PHANTOMS["b"].scan.pixels)
    measure(home / "m.csv", home / "out")
    assert work(home / "out")["Pb"][0] == "rejected"


def test_a_better_decoder_orphans_nothing(home, monkeypatch):
    from cimtnet.io import pictures

    page, before = pictures._page, work(home / "out")
    monkeypatch.setattr(pictures, "_page", lambda *arguments: page(*arguments) | 1)
    assert not predict(home / "m.csv", home / "out").needs_attention
    assert [work(home / "out")[patient] for patient in ("Pa", "Pb", "Pc")] == list(before.values())[:3]


def test_the_same_pixels_under_two_participants_count_for_neither_until_one_is_rejected(home, capsys):
    shutil.copy(home / "scans" / "a.tiff", home / "scans" / "copy.tiff")
    assert measure(manifest(home, more=["scans/copy.tiff,0.1,Pe,L"]), home / "out")[0] == 1
    assert "scans/copy is the same image, under another participant" in capsys.readouterr().err

    def used():
        rows = {row["patient"]: row["scans_used"] for row in table(home / "out" / "participants.csv")}
        return rows["Pa"], rows.get("Pe")

    assert used() == ("0", "0")
    with reviewing(home / "out") as ann:
        ann.reject("scans/copy", "wrong participant")
        ann.accept("scans/a")
    assert used() == ("1", "0")
    measure(home / "m.csv", home / "out")
    assert (used(), rows_by_id(home / "out")["scans/copy"]["review"]) == (("1", "0"), "rejected")
    measure(manifest(home), home / "out")
    assert used() == ("1", None)


def test_overwrite_changes_only_what_the_command_names(home):
    measure(home / "m.csv", home / "out", "reader=cyprus", "masks=true", "overwrite=true")
    cimtnet("tables", f"results={home / 'out'}", "protocol=ase")
    _, rows = measure(home / "m.csv", home / "out", "region=[5,900]", "overwrite=true")
    assert (rows[0]["protocol"], rows[0]["reader"], rows[0]["region"]) == ("ase", "cyprus", "user")
    assert (home / "out" / "masks" / "scans" / "a.png").exists()
    assert measure(home / "m.csv", home / "out", "region=none", "overwrite=true")[1][0]["region"] == "none"


@pytest.mark.parametrize("command", ["predict input=m.csv out=out overwrite=true", "tables results=out"])
@pytest.mark.parametrize("damage", ["unlink", "touch"])
def test_without_its_record_a_folder_is_left_alone(home, monkeypatch, capsys, command, damage):
    monkeypatch.chdir(home)
    (home / "out" / "record.sqlite").unlink()
    if damage == "touch":
        (home / "out" / "record.sqlite").touch()
    before = files_in(home / "out")
    assert cimtnet(*command.split()) == 2
    assert "record.sqlite, which holds the tracings and the reviews, is missing" in capsys.readouterr().err
    assert files_in(home / "out") == before


def test_a_copy_without_hidden_files_opens(home):
    copy = shutil.copytree(home / "out", home / "copy", ignore=shutil.ignore_patterns(".*"))
    assert cimtnet("tables", f"results={copy}", "protocol=ase") == 0
    assert work(copy) == work(home / "out")


@pytest.mark.parametrize("options", [["mm_per_px=0.1"], []])
def test_imported_lines_stay_when_their_scale_is_set_and_their_file_is_gone(home, options):
    measure(home / "scans" / "e.tiff", home / "first", "mm_per_px=0.1", "masks=true")
    measure(home / "scans" / "e.tiff", home / "second", f"contours={home / 'first' / 'masks'}", *options)
    (before,) = measure(
        home / "scans" / "e.tiff", home / "third", f"contours={home / 'first' / 'masks'}", "mm_per_px=0.1"
    )[1]
    shutil.rmtree(home / "first")
    with reviewing(home / "second") as ann:
        ann.set_scale("e", 0.11)
    (now,) = measure(home / "scans" / "e.tiff", home / "second")[1]
    assert (now["method"], now["calibration"]) == ("contours", "reviewer")
    assert float(now["cimt_mean_mm"]) == pytest.approx(1.1 * float(before["cimt_mean_mm"]), abs=0.002)


def test_a_scale_is_set_for_one_pane(tmp_path):
    picture(tmp_path / "dual.png", split_screen())
    measure(tmp_path / "dual.png", tmp_path / "out", "mm_per_px=0.06")
    with reviewing(tmp_path / "out") as ann:
        ann.set_scale("dual#2", 0.07)
    _, rows = measure(tmp_path / "dual.png", tmp_path / "out")
    assert [row["mm_per_px_y"] for row in rows] == ["0.06", "0.07"]


def test_a_loop_is_one_scan_and_its_corrected_end_diastolic_frames_count(tmp_path, capsys):
    write_dicom(tmp_path / "a.dcm", simulate_loop(1, frames=75, thickness_mm=0.8))
    measure(tmp_path / "a.dcm", out := tmp_path / "out")
    assert capsys.readouterr().out.startswith("1 ok, 0 flagged, 0 refused")
    (before,) = table(out / "loops.csv")
    mm_per_px = float(table(out / "measurements.csv")[0]["mm_per_px_y"])
    with reviewing(out) as ann:
        for frame in map(int, before["end_diastolic_frames"].split()):
            li, ma = (np.loadtxt(out / "contours" / f"a@{frame:04d}-{line}.txt") - 1 for line in ("LI", "MA"))
            ann.draw("a", Wall.from_depths(li[:, 0], li[:, 1] - 0.3 / mm_per_px, ma[:, 1]), frame=frame)
    (after,) = table(out / "loops.csv")
    for name in ("status", "end_diastolic_frames", "heart_rate_bpm", "distension_mm"):
        assert after[name] == before[name]
    assert float(after["cimt_mm"]) - float(before["cimt_mm"]) == pytest.approx(0.3, abs=0.03)


def test_the_header_names_the_version_and_the_limits(home):
    header = json.loads((home / "out" / "results.json").read_text())
    assert header["cimtnet_version"] == __version__
    assert header["protocol_details"]["limits"]["model"]["uncertainty_mm"] == 0.07


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Ships another model."""

    def ship():
        shipped = shutil.copytree(run.SHIPPED, tmp_path / "shipped")
        metrics = json.loads((shipped / "fold_0" / "metrics.json").read_text())
        metrics["readers"]["truth"]["ma_mm"] = 0.2
        (shipped / "fold_0" / "metrics.json").write_text(json.dumps(metrics))
        monkeypatch.setattr(run, "SHIPPED", shipped)

    return ship


@pytest.mark.parametrize("options", [[], ["model=default"], ["overwrite=true"]])
def test_a_study_goes_on_with_its_own_model_after_an_upgrade(home, upgrade, options):
    more = manifest(home, more=["scans/e.tiff,0.1,Pe,L"])
    expected = measure(more, shutil.copytree(home / "out", home / "without"))[1]
    upgrade()
    assert measure(more, home / "out", *options)[1] == expected
    upgraded = measure(more, home / "out", "model=default", "overwrite=true")[1]
    assert float(upgraded[-1]["cimt_mean_mm"]) - float(expected[-1]["cimt_mean_mm"]) == pytest.approx(0.2, abs=0.02)
