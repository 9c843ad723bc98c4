"""Masks, COCO and CVAT files, and several readers."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cimtnet import CimtError, InputError, Scan, Spacing, Wall, load, measure_wall, read_scan
from cimtnet.datasets.checks import check_recordings
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.imaging.outlines import mask_of, wall_of_mask, wall_of_polygon
from cimtnet.labels.on_a_wall import are_mirrored
from cimtnet.labels.source import LabelFiles
from cimtnet.runs.run import Run
from tests.support import cimtnet, dicom, measure, move_contour, picture, save, table, train

SPACING, SHAPE = Spacing(0.06, 0.06), (300, 400)
LI, MA = [(50.5, 100.5), (350.5, 130.5)], [(50.5, 112.5), (350.5, 142.5)]


def open_tracings(path):
    return LabelFiles([path], {"a": ["a"]})


def cimt_um(wall, spacing=SPACING):
    return 1000 * measure_wall(wall, spacing).cimt_mean_mm


@given(st.floats(-0.4, 0.4), st.floats(7, 30), st.floats(0, 1))
def test_a_mask_keeps_the_thickness(slope, thickness_px, phase):
    x = np.arange(40.0, 360)
    li = 130 + phase + slope * (x - 200) + 2 * np.sin(x / 40)
    wall = Wall.from_depths(x, li, li + thickness_px)
    assert cimt_um(wall_of_mask(mask_of(wall, SHAPE), SPACING)) == pytest.approx(cimt_um(wall), abs=15)


def test_real_tracings_keep_their_cimt_through_masks(real_data):
    scans, _ = check_recordings(find_traced_recordings([real_data / "cyprus"]), None)
    back = [wall_of_mask(mask_of(t.reference, (576, 768)), t.spacing) for t in scans]
    errors = [cimt_um(wall, t.spacing) - cimt_um(t.reference, t.spacing) for wall, t in zip(back, scans, strict=True)]
    assert np.abs(errors).mean() < 10


def test_the_slanted_ends_of_a_polygon_are_not_wall():
    outline = np.array([(50, 100), (350, 100), (320, 112), (80, 112)], float)
    assert cimt_um(wall_of_polygon(outline, SPACING)) == pytest.approx(720, abs=5)


def coco(*annotations):
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": "export/a.png", "height": SHAPE[0], "width": SHAPE[1]}],
            "categories": [{"id": label, "name": label} for label, _ in annotations],
            "annotations": [{"image_id": 7, "category_id": label, **content} for label, content in annotations],
        }
    )


def cvat(*shapes):
    elements = [
        f'<{kind} label="{label}" points="{";".join(f"{x},{y}" for x, y in at)}"/>' for kind, label, at in shapes
    ]
    image = f'<image name="a.png" width="400" height="300">{"".join(elements)}</image>'
    return f'<?xml version="1.0" encoding="utf-8"?><annotations>{image}</annotations>'


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("json", coco(("carotid", {"segmentation": [np.ravel(LI + MA[::-1]).tolist()]}))),
        ("json", coco(*((k, {"keypoints": [v for p in at for v in (*p, 2)]}) for k, at in (("MA", MA), ("LI", LI))))),
        ("xml", cvat(("polygon", "IMC", LI + MA[::-1]), ("polygon", "lumen", [(1, 1), (90, 1), (90, 9)]))),
        ("xml", cvat(("polyline", "media-adventitia", MA), ("polyline", "Far_LI", LI), ("polyline", "near LI", LI))),
        ("xml", cvat(("polyline", "line", MA), ("polyline", "line", LI))),
    ],
)
def test_annotations_count_from_the_corner_of_the_first_pixel(tmp_path, suffix, text):
    (path := tmp_path / f"labels.{suffix}").write_text(text)
    wall = open_tracings(path).valid_wall("a", SHAPE, SPACING)
    assert [line.at(np.array([50.0, 350])).tolist() for line in (wall.li, wall.ma)] == [[100, 130], [112, 142]]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.json", "[]", "not COCO"),
        ("a.json", coco(("IMC", {"segmentation": {"counts": "x", "size": SHAPE}})), "run-length"),
        ("a.xml", cvat(("polyline", "LI", LI)), "two lines labelled LI and MA"),
        ("a.xml", cvat(("polygon", "IMC", LI + MA)).replace("400", "800"), "800x300"),
    ],
)
def test_unclear_annotations_are_refused(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=words):
        open_tracings(tmp_path / name).valid_wall("a", SHAPE, SPACING)


@pytest.mark.parametrize(("rows", "words"), [([(50, 60), (150, 160)], "two walls"), ([(50, 150)], "no wall is")])
def test_a_mask_of_something_else_is_refused(tmp_path, rows, words):
    mask = np.zeros(SHAPE, np.uint8)
    for top, bottom in rows:
        mask[top:bottom] = 1
    picture(tmp_path / "A_mask.PNG", mask)
    with pytest.raises(CimtError, match=words):
        open_tracings(tmp_path).valid_wall("a", SHAPE, SPACING)


def test_a_sparse_tracing_whose_curves_cross_is_refused_before_training(own_phantoms):
    folder = own_phantoms / "LIMA-Profiles" / "GT-Phantom"
    (folder / "phantom_0000-LI.txt").write_text("10 100\n110 150\n120 150")
    (folder / "phantom_0000-MA.txt").write_text("10 102\n60 127\n110 152\n120 157")
    assert "LI lies below MA" in check_recordings(find_traced_recordings([own_phantoms]), None)[1]["phantom_0000"]


def test_written_masks_train_measure_and_enter_the_report(phantoms, tmp_path):
    truth = f"contours={phantoms / 'LIMA-Profiles' / 'GT-Phantom'}"
    _, rows = measure(phantoms, tmp_path / "r", truth, "masks=true", "cubs=true")
    assert (tmp_path / "r/cubs/LIMA-Profiles/Computerized-contours/phantom_0000-LI.txt").exists()
    mine = tmp_path / "mine"
    shutil.copytree(phantoms / "images", mine / "images")
    shutil.copytree(tmp_path / "r" / "masks", mine / "masks")
    save(dicom(read_scan(still := mine / "images/phantom_0000.tiff", 0.07).pixels, x_mm=0.07, y_mm=0.07), still)
    assert train(mine, tmp_path / "run", "fold=0") == 2
    assert train(mine, tmp_path / "run", "fold=0", "data.mm_per_px=0.07") == 0
    (mine / "masks" / "phantom_0001.png").unlink()
    _, again = measure(phantoms, tmp_path / "again", f"contours={mine / 'masks'}")
    assert again.pop(1)["status"] == "refused"
    del rows[1]
    assert [float(r["cimt_mean_mm"]) for r in again] == pytest.approx(
        [float(r["cimt_mean_mm"]) for r in rows], abs=0.02
    )
    assert cimtnet("report", f"data.root={phantoms}", f"results={mine / 'masks'}", f"out={tmp_path / 'report'}") == 0
    (ranked,) = table(tmp_path / "report" / "tables" / "ranking.csv")
    assert (ranked["found"], float(ranked["absolute_bias_um"]) < 10) == ("14", True)


def test_a_manifest_trains_and_its_patients_choose_the_fold(phantoms, tmp_path):
    scans = sorted((phantoms / "images").iterdir())
    (tmp_path / "m.csv").write_text("path;participant\n" + "".join(f"{p};P{n // 2}\n" for n, p in enumerate(scans)))
    assert train(tmp_path / "m.csv", tmp_path / "run", "trainer.max_epochs=1") == 0
    splits = Run(tmp_path / "run").splits
    picture(tmp_path / "new.png")
    (tmp_path / "new.csv").write_text("path,patient,mm_per_px\nnew.png,p3,0.06\n")
    (row,) = measure(tmp_path / "new.csv", tmp_path / "out", f"model={tmp_path / 'run'}")[1]
    assert "P3" in {splits.images[name]["patient"] for name in splits.folds[int(row["fold"])].test}
    assert row["trained_on"] == "no"


def test_each_reader_gets_an_offset(own_phantoms, tmp_path):
    profiles = own_phantoms / "LIMA-Profiles"
    for path in shutil.copytree(profiles / "GT-Phantom", profiles / "Thick").glob("*-MA.txt"):
        move_contour(path, 2)
    for path in profiles.glob("GT-Phantom/phantom_0003-*"):
        path.unlink()
    options = ("data.split=all", "data.reference=GT-Phantom", "data.readers=[Thick]")
    assert train(own_phantoms, tmp_path / "run", *options) == 0
    scan = read_scan(own_phantoms / "images" / "phantom_0002.tiff")
    own, thick = (load(tmp_path / "run", reader=reader).measure(scan) for reader in (None, "thick"))
    assert (own.tracing.reader, thick.tracing.reader) == ("GT-Phantom", "Thick")
    assert thick.cimt_mean_mm - own.cimt_mean_mm == pytest.approx(0.14, abs=0.03)
    with pytest.raises(InputError, match="choose from GT-Phantom"):
        load(tmp_path / "run", reader="Thin")


def test_a_slip_of_the_brush_does_not_halve_a_mask():
    mask = mask_of(Wall.from_depths(np.array([40.0, 360]), np.array([100.0, 130]), np.array([112.0, 142])), SHAPE)
    mask[:, 200:202] = 0
    assert len(wall_of_mask(mask, SPACING).columns) > 300


def test_labels_that_are_all_mirrored_are_known_together(real_data):
    scans, _ = check_recordings(find_traced_recordings([real_data / "cyprus"]), None)
    labelled = [(traced.scan(), traced.reference) for traced in scans[::3]]
    mirrored = [(Scan(scan.pixels[:, ::-1], scan.spacing), wall) for scan, wall in labelled]
    assert (are_mirrored(labelled), are_mirrored(mirrored)) == (False, True)
