import cv2
import matplotlib.cbook
import numpy as np
import pytest
from PIL import Image

import cimtnet
from cimtnet import Scan, WallNotFoundError, measure_wall, read_scan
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
        with pytest.raises(WallNotFoundError):
            model.measure(read_scan(pixels, 0.06))


def test_it_knows_the_frames_it_was_trained_on(model, real_data, tmp_path, capsys):
    assert model.provenance(read_scan(real_data / "cyprus" / "images" / "cy_AAAAA.tiff")).trained_on
    assert support.cimtnet("train", "init=default", f"data.root={real_data / 'cyprus'}", f"out={tmp_path}") == 2
    assert "would not be out of fold" in capsys.readouterr().err
