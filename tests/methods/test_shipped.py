from dataclasses import replace

import cv2
import matplotlib.cbook
import numpy as np
import pytest
from PIL import Image

import cimtnet
from benchmarks.disease import burnt_in
from benchmarks.true_wall import measured
from cimtnet import Scan, Wall, WallNotFoundError, measure_wall, read_scan
from cimtnet.core.measurement import measure_tracing
from cimtnet.models.ribbon.fine_lines import FarStrip
from cimtnet.phantoms.phantom import simulate
from cimtnet.runs.run import SHIPPED
from tests import support
from tests.support import plain_phantom


@pytest.fixture(scope="module")
def model():
    return cimtnet.load("default")


def test_it_fits_in_5_mb():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 5e6


def test_thick_walls_read_thick(model):
    phantoms = [plain_phantom(seed, thickness_mm=mm) for seed, mm in enumerate(np.linspace(0.4, 2.4, 12))]
    true = [measure_wall(p.truth, p.scan.spacing).cimt_mean_mm for p in phantoms]
    read = [model.measure(p.scan).cimt_mean_mm for p in phantoms]
    assert np.polyfit(true, read, 1)[0] == pytest.approx(1, abs=0.05)


def test_it_does_not_trace_across_a_gap(model):
    scan = plain_phantom(seed=2).scan
    pixels, middle = scan.pixels.copy(), scan.width // 2
    pixels[:, middle - 40 : middle + 40] = 0
    assert middle not in model.measure(Scan(pixels, scan.spacing)).wall.columns


def test_text_and_a_photograph_are_refused(model):
    page = np.zeros((576, 768), np.uint8)
    for y in range(30, 576, 45):
        cv2.putText(page, "Carotid duplex report, page 1 of 2", (10, y), cv2.FONT_HERSHEY_SIMPLEX, 1.1, 255, 2)
    photograph = np.asarray(Image.open(matplotlib.cbook.get_sample_data("grace_hopper.jpg")))
    for pixels in (page, 255 - page, photograph):
        with pytest.raises((WallNotFoundError, cimtnet.InputError)):
            model.measure(read_scan(pixels, 0.06))


def test_it_knows_the_frames_it_was_trained_on(model, real_data, tmp_path, capsys):
    assert model.provenance(read_scan(real_data / "cyprus" / "images" / "cy_AAAAA.tiff")).trained_on
    assert support.cimtnet("train", "init=default", f"data.root={real_data / 'cyprus'}", f"out={tmp_path}") == 2
    assert "would not be out of fold" in capsys.readouterr().err


def test_it_answers_with_the_truth_unless_a_reader_is_named(model):
    scan = plain_phantom(seed=2).scan
    true, theirs = model.measure(scan), cimtnet.load(reader="cyprus").measure(scan)
    assert (true.tracing.reader, theirs.tracing.reader) == ("truth", "cyprus")
    assert 0.05 < true.cimt_mean_mm - theirs.cimt_mean_mm < 0.2
    assert theirs.lumen_mm == pytest.approx(true.lumen_mm)


def test_it_sees_the_whole_artery_and_stops_at_the_bulb(model):
    phantoms = [plain_phantom(seed, bulb=True) for seed in range(12)]
    close = right_lumens = 0
    for phantom in phantoms:
        result, true = model.measure(phantom.scan), phantom.tracing
        on_the_same_stretch = replace(true, wall=phantom.wall.on(result.wall.columns))
        true_mm = measure_tracing(on_the_same_stretch, result.spacing).lumen_mm
        right_lumens += result.lumen_mm == pytest.approx(true_mm, abs=0.2)
        if bulb := result.tracing.bulb:
            close += abs(bulb.start_px - true.bulb.start_px) * 0.06 < 2
            assert result.wall.li.x[0] >= bulb.start_px if bulb.on_left else result.wall.li.x[-1] <= bulb.start_px
    assert close >= 10
    assert right_lumens >= 9  # the others' near intima does not show


def test_a_zoom_without_the_near_wall_still_gets_its_cimt(model):
    changes_mm = []
    for phantom in map(plain_phantom, range(8)):
        zoom = phantom.scan.pixels[int(phantom.truth.li.y.min()) - 40 : int(phantom.truth.ma.y.max()) + 70]
        zoomed = model.measure(read_scan(zoom, 0.06))
        assert zoomed.lumen_mm is None
        changes_mm.append(abs(zoomed.cimt_mean_mm - model.measure(phantom.scan).cimt_mean_mm))
    assert np.median(changes_mm) < 0.015 and max(changes_mm) < 0.06


@pytest.mark.parametrize(("certain_px", "kept_px"), [(150, 150), (80, 300), (280, 280)])
def test_an_uncertain_wall_keeps_its_certain_part_if_a_segment_fits(certain_px, kept_px):
    x, scan = np.arange(300.0), read_scan(support.PIXELS, 0.1)
    li, ma, sure = np.full(300, 100.0), np.full(300, 107.0), np.ones(300)
    strip = FarStrip(scan, x, 1, sure, li, ma, sure, error_mm=np.where(x < certain_px, 0.03, 0.2))
    assert len(strip.certain_part(Wall.from_depths(x, li, ma)).li.x) == kept_px


def test_blur_raises_the_uncertainty(model):
    scan = plain_phantom(seed=2).scan
    blurred = Scan(cv2.GaussianBlur(scan.pixels, (0, 0), 3), scan.spacing)
    assert model.measure(blurred).uncertainty_mm > 1.3 * model.measure(scan).uncertainty_mm


def test_the_true_wall_of_another_simulator(model, real_data):
    truth = support.table(real_data / "waves" / "truth.csv")
    results = [model.measure(read_scan(real_data / "waves" / f"{row['id']}.png", 0.06)) for row in truth]
    assert np.mean([abs(r.cimt_mean_mm - float(row["wall_mm"])) for r, row in zip(results, truth, strict=True)]) < 0.025
    assert np.mean([abs(r.lumen_mm - float(row["lumen_mm"])) for r, row in zip(results, truth, strict=True)]) < 0.15


@pytest.mark.parametrize("method", ["default", "calex"])
def test_no_method_measures_a_wrong_view(tmp_path, method):
    for index in range(20):
        support.picture(tmp_path / f"{index}.png", simulate([index, 13], artery=False, mm_per_px=0.07).scan.pixels)
    _, rows = support.measure(tmp_path, tmp_path / "out", "mm_per_px=0.07", f"model={method}")
    assert sum(row["status"] != "refused" for row in rows) <= 2
    assert not any(row["status"] == "ok" for row in rows)
    assert any("cross-section" in row["reason"] for row in rows)


def test_a_plaque_seldom_passes_without_a_flag_and_is_seldom_invented(model):
    def flagged_for_plaque(plaque):
        phantoms = (simulate([57, index], plaque=plaque, thickness_mm=0.7) for index in range(40))
        return sum(bool(result and result.plaques) for result in (measured(model, each.scan) for each in phantoms))

    assert flagged_for_plaque(True) >= 34
    assert flagged_for_plaque(False) <= 2


def test_the_plaques_of_another_simulator(model, real_data):
    errors_mm = []
    for row in support.table(real_data / "waves-disease" / "truth.csv"):
        plaques = model.measure(read_scan(real_data / "waves-disease" / f"{row['id']}.png", 0.07)).plaques
        assert [each.verdict for each in plaques] == (["present"] if row["plaque"] else [])
        errors_mm += [abs(each.height_mm - float(row["plaque_mm"])) for each in plaques]
    assert sum(error_mm > 0.3 for error_mm in errors_mm) <= 1  # one calcified plaque hides its base


def test_real_disease_and_a_real_screen(real_data, tmp_path):
    support.measure(real_data / "patients" / "manifest.csv", tmp_path)
    rows = support.rows_by_id(tmp_path)
    assert rows["shadow"]["plaque"] == "present"
    assert "cross-section" in rows["across"]["reason"]
    assert rows["dark"]["status"] != "ok" and "cross-section" not in rows["dark"]["reason"]
    _, (by_ruler,) = support.measure(real_data / "patients" / "shadow.png", tmp_path / "ruler", "ruler_mm=5")
    assert float(by_ruler["mm_per_px_y"]) == pytest.approx(0.0584, rel=0.01)


@pytest.mark.parametrize("method", ["default", "dual_dp"])
def test_burnt_in_lines_never_move_a_number_that_is_ok(tmp_path, method):
    phantom = plain_phantom(seed=2)
    support.picture(tmp_path / "clean.png", phantom.scan.pixels)
    for number, (_, pixels) in enumerate(burnt_in(phantom.scan, phantom.truth, np.random.default_rng(0))):
        support.picture(tmp_path / f"drawn_{number}.png", pixels)
    clean, *drawn = support.measure(tmp_path, tmp_path / "out", "mm_per_px=0.06", f"model={method}")[1]
    assert sum("lines are drawn" in row["reason"] for row in drawn) >= 4
    for row in [clean, *(row for row in drawn if row["status"] == "ok")]:
        assert (row["status"], float(row["cimt_mean_mm"])) == (
            "ok",
            pytest.approx(float(clean["cimt_mean_mm"]), abs=0.05),
        )
