import numpy as np
import pytest

from cimtnet import measure_wall
from cimtnet.datasets.case_tables import MORPHOLOGIES
from cimtnet.evaluation.report.classes import morphology
from cimtnet.phantoms.phantom import simulate
from tests.support import cimtnet, plain_phantom, table


def test_the_seed_decides_the_phantom():
    assert simulate(3).scan.digest() == simulate(3).scan.digest() != simulate(4).scan.digest()


@pytest.mark.parametrize("thickness_mm", [0.3, 1.0, 2.5])
def test_the_truth_has_the_thickness_asked_for(thickness_mm):
    phantom = plain_phantom(thickness_mm=thickness_mm, morphology="inclined up")
    assert measure_wall(phantom.truth, phantom.scan.spacing).cimt_mean_mm == pytest.approx(thickness_mm, rel=0.15)


@pytest.mark.parametrize("shape", MORPHOLOGIES)
def test_the_report_recognises_each_morphology(shape):
    phantoms = [plain_phantom(seed, morphology=shape) for seed in range(7)]
    assert np.mean([morphology(p.truth, p.scan.spacing) == shape for p in phantoms]) > 0.5


def test_images_without_an_artery_have_no_contours(tmp_path):
    assert cimtnet("simulate", "n=4", "no_artery_share=0.5", f"out={tmp_path}") == 0
    assert [bool(row["true_cimt_um"]) for row in table(tmp_path / "cases.csv")] == [True, False, True, False]
    assert len(list(tmp_path.rglob("*-LI.txt"))) == 2


def test_simulating_never_writes_among_other_files(tmp_path):
    (tmp_path / "cases.csv").write_text("mine")
    assert cimtnet("simulate", "n=1", f"out={tmp_path}") == 2
    assert (tmp_path / "cases.csv").read_text() == "mine"
