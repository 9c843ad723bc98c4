"""What every method promises."""

import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

import cimtnet
from cimtnet import Region, Scan, Spacing, Wall, WallNotFoundError
from cimtnet.core.prediction import predict_frame
from cimtnet.datasets.checks import check_recordings
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.evaluation.scores import score
from cimtnet.evaluation.summary import score_row, summarise
from cimtnet.imaging.contour_head import soft_mask
from cimtnet.imaging.grid import Axis
from cimtnet.io.conf import read_conf
from cimtnet.methods.registry import BASELINES, MODELS, model_class
from tests.support import plain_phantom

MASK_MODELS = ("dilated_unet", "dense_unet", "mask")


def painted_wall(slope=0.1):
    """A scan whose grey values are the answer: black lumen, mid-grey wall, white adventitia."""
    x, rows = np.arange(600.0), Axis(0, 1, 500)
    li = 250 + slope * (x - 300) + 3 * np.sin(x / 90)
    ma = li + 12.3 + np.sin(x / 50)
    grey = 127.5 * (soft_mask(rows, li, li + 999) + soft_mask(rows, ma, ma + 999))
    texture = np.random.default_rng(0).uniform(0, 30, grey.shape) * (1 - soft_mask(rows, li - 20, ma + 20))
    return Scan(np.abs(grey - texture).round().astype(np.uint8), Spacing(0.06, 0.06)), Wall.from_depths(x, li, ma)


def perfect(name):
    networks = {
        "far_wall": lambda grey: uniform_filter1d(grey, 31, axis=2),
        "wall": lambda grey: 1 - np.abs(2 * grey - 1),
    }
    return model_class(name)(networks, **read_conf(f"model/{name}")["model"]["method"])


@pytest.fixture(scope="module", params=[*BASELINES, *MODELS])
def case(request):
    """A method, a scan and its true wall. The mask models ship no weights, so perfect networks stand in."""
    if request.param in MASK_MODELS:
        return perfect(request.param), *painted_wall()
    phantom = plain_phantom(seed=2)
    return (
        cimtnet.load(request.param if request.param in BASELINES else "default"),
        phantom.scan,
        phantom.truth,
    )


def test_it_finds_the_wall_unaided(case):
    method, scan, truth = case
    scored = score(method.measure(scan).wall, truth, scan.spacing)
    assert scored.li_error_um < 150
    assert scored.abs_bias_um < 150
    assert scored.coverage > 0.7


def test_a_mirrored_scan_measures_the_same(case):
    method, scan, _ = case
    mirrored = Scan(scan.pixels[:, ::-1], scan.spacing)
    assert method.measure(mirrored).cimt_mean_mm == pytest.approx(method.measure(scan).cimt_mean_mm, abs=0.03)


def test_other_pixel_sizes_measure_the_same(case):
    method, scan, _ = case
    resized = Scan(cv2.resize(scan.pixels, None, fx=0.75, fy=1.5), Spacing(0.08, 0.04))
    assert method.measure(resized).cimt_mean_mm == pytest.approx(method.measure(scan).cimt_mean_mm, abs=0.04)


def test_it_stays_inside_a_region(case):
    method, scan, truth = case
    middle = int(truth.li.x.mean())
    x = method.measure(scan, Region(middle - 80, middle + 80)).wall.columns
    assert middle - 80 <= x[0] < middle - 40 < middle + 40 < x[-1] <= middle + 80


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((500, 600)),
        np.full((500, 600), 255),
        np.random.default_rng(0).integers(0, 256, (500, 600)),
        np.random.default_rng(0).integers(0, 256, (3, 2)),
        np.ones((1, 1)),
    ],
)
def test_it_refuses_what_is_no_scan(case, pixels):
    with pytest.raises(WallNotFoundError):
        case[0].measure(Scan(pixels.astype(np.uint8), Spacing(0.06, 0.06)))


@pytest.mark.parametrize("name", MASK_MODELS)
@pytest.mark.parametrize("slope", [0, 0.1, -0.4])
def test_a_perfect_map_returns_its_contours_within_5_um(name, slope):
    scan, truth = painted_wall(slope)
    scored = score(perfect(name).measure(scan).wall, truth, scan.spacing)
    assert scored.abs_bias_um < 5
    assert max(scored.li_error_um, scored.ma_error_um) < 10
    assert scored.coverage > 0.95


def test_baselines_and_the_shipped_model_need_no_torch(phantoms, tmp_path):
    script = f"""
import sys
sys.modules["torch"] = None
from cimtnet.cli.main import main
for name in {[*BASELINES, "default"]}:
    assert main(["predict", "model=" + name, "input=" + sys.argv[1], "out=" + name]) == 0
"""
    subprocess.run([sys.executable, "-c", script, phantoms / "images" / "phantom_0002.tiff"], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("*/contours/phantom_0002-LI.txt"))) == 7


@pytest.mark.parametrize("name", BASELINES)
def test_baselines_on_real_scans(real_data, name):
    cases, _ = check_recordings(find_traced_recordings([real_data / "cyprus"]), None)
    method = cimtnet.load(name)
    summary = summarise([score_row(predict_frame(method, t.scan()), t) for t in cases])
    assert summary["found"] >= 43
    assert summary["coverage"] >= 0.75
    assert summary["abs_bias_um"] <= 85
