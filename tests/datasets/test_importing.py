"""Every label is used or named, whatever tool wrote it."""

import json

import cv2
import nibabel
import nrrd
import numpy as np
import pytest
from PIL import Image

from cimtnet.datasets.checks import check_recordings
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.imaging.outlines import mask_of
from cimtnet.labels.matching import match_names
from tests.support import measure, picture, small_phantom

PHANTOM = small_phantom(2)
SHAPE, TRUE = PHANTOM.scan.pixels.shape, PHANTOM.truth
WALL = mask_of(TRUE, SHAPE) > 0
LUMEN = (mask_of(TRUE.shifted(-40, 0), SHAPE) > 0) & ~WALL
CLASSES = (1 * LUMEN + 2 * WALL).astype(np.uint8)


@pytest.fixture
def home(tmp_path):
    picture(tmp_path / "images" / "a.png", PHANTOM.scan.pixels)
    (tmp_path / "masks").mkdir()
    return tmp_path


def imported(home, *options, labels="masks"):
    return measure(home / "images", home / "out", "mm_per_px=0.1", f"contours={home / labels}", *options)


def is_the_wall(row):
    return (row["reason"], row["method"]) == ("", "contours") and abs(float(row["cimt_mean_mm"]) - 0.8) < 0.03


def palette(path, classes):
    image = Image.fromarray(classes)
    image.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    image.save(path.with_suffix(".png"))


def coloured(suffix, **options):
    colours = np.uint8([[0, 0, 0], [0, 0, 255], [255, 0, 0]])
    return lambda path, classes: Image.fromarray(colours[classes]).save(path.with_suffix(suffix), **options)


def grey(*values, dtype=np.uint8, suffix=".png", blur=0):
    def write(path, classes):
        pixels = np.array(values, dtype)[classes]
        Image.fromarray(cv2.GaussianBlur(pixels, (0, 0), blur) if blur else pixels).save(path.with_suffix(suffix))

    return write


def nifti(path, classes):
    nibabel.save(nibabel.Nifti1Image(classes.T[..., None], np.diag([-1, -1, 1, 1])), path.with_suffix(".nii.gz"))


def slicer(path, classes):
    """Cropped to its segments, and with a layer for each."""
    left, top, width, height = cv2.boundingRect(classes)
    box = classes[top : top + height, left : left + width].T[..., None]
    header = {"kinds": ["list", *["domain"] * 3], "Segmentation_ReferenceImageExtentOffset": f"{left} {top} 0"}
    for layer, name in enumerate(("Lumen", "Far wall")):
        header |= {f"Segment{layer}_Name": name, f"Segment{layer}_Layer": layer, f"Segment{layer}_LabelValue": 1}
    nrrd.write(str(path.with_suffix(".seg.nrrd")), np.uint8([box == 1, box == 2]), header)


MASKS = {
    "palette": (palette, "2"),
    "greys": (grey(0, 255, 128), "128"),
    "numbers": (grey(0, 1, 2), "2"),
    "16 bits": (grey(0, 1000, 2000, dtype=np.uint16), "2000"),
    "colours": (coloured(".png"), "#FF0000"),
    "nifti": (nifti, "2"),
    "slicer": (slicer, "far wall"),
}


@pytest.mark.parametrize("kind", MASKS)
def test_among_several_classes_the_wall_must_be_named(home, kind):
    write, wall_class = MASKS[kind]
    write(home / "masks" / "a", CLASSES)
    (row,) = imported(home)[1]
    assert "several classes" in row["reason"]
    assert wall_class.lower() in row["reason"].lower()
    assert "it has no class 9" in imported(home, "wall_class=9")[1][0]["reason"]
    assert is_the_wall(imported(home, f"wall_class={wall_class}")[1][0])


@pytest.mark.parametrize(
    "write",
    [
        *(write for write, _ in MASKS.values()),
        grey(0, 0, 255, suffix=".jpg"),
        grey(0, 0, 255, blur=1),
        grey(255, 0, 0),
        grey(0, 0, 1, dtype=np.float32, suffix=".tiff", blur=1),
        coloured(".jpg", subsampling=0),
    ],
)
def test_one_class_is_the_wall_however_it_is_saved(home, write):
    write(home / "masks" / "a", CLASSES * WALL)
    assert is_the_wall(imported(home)[1][0])


def test_two_classes_in_a_jpeg_are_not_taken_for_one(home):
    grey(0, 255, 128, suffix=".jpg")(home / "masks" / "a", CLASSES)
    assert "several classes" in imported(home)[1][0]["reason"]


@pytest.mark.parametrize("mask", [WALL[::-1], WALL[::-1, ::-1], np.roll(WALL, 30, axis=0), np.roll(WALL, -25, axis=0)])
def test_a_label_off_the_wall_is_flagged_and_refused_in_training(home, mask):
    picture(home / "masks" / "a.png", mask)
    assert imported(home)[1][0]["reason"] == "does not lie on a wall"
    recordings = find_traced_recordings([home / "images"], 0.1)
    assert "does not lie on a wall" in check_recordings(recordings, None)[1]["a"]
    assert not check_recordings(recordings, None, trust_labels=True)[1]


def test_a_label_that_fits_no_scan_is_named(home, capsys):
    picture(home / "masks" / "b.png", WALL)
    assert imported(home)[0] == 2
    assert "no label has the name of one scan (b against a)" in capsys.readouterr().err
    picture(home / "masks" / "a.png", WALL)
    (home / "masks" / "c.npy").touch()
    status, (row,) = imported(home)
    said = capsys.readouterr().err
    assert (status, is_the_wall(row), "b.png" in said, "c.npy" in said) == (1, True, True, True)
    (remark,) = find_traced_recordings([home / "images"], 0.1)[0].data_set.remarks(["masks"])
    assert "b.png" in remark


def test_two_labels_of_one_scan_are_refused(home):
    picture(home / "masks" / "a.png", WALL)
    nifti(home / "masks" / "a", CLASSES * WALL)
    assert "both label it" in imported(home)[1][0]["reason"]


@pytest.mark.parametrize(
    ("label", "scans", "scan"),
    [
        ("images/5d1c77e0-a.png", ["a", "b"], "a"),
        ("A_mask", ["a", "a_2"], "a"),
        ("a", ["scans/a", "scans/b"], "scans/a"),
        ("a", ["v1/a", "v2/a"], None),
        ("v2/a", ["v1/a"], None),
        ("7", ["007", "070"], "007"),
        ("case_1", ["case_1_0000"], "case_1_0000"),
        ("Zoe\u0308", ["Zo\u00eb"], "Zo\u00eb"),
        ("x", ["x_png.rf.1a", "x_png.rf.2b"], None),
    ],
)
def test_a_name_is_matched_only_where_one_scan_fits(label, scans, scan):
    match = match_names([label], {name: [name] for name in scans}).get(label)
    assert (match and match.scan) == scan


def write_coco(path, *names, traced=True):
    outline = np.r_[np.c_[TRUE.li.x, TRUE.li.y], np.c_[TRUE.ma.x, TRUE.ma.y][::-1]] + 0.5
    content = {
        "categories": [{"id": 1, "name": "IMC"}],
        "images": [{"id": k, "file_name": name, "height": SHAPE[0], "width": SHAPE[1]} for k, name in enumerate(names)],
        "annotations": [{"image_id": 0, "category_id": 1, "segmentation": [outline.ravel().tolist()]}] * traced,
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def test_a_name_that_stands_twice_is_refused_and_a_prefixed_one_is_matched(home, capsys):
    write_coco(home / "coco.json", "a.png", "a.png")
    assert "stands twice" in imported(home, labels="coco.json")[1][0]["reason"]
    write_coco(home / "coco.json", "images/5d1c77e0-a.png")
    assert is_the_wall(imported(home, labels="coco.json")[1][0])
    assert "matched by a similar name: images/5d1c77e0-a.png to a" in capsys.readouterr().err
    write_coco(home / "coco.json", "a.png", traced=False)
    assert imported(home, labels="coco.json")[0] == 2
    assert "CVAT's COCO export leaves polylines out" in capsys.readouterr().err


def test_the_subsets_of_a_cvat_export_are_one_source(tmp_path):
    for shift, subset in enumerate(("Train", "Test")):
        picture(tmp_path / "images" / subset / "a.png", np.roll(PHANTOM.scan.pixels, shift, axis=1))
        write_coco(tmp_path / "annotations" / f"instances_{subset}.json", "a.png")
    cases, problems = check_recordings(find_traced_recordings([tmp_path], 0.1), None)
    assert ([traced.id for traced in cases], problems) == (["Test/a", "Train/a"], {})
    assert all(map(is_the_wall, imported(tmp_path, labels="annotations")[1]))


@pytest.mark.parametrize(
    ("folder", "words"),
    [
        ("palette_two_classes", "several classes"),
        ("grey_two_classes", "several classes"),
        ("mask_upside_down", "does not lie on a wall"),
        ("mask_as_nifti", ""),
        ("coco_name_twice", "stands twice"),
        ("coco_prefixed_name", ""),
    ],
)
def test_the_reported_labels(real_data, tmp_path, folder, words):
    home = real_data / "reported" / folder
    labels = next(path for path in home.iterdir() if path.name != "scans")
    (row,) = measure(home / "scans", tmp_path / "out", "mm_per_px=0.060976", f"contours={labels}")[1]
    assert words in row["reason"] if words else float(row["cimt_mean_mm"]) == pytest.approx(0.843, abs=0.02)
