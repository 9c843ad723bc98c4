"""Nothing goes stale, and nobody's work is lost."""

import os
import shutil
import sqlite3

import numpy as np
import pytest

from tests.support import PIXELS, cimtnet, dicom, measure, move_contour, picture, save

SCALE = "mm_per_px=0.06"


def test_a_file_is_known_by_its_content_not_its_date(tmp_path):
    picture(scan := tmp_path / "a.bmp")
    (before,) = measure(scan, tmp_path / "out", SCALE)[1]
    stat = scan.stat()
    picture(scan, np.roll(PIXELS, 9, axis=0)[:, ::-1])
    os.utime(scan, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert measure(scan, tmp_path / "out", SCALE)[1] == measure(scan, tmp_path / "fresh", SCALE)[1] != [before]
    with sqlite3.connect(tmp_path / "out" / "record.sqlite") as record:
        assert record.execute("SELECT count(*) FROM tracings").fetchone() == (2,)
        with pytest.raises(sqlite3.IntegrityError, match="only added"):
            record.execute("DELETE FROM tracings")


def test_a_changed_reference_changes_the_region(own_phantoms, tmp_path):
    options = ("region=reference", "overlays=false")
    before = measure(own_phantoms, tmp_path / "out", *options)[1]
    for path in own_phantoms.rglob("phantom_0002-*.txt"):
        np.savetxt(path, np.loadtxt(path)[:-60])
    after = measure(own_phantoms, tmp_path / "out", *options)[1]
    assert [a["id"] for a, b in zip(after, before, strict=True) if a != b] == ["phantom_0002"]


@pytest.mark.parametrize("model", ["default", "calex"])
def test_correcting_one_scan_leaves_the_others_as_they_were(phantoms, tmp_path, model):
    _, before = measure(phantoms, tmp_path / "first", f"model={model}")
    contours = f"contours={tmp_path / 'first' / 'contours'}"
    assert measure(phantoms, tmp_path / "second", contours)[1] == before
    move_contour(tmp_path / "first" / "contours" / "phantom_0002-MA.txt", 2)
    _, after = measure(phantoms, tmp_path / "second", contours)
    ((old, new),) = ((a, b) for a, b in zip(before, after, strict=True) if a != b)
    assert new["method"] == "contours"
    assert float(new["cimt_mean_mm"]) - float(old["cimt_mean_mm"]) == pytest.approx(0.14, abs=0.005)


def test_a_corrected_pair_alone_is_enough_and_a_loops_frame_follows_its_edits(tmp_path):
    picture(tmp_path / "scans" / "still.png")
    save(dicom(np.stack([PIXELS] * 3)), tmp_path / "scans" / "loop.dcm")
    _, before = measure(tmp_path / "scans", tmp_path / "first", SCALE)
    (fixed := tmp_path / "fixed").mkdir()
    for path in tmp_path.glob("first/contours/loop@0002-*"):
        shutil.copy(path, fixed)
    for moved_mm in (0.12, 0.24):
        move_contour(fixed / "loop@0002-MA.txt", 2)
        _, after = measure(tmp_path / "scans", tmp_path / "second", SCALE, f"contours={fixed}")
        change = [float(a["cimt_mean_mm"]) - float(b["cimt_mean_mm"]) for a, b in zip(after, before, strict=True)]
        assert change == pytest.approx([0, moved_mm, 0, 0], abs=0.002)


def test_a_changed_table_is_never_replaced(tmp_path, capsys):
    picture(tmp_path / "a.png")
    measure(tmp_path / "a.png", out := tmp_path / "out", SCALE)
    (out / "measurements.csv").write_text(mine := (out / "measurements.csv").read_text() + "checked by me\n")
    assert measure(tmp_path / "a.png", out, SCALE, "overwrite=true")[0] == 2
    assert "measurements.csv was changed" in capsys.readouterr().err
    assert (out / "measurements.csv").read_text() == mine


def test_reports_and_phantoms_follow_the_same_rule(tmp_path):
    data, report = tmp_path / "data", tmp_path / "report"
    simulate = ("simulate", "thickness_mm=0.8", f"out={data}")
    compare = ("report", f"data.root={data}", f"results={tmp_path / 'r'}", f"out={report}")
    assert cimtnet(*simulate, "n=3") == 0
    picture(data / "images" / "phantom_0009.png")
    assert cimtnet(*simulate, "n=2") == 0
    assert sorted(path.stem[-1] for path in (data / "images").iterdir()) == ["0", "1", "9"]
    (data / "images" / "phantom_0009.png").unlink()
    measure(data, tmp_path / "r")
    assert cimtnet(*compare) == 0
    picture(report / "figures" / "mine.png")
    assert cimtnet(*compare) == 0
    assert (report / "figures" / "mine.png").exists()
    for edited, command in ((data / "cases.csv", (*simulate, "n=2")), (report / "tables" / "ranking.csv", compare)):
        edited.write_text(mine := edited.read_text() + "mine\n")
        assert cimtnet(*command) == 2
        assert edited.read_text() == mine
