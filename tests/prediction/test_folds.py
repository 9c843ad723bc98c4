import json
import os
import shutil

import pytest
import torch
from PIL import Image

from cimtnet import InputError, load, read_scan
from cimtnet.runs.run import Run
from tests.support import cimtnet, plain_phantom, table


@pytest.fixture
def moved(run, tmp_path):
    return shutil.copytree(run, tmp_path / "moved")


def test_each_image_is_measured_by_the_fold_that_held_it_out(moved, phantoms, tmp_path):
    assert cimtnet("predict", f"model={moved}", f"input={phantoms}", f"out={tmp_path / 'r'}") == 0
    rows = table(tmp_path / "r" / "measurements.csv")
    assert all(row["id"] in Run(moved).splits.folds[int(row["fold"])].test for row in rows)
    assert rows == table(moved / "results" / "ribbon" / "measurements.csv")


def test_pixels_identify_an_image_not_its_name(run, phantoms, tmp_path):
    name = Run(run).splits.folds[2].test[0]
    Image.open(phantoms / "images" / f"{name}.tiff").convert("RGB").save(tmp_path / "renamed.png")
    Image.fromarray(plain_phantom().scan.pixels).save(tmp_path / f"{name}.tiff")
    model = load(run)
    assert model.provenance(read_scan(tmp_path / "renamed.png", 0.07)).fold == "2"
    assert model.provenance(read_scan(tmp_path / f"{name}.tiff", 0.06)).fold == "0+1+2+3+4"
    assert load(run, folds=[0]).provenance(read_scan(tmp_path / "renamed.png", 0.07)).trained_on


def test_a_missing_fold_is_named_not_replaced(moved, phantoms):
    shutil.rmtree(moved / "fold_2")
    with pytest.raises(InputError, match="fold 2, which held this image out, is missing"):
        load(moved).measure(read_scan(phantoms / "images" / f"{Run(moved).splits.folds[2].test[0]}.tiff"))
    with pytest.raises(InputError, match=r"choose from \[0, 1, 3, 4\]"):
        load(moved, folds=[2])


def test_an_unknown_format_is_refused_by_name(moved):
    (moved / "run.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="format version 99"):
        load(moved)


def test_a_run_folder_cannot_run_code(moved, tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save(Payload(), moved / "fold_0" / "best.ckpt")
    with pytest.raises(InputError, match="not plain weights"):
        load(moved, device="eager")
    header = json.loads((moved / "run.json").read_text())
    header["config"]["model"] |= {"name": "os:mkdir", "_target_": "os.mkdir"}
    (moved / "run.json").write_text(json.dumps(header))
    with pytest.raises(InputError, match="no model 'os:mkdir'"):
        load(moved)
    assert not (tmp_path / "ran").exists()
