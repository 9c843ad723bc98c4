import errno
import gc
import os
import shutil
import subprocess
import time
import weakref

import cv2
import numpy as np
import pytest
from PIL import Image

from benchmarks.timing import command
from cimtnet import load, predict
from cimtnet.io import frames
from cimtnet.methods.classical.foam import Foam
from cimtnet.processes import process_pool, shared_by_pool
from cimtnet.results import frame_files
from tests.support import PATIENT_NAME, PIXELS, dicom, measure, picture, save, table


def test_every_file_has_its_row_and_none_overwrites_another(tmp_path, capsys):
    for name in ("a.png", "a.BMP", "b.png", "visit 2/b.png"):
        picture(tmp_path / name)
    save(dicom(PIXELS), tmp_path / "1.2.840.5")
    (tmp_path / "broken.jpg").write_bytes(b"not a picture")
    (tmp_path / "notes.txt").write_text("stray")
    for _ in range(2):  # the second time, the results lie inside the input
        status, rows = measure(tmp_path, tmp_path / "out", "mm_per_px=0,06")
        assert status == 1
        assert [row["id"] for row in rows] == ["1.2.840.5", "a.BMP", "a.png", "b", "broken", "visit 2/b"]
    assert "1 stray files skipped; 5 were done before" in capsys.readouterr().out
    refused = rows.pop(4)
    assert (refused["status"], refused["cimt_mean_mm"]) == ("refused", "")
    assert len({row["cimt_mean_mm"] for row in rows}) == 1
    assert [row["calibration"] for row in rows[:2]] == ["dicom", "mm_per_px"]
    assert (tmp_path / "out" / "overlays" / "visit 2" / "b.png").exists()
    written = [path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert not any(PATIENT_NAME.encode() in content for content in written)


def test_loops_give_a_row_a_frame_and_a_summary(tmp_path):
    stack = [PIXELS, np.zeros_like(PIXELS), PIXELS]
    save(dicom(np.stack(stack)), tmp_path / "a.dcm")
    Image.fromarray(PIXELS).save(tmp_path / "b.tif", save_all=True, append_images=map(Image.fromarray, stack[1:]))
    _, rows = measure(tmp_path, tmp_path / "out", "mm_per_px=0.06")
    assert [(row["frame"], row["status"] == "refused") for row in rows] == [
        ("1", False),
        ("2", True),
        ("3", False),
    ] * 2
    assert (tmp_path / "out" / "contours" / "a@0003-LI.txt").exists()
    loops = table(tmp_path / "out" / "loops.csv")
    assert [(loop["refused"], loop["cimt_median_mm"]) for loop in loops] == [("1", rows[0]["cimt_mean_mm"])] * 2


def test_oblong_pixels_with_their_own_scale(tmp_path):
    save(dicom(PIXELS), tmp_path / "a.dcm")
    save(dicom(cv2.resize(PIXELS, None, fx=0.5, fy=1.5), x_mm=0.12, y_mm=0.04), tmp_path / "b.dcm")
    plain, oblong = measure(tmp_path, tmp_path / "out")[1]
    assert float(oblong["cimt_mean_mm"]) == pytest.approx(float(plain["cimt_mean_mm"]), abs=0.03)


def test_a_manifest_calibrates_and_passes_columns(tmp_path):
    picture(tmp_path / "scans" / "a.png")
    save(dicom(PIXELS, x_mm=0.09, y_mm=0.09), tmp_path / "scans" / "b.dcm")
    (tmp_path / "m.csv").write_text(
        "Our study\nPath;MM per px;Patient;Side;left_px;right_px;Note;status;override_scale\n"
        "scans\\a.png;0,06;007;L;200;420;=1+1;x\nscans/b.dcm;0,06;007;Right;;;;;yes\n\n"
        "scans/a.png;60;8;L;;;;\nscans/a.png;;8;R;;;;\ngone.png;0,06;8;R;;;;\n"
    )
    status, (a, b, impossible, uncalibrated, gone) = measure(tmp_path / "m.csv", tmp_path / "out")
    assert status == 1
    assert (a["region"], a["Note"], a["manifest_status"]) == ("user", "'=1+1", "x")
    assert float(a["length_mm"]) <= 220 * 0.06
    assert (b["mm_per_px_y"], b["calibration"]) == ("0.06", "manifest")
    assert "impossible" in impossible["reason"]
    assert "give mm_per_px" in uncalibrated["reason"]
    assert gone["reason"].startswith("gone.png: No such file")


def test_given_contours_and_the_references_limits(phantoms, tmp_path):
    _, rows = measure(phantoms, tmp_path / "a", f"contours={phantoms / 'LIMA-Profiles' / 'GT-Phantom'}")
    true_um = [float(row["true_cimt_um"]) for row in table(phantoms / "cases.csv")]
    assert [1000 * float(row["cimt_mean_mm"]) for row in rows] == pytest.approx(true_um, abs=0.2)
    _, limited = measure(phantoms, tmp_path / "b", "region=reference", "overlays=false")
    assert {row["region"] for row in limited} == {"reference"}
    assert all(float(a["length_mm"]) <= float(b["length_mm"]) for a, b in zip(limited, rows, strict=True))
    assert not (tmp_path / "b" / "overlays").exists()


def test_other_results_are_never_overwritten_or_mixed_in(tmp_path, capsys):
    picture(tmp_path / "one" / "a.png")
    picture(tmp_path / "two" / "b.png", PIXELS[:, ::-1])
    out = tmp_path / "out"
    assert measure(tmp_path / "one", out)[0] == 1  # no calibration, so nothing to lose
    _, before = measure(tmp_path / "one", out, "mm_per_px=0.06")
    for source, *options in (
        ("one", "mm_per_px=0.07"),
        ("one", "mm_per_px=0.06", "model=foam"),
        ("two", "mm_per_px=0.06"),
    ):
        assert measure(tmp_path / source, out, *options)[0] == 2
        assert "overwrite=true" in capsys.readouterr().err
    assert table(out / "measurements.csv") == before
    assert measure(tmp_path / "two", out, "mm_per_px=0.06", "overwrite=true")[0] == 0
    assert [path.name for path in (out / "overlays").iterdir()] == ["b.png"]
    assert measure(tmp_path / "two", tmp_path / "one", "mm_per_px=0.06", "overwrite=true")[0] == 2


def test_a_killed_batch_resumes_to_the_same_table(phantoms, tmp_path):
    (scans := tmp_path / "scans").mkdir()
    for number in range(900):
        shutil.copy(phantoms / "images" / f"phantom_{number % 15:04d}.tiff", scans / f"{number}.tiff")
    options = ("mm_per_px=0.07", "overlays=false")
    killed = tmp_path / "killed"
    with subprocess.Popen(command("predict", f"input={scans}", f"out={killed}", *options)) as process:
        while process.poll() is None and len(list(killed.glob("contours/*"))) < 50:
            time.sleep(0.005)
        process.kill()
    assert not (killed / "measurements.csv").exists()
    assert predict(scans, killed, mm_per_px=0.07, overlays=False).resumed > 5
    assert table(killed / "measurements.csv") == measure(scans, tmp_path / "whole", *options)[1]


def test_a_file_that_crashes_its_decoder_costs_only_its_row(tmp_path, monkeypatch):
    for name in "abcdef":
        picture(tmp_path / f"{name}.png")
    open_image = frames.open_image
    monkeypatch.setattr(frames, "open_image", lambda path: os._exit(9) if path.stem == "c" else open_image(path))
    _, rows = measure(tmp_path, tmp_path / "out", "mm_per_px=0.06")
    assert [row["id"] for row in rows if row["status"] == "refused"] == ["c"]
    assert len(rows) == 6


def test_a_full_disk_stops_the_batch_with_a_remedy(tmp_path, monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    picture(tmp_path / "a.png")
    monkeypatch.setattr(frame_files, "stage", full)
    assert measure(tmp_path, tmp_path / "out", "mm_per_px=0.06")[0] == 2
    assert "free some space" in capsys.readouterr().err


def test_the_review_page_puts_doubt_first_and_keeps_names_as_text(tmp_path):
    picture(tmp_path / "a good one.png")
    picture(tmp_path / "z<b>#1.png")
    (tmp_path / "m.csv").write_text("path,left_px,right_px\na good one.png,,\nz<b>#1.png,250,380\n")
    measure(tmp_path / "m.csv", tmp_path / "out", "mm_per_px=0.06")
    page = (tmp_path / "out" / "review.html").read_text()
    assert page.index("z&lt;b&gt;#1") < page.index("a good one")
    assert 'src="overlays/z%3Cb%3E%231.png"' in page


def test_a_method_that_raises_anything_costs_one_row(tmp_path, monkeypatch):
    picture(tmp_path / "a.png")
    picture(tmp_path / "b.png", PIXELS[:, 1:])
    trace = Foam.trace
    monkeypatch.setattr(Foam, "trace", lambda *a: trace(*a) if a[1].width == PIXELS.shape[1] else 1 / 0)
    _, (good, bad) = measure(tmp_path, tmp_path / "out", "mm_per_px=0.06", "model=foam")
    assert good["cimt_mean_mm"]
    assert "ZeroDivisionError" in bad["reason"]
    monkeypatch.undo()
    assert measure(tmp_path, tmp_path / "out", "mm_per_px=0.06", "model=foam")[0] == 0


def test_no_scan_is_passed_over_in_silence(own_phantoms, tmp_path):
    picture(own_phantoms / "more" / "beside.png")
    picture(own_phantoms / "other" / "a.png")
    (own_phantoms / "other" / "results.json").write_text("{}")
    (own_phantoms / "visit.zip").write_bytes(b"PK")
    rows = {row["id"]: row for row in measure(own_phantoms, tmp_path / "out", "overlays=false")[1]}
    assert rows.keys() >= {"more/beside", "other/a", "phantom_0000"}
    assert "unzip it" in rows["visit.zip"]["reason"]


@pytest.mark.parametrize(("column", "outcome"), [("CF", "differs from"), ("Pixel size", "looks like a scale")])
def test_a_scale_under_another_name_is_never_passed_over(tmp_path, capsys, column, outcome):
    picture(tmp_path / "a.png")
    (tmp_path / "m.csv").write_text(f"path,{column}\na.png,0.045\n")
    assert measure(tmp_path / "m.csv", tmp_path / "out", "mm_per_px=0.06")[0] > 0
    assert outcome in capsys.readouterr().err


def test_a_cf_file_may_not_contradict_the_header(tmp_path):
    for part in ("images", "CF"):
        (tmp_path / "d" / part).mkdir(parents=True)
    save(dicom(PIXELS), tmp_path / "d" / "images" / "a.dcm")
    (tmp_path / "d" / "CF" / "a_CF.txt").write_text("0.07")
    (row,) = measure(tmp_path / "d", tmp_path / "out")[1]
    assert "0.07 mm per pixel from its CF file differs from 0.06" in row["reason"]


def test_a_worker_leaves_its_parents_garbage_alone():
    """It would wait for ever for the threads of a model in that garbage."""
    gc.disable()
    try:
        garbage = [model := load(threads=2)]
        garbage.append(garbage)
        is_alive = weakref.ref(model)
        del garbage, model
        with process_pool(1, shared=is_alive) as pool:
            assert pool.submit(collects_nothing_shared).result()
    finally:
        gc.enable()


def collects_nothing_shared():
    gc.collect()
    return shared_by_pool()() is not None
