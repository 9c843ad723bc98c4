"""Painted disease, and plaque labels of the user's own."""

import json
import shutil

import numpy as np
import pytest
import torch

from cimtnet.core.errors import InputError
from cimtnet.datasets.plaque_labels import read_outlined_scans
from cimtnet.lightning import Example
from cimtnet.models.painting import paint_disease
from cimtnet.models.ribbon.vessel_map import MAPS
from cimtnet.models.ribbon.vessel_samples import cut_overview
from cimtnet.training.composing import ConfigSource, plain_config
from cimtnet.training.data import prepare_data
from cimtnet.training.settings import Settings
from tests.support import PIXELS, move_contour, picture, plain_phantom, train

LEFT, RIGHT, TOP, BOTTOM = 100, 199, 150, 189
CORNERS = [(LEFT, TOP), (RIGHT, TOP), (RIGHT, BOTTOM), (LEFT, BOTTOM)]


def box(value=255):
    mask = np.zeros_like(PIXELS)
    mask[TOP : BOTTOM + 1, LEFT : RIGHT + 1] = value
    return mask


def as_coco(folder, name="Plaque"):
    image = {"id": 1, "file_name": "a.png", "height": PIXELS.shape[0], "width": PIXELS.shape[1]}
    shape = {"id": 1, "image_id": 1, "category_id": 1, "segmentation": [(np.ravel(CORNERS) + 0.5).tolist()]}
    content = {"images": [image], "annotations": [shape], "categories": [{"id": 1, "name": name}]}
    (folder / "annotations.json").write_text(json.dumps(content))


def as_an_outline(folder):
    (folder / "masks").mkdir()
    np.savetxt(folder / "masks" / "a.txt", np.add(CORNERS, 1))


@pytest.mark.parametrize("write", [lambda folder: picture(folder / "masks" / "a.png", box()), as_coco, as_an_outline])
def test_each_kind_of_label_gives_the_same_plaque(tmp_path, write):
    picture(tmp_path / "images" / "a.png")
    write(tmp_path)
    ((plaque,),) = (scan.plaques for scan in read_outlined_scans(tmp_path, 0.06, ()))
    edges = *plaque.lines.li.x[[0, -1]], plaque.lines.li.y.mean() + 0.5, plaque.lines.ma.y.mean() - 0.5
    assert edges == pytest.approx((LEFT, RIGHT, TOP, BOTTOM), abs=1)


def test_an_outline_teaches_plaque_and_says_nothing_of_the_bulb(tmp_path):
    picture(tmp_path / "images" / "a.png")
    picture(tmp_path / "masks" / "a.png", box())
    (outlined,) = read_outlined_scans(tmp_path, 0.06, ())
    example = Example(outlined.recording.scan(), None, simulated=False, has_an_up=False, plaques=outlined.plaques)
    sample = cut_overview(example, np.random.default_rng(0))
    maps, known = (dict(zip(MAPS, sample[name], strict=True)) for name in ("maps", "known"))
    cell_mm2 = 0.25
    assert (maps["plaque"] * known["plaque"]).sum() * cell_mm2 == pytest.approx(6 * 2.4, rel=0.2)
    assert not known["bulb"].any()


def test_plaque_labels_train_and_an_image_without_one_is_named(phantoms, tmp_path, capsys):
    picture(tmp_path / "sick" / "images" / "a.png")
    picture(tmp_path / "sick" / "images" / "b.png", PIXELS[::, ::-1])
    picture(tmp_path / "sick" / "masks" / "a.png", box())
    options = "fold=0", f"data.plaques={tmp_path / 'sick'}", "data.mm_per_px=0.07"
    assert train(phantoms, tmp_path / "run", *options) == 2
    assert "b: it has no label" in capsys.readouterr().err
    picture(tmp_path / "sick" / "masks" / "b.png", box(0))
    assert train(phantoms, tmp_path / "run", *options) == 0


def test_a_fold_never_learns_plaque_on_its_held_out_images(phantoms, tmp_path):
    config = plain_config(ConfigSource().compose(["data.mm_per_px=0.07"]))
    data = Settings.read(config).data.model_copy(update={"root": [str(phantoms)]})
    scan = prepare_data(data).cases["phantom_0000"].scan()
    mask = np.zeros_like(scan.pixels)
    mask[100:130, 100:200] = 1
    picture(tmp_path / "images" / "renamed.png", scan.pixels)
    picture(tmp_path / "masks" / "renamed.png", mask)
    prepared = prepare_data(data.model_copy(update={"plaques": str(tmp_path)}))
    for index, fold in enumerate(prepared.splits.folds):
        assert bool(prepared.fold(index).plaques) == ("phantom_0000" in fold.train)


@pytest.mark.parametrize("seed", range(12))
def test_painted_lines_stay_in_order_and_the_scan_is_untouched(seed):
    phantom = plain_phantom(seed=2)
    before = phantom.scan.pixels.copy()
    painted = paint_disease(Example.traced(phantom.scan, phantom.truth), np.random.default_rng(seed), share=1)
    assert np.array_equal(phantom.scan.pixels, before)
    assert (painted.lumen.li.y < painted.wall.li.y).all() and (painted.wall.li.y < painted.wall.ma.y).all()
    plain = ~painted.on_plaque(painted.wall.li.x, "far")
    assert np.median((painted.wall.ma.y - painted.wall.li.y)[plain]) * 0.06 == pytest.approx(0.8, abs=0.1)


def test_the_readers_bias_is_solved_before_the_first_step_and_then_held(own_phantoms, tmp_path):
    for path in own_phantoms.rglob("*-MA.txt"):
        move_contour(path, deeper_px=2)
    assert train(own_phantoms, tmp_path / "run", "fold=0", "model.optimiser.lr=1e-3") == 0
    state = torch.load(tmp_path / "run" / "fold_0" / "last.ckpt")["state_dict"]
    assert state["networks.trace.reader"].ravel().tolist() == pytest.approx([0, 2 * 0.07], abs=0.025)


def test_an_outline_in_shares_of_the_image_and_an_unknown_class_are_refused(tmp_path):
    picture(tmp_path / "a" / "images" / "a.png")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    (tmp_path / "a" / "masks").mkdir()
    np.savetxt(tmp_path / "a" / "masks" / "a.txt", np.divide(CORNERS, PIXELS.shape[::-1]))
    as_coco(tmp_path / "b", "calcification")
    for folder, cause in (("a", "from 0 to 1"), ("b", "'calcification'; name every class")):
        with pytest.raises(InputError, match=cause):
            read_outlined_scans(tmp_path / folder, 0.06, ())
