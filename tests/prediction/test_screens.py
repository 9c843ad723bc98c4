"""Whatever the scanner exported gives the right number, or a refusal that says why."""

import shutil

import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from cimtnet.calibration.ruler import find_ruler
from cimtnet.phantoms.not_ultrasound import doppler_spectrum
from cimtnet.phantoms.phantom import simulate
from tests.support import PIXELS, dicom, measure, picture, plain_phantom, save, table, ultrasound_region, write_manifest

SCALE = "mm_per_px=0.06"
HEIGHT, WIDTH = PIXELS.shape
WHOLE = (0, 0, WIDTH - 1, HEIGHT - 1)
TRUTH = plain_phantom(seed=2).truth


@pytest.fixture(scope="module", params=["default", "dual_dp"])
def model(request, tmp_path_factory):
    """The option that names a method, and what it reads on the clean frame."""
    picture(path := tmp_path_factory.mktemp("clean") / "a.png")
    (row,) = measure(path, path.with_name("out"), SCALE, f"model={request.param}")[1]
    return f"model={request.param}", float(row["cimt_mean_mm"])


def video(path, frames, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), 25, (WIDTH // 2 * 2, HEIGHT // 2 * 2))
    for frame in frames:
        writer.write(cv2.cvtColor(frame[: HEIGHT // 2 * 2, : WIDTH // 2 * 2], cv2.COLOR_GRAY2BGR))
    writer.release()
    return path


def with_streams(streams, syntax, photometric="MONOCHROME2", frames=None):
    data = dicom(
        PIXELS if photometric == "MONOCHROME2" else np.dstack([PIXELS] * 3),
        "RGB" if "YBR" in photometric else photometric,
    )
    data.file_meta.TransferSyntaxUID, data.PhotometricInterpretation = syntax, photometric
    data.NumberOfFrames, data.PixelData = frames or len(streams), encapsulate(streams)
    data["PixelData"].VR, data["PixelData"].is_undefined_length = "OB", True
    return data


def jpeg(pixels):
    return cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tobytes()


def in_a_functional_group(path):
    data, group, measures = dicom(PIXELS, regions=[]), Dataset(), Dataset()
    measures.PixelSpacing, group.PixelMeasuresSequence = [0.06, 0.06], [measures]
    data.SharedFunctionalGroupsSequence = [group]
    save(data, path)


def without_a_preamble(path):
    data = dicom(PIXELS)
    del data.file_meta
    data.save_as(path, implicit_vr=True)


def compressed(syntax):
    def write(path):
        (data := dicom(PIXELS)).compress(syntax)
        save(data, path)

    return write


def on_its_side(path):
    image = Image.fromarray(np.rot90(PIXELS))
    (exif := image.getexif())[274] = 6
    image.save(path, exif=exif)


def duplex():
    above = PIXELS[: int(TRUTH.ma.y.max()) + 60]
    return np.vstack([above, doppler_spectrum(np.random.default_rng(0), 220, WIDTH).clip(0, 255).astype(np.uint8)])


def tinted(*shares):
    return (PIXELS[..., None] * shares).astype(np.uint8)


def with_flow(pixels, lowest_px):
    """A box of colour from 3 mm above LI down to that far below it."""
    rows, li = np.arange(HEIGHT)[:, None], np.interp(np.arange(WIDTH), TRUTH.li.x, TRUTH.li.y, np.nan, np.nan)
    return np.where(((rows > li - 50) & (rows < li + lowest_px))[..., None], np.uint8([220, 30, 20]), pixels)


def on_a_screen_with_coloured_text():
    screen = np.pad(tinted(1, 1, 1), ((60, 0), (260, 0), (0, 0)))
    screen[4:30] = 20, 45, 110
    for line, text in enumerate(("General Hospital  L12-3", "F 8.0 / D 3.5", "G 52 / FR 31", "DR 110", "iClear 4")):
        cv2.putText(screen, text, (8, 22 + 50 * line), cv2.FONT_HERSHEY_SIMPLEX, 0.6, (250, 220, 40), 2)
    return screen


SAME = {
    "banner_and_coloured_text.png": lambda p: picture(p, on_a_screen_with_coloured_text()),
    "probe_below.dcm": lambda p: save(dicom(PIXELS[::-1], regions=[ultrasound_region(WHOLE, y_mm=-0.06)]), p),
    "coarse_icon.dcm": lambda p: save(
        dicom(PIXELS, regions=[ultrasound_region((0, 0, 30, 30), 0.9, 0.9), ultrasound_region(WHOLE)]), p
    ),
    "enhanced.dcm": in_a_functional_group,
    "IM1": without_a_preamble,
    "jpeg_ls.dcm": compressed(uid.JPEGLSLossless),
    "jpeg_2000.dcm": compressed(uid.JPEG2000Lossless),
    "labelled_rgb.dcm": lambda p: save(with_streams([jpeg(tinted(1, 1, 1))], uid.JPEGBaseline8Bit, "RGB"), p),
    "labelled_ybr.dcm": lambda p: save(dicom(tinted(1, 1, 1), "YBR_FULL"), p),
    "video.dcm": lambda p: save(
        with_streams([video(p.with_name(".mp4.mp4"), [PIXELS] * 3).read_bytes()], uid.MPEG4HP41, "YBR_PARTIAL_420", 3),
        p,
    ),
    "clip.mov": lambda p: video(p, [PIXELS] * 3),
    "clip.avi": lambda p: video(p, [PIXELS] * 3, "MJPG"),
    "on_its_side.tif": on_its_side,
    "preview.tif": lambda p: Image.fromarray(PIXELS[::4, ::4]).save(
        p, save_all=True, append_images=[Image.fromarray(PIXELS)]
    ),
    "duplex.png": lambda p: picture(p, duplex()),
    "sepia.png": lambda p: picture(p, tinted(1, 0.85, 0.6)),
    "blue.png": lambda p: picture(p, tinted(0.6, 0.8, 1)),
    "flow_in_the_lumen.png": lambda p: picture(p, with_flow(tinted(1, 1, 1), -25)),
}


def test_every_export_of_one_frame_reads_the_same(tmp_path, model):
    for name, write in SAME.items():
        write(tmp_path / name)
    _, rows = measure(tmp_path, tmp_path / "out", SCALE, model[0])
    assert len(rows) == len(SAME) + 6
    read = {(row["id"], row["reason"]): float(row["cimt_mean_mm"] or 0) for row in rows}
    assert read == pytest.approx(dict.fromkeys(read, model[1]), abs=0.03)


def text_screen(path):
    page = np.zeros((576, 768), np.uint8)
    for y in range(80, 500, 90):
        cv2.putText(page, "Name: SECRET, SAM", (40, y), cv2.FONT_HERSHEY_SIMPLEX, 0.7, 200)
        page[y + 10 : y + 24, 40:700] = 220
    picture(path, page)


def oblong(path):
    data = dicom(PIXELS, regions=[])
    data.PixelAspectRatio = [4, 3]
    save(data, path)


REFUSED = {
    "flow.png": (lambda p: picture(p, with_flow(tinted(1, 1, 1), 4)), "colour flow"),
    "flow_on_sepia.png": (lambda p: picture(p, with_flow(tinted(1, 0.85, 0.6), 4)), "colour flow"),
    "text.png": (text_screen, "no ultrasound picture"),
    "upside_down.png": (lambda p: picture(p, PIXELS[::-1]), "upside down"),
    "oblong.dcm": (oblong, "one number is not its scale"),
    "oblong_dots.png": (lambda p: Image.fromarray(PIXELS).save(p, dpi=(96, 72)), "one number is not its scale"),
    "halved.dcm": (lambda p: save(dicom(PIXELS[::2, ::2], regions=[ultrasound_region(WHOLE)]), p), "resized"),
    "coarse.dcm": (lambda p: save(dicom(PIXELS, x_mm=0.4, y_mm=0.4), p), "impossible"),
    "no_frames.dcm": (lambda p: save(with_streams([jpeg(PIXELS)], uid.JPEGBaseline8Bit, frames=-1), p), "-1 frames"),
    "cut.mp4": (lambda p: p.write_bytes(video(p, [PIXELS]).read_bytes()[:300]), "video that is damaged"),
    "playlist.avi": (lambda p: p.write_text("#EXTM3U\n#EXTINF:1,\nother.mp4\n"), "cannot be read"),
    "clip.wmv": (lambda p: p.write_bytes(b"0&"), "kind of video"),
}


def test_each_refusal_says_why_and_leaves_no_picture(tmp_path, model):
    for name, (write, _) in REFUSED.items():
        write(tmp_path / name)
    reasons = {row["id"]: row["reason"] for row in measure(tmp_path, tmp_path / "out", SCALE, model[0])[1]}
    for name, (_, words) in REFUSED.items():
        assert words in reasons.get(name, reasons.get(name.rpartition(".")[0])), name
    assert not list(tmp_path.glob("out/**/*.png"))


def test_a_damaged_frame_costs_that_frame_alone(tmp_path):
    save(with_streams([jpeg(PIXELS), b"\0\0", jpeg(PIXELS)], uid.JPEGBaseline8Bit), tmp_path / "a.dcm")
    _, rows = measure(tmp_path, tmp_path / "out")
    assert [bool(row["cimt_mean_mm"]) for row in rows] == [True, False, True]


def test_each_pane_of_a_split_screen_has_its_row(tmp_path, model):
    middle = int(TRUTH.li.x.mean())
    left = PIXELS[:, middle - 150 : middle + 150]
    picture(tmp_path / "dual.png", np.hstack([left, np.roll(left, 40, axis=0)]))
    regions = [ultrasound_region((0, 0, 299, HEIGHT - 1), 0.072, 0.072), ultrasound_region((300, 0, 599, HEIGHT - 1))]
    _, rows = measure(tmp_path / "dual.png", tmp_path / "one", SCALE, model[0])
    rows += measure(
        save(dicom(np.hstack([left, left]), regions=regions), tmp_path / "dual.dcm"), tmp_path / "two", model[0]
    )[1]
    assert [row["id"] for row in rows] == ["dual#1", "dual#2"] * 2
    assert [float(row["cimt_mean_mm"]) / model[1] for row in rows] == pytest.approx([1, 1, 1.2, 1], abs=0.07)


def test_rulers_of_many_designs_are_read_or_refused_and_never_misread():
    scans = [simulate([seed, 14]).scan for seed in range(100)]
    ratios = [5 / ruler.period_px / scan.spacing.y_mm for scan in scans if (ruler := find_ruler(scan.pixels))]
    assert len(ratios) > 40
    assert ratios == pytest.approx([1] * len(ratios), abs=0.02)


def test_each_scan_gets_its_own_scale_and_one_scale_for_all_is_refused(tmp_path, capsys):
    for name, period_px in (("a", 80), ("b", 64), ("c", 0)):
        screen = np.pad(PIXELS[:, int(TRUTH.li.x[0]) + 30 : int(TRUTH.li.x[-1]) - 30], ((0, 0), (0, 40)))
        screen[20 :: period_px or HEIGHT, -20:-12] = 230
        picture(tmp_path / "scans" / f"{name}.png", screen)
    assert measure(tmp_path / "scans", tmp_path / "out", SCALE)[0] == 2
    assert "80 px apart" in capsys.readouterr().err
    a, b, without = measure(tmp_path / "scans", tmp_path / "out", "ruler_mm=5")[1]
    assert [float(row["mm_per_px_y"]) for row in (a, b)] == pytest.approx([5 / 80, 5 / 64])
    assert "no ruler" in without["reason"]
    assert sorted(path.stem for path in tmp_path.glob("out/rulers/*")) == ["a", "b"]


@pytest.mark.parametrize("scanners", [1, 2])
def test_an_odd_scale_outside_the_sample_is_refused_alone(tmp_path, scanners):
    for index in range(30):
        screen = np.pad(PIXELS[:, int(TRUTH.li.x[0]) + 30 : int(TRUTH.li.x[-1]) - 30], ((0, 0), (0, 40)))
        right = -12 - 14 * (index % scanners)
        screen[20 :: 64 if index == 8 else 80, right - 8 : right] = 230
        picture(tmp_path / "scans" / f"{index:02d}.png", screen)
    _, rows = measure(tmp_path / "scans", tmp_path / "out", SCALE, "overlays=false")
    assert [row["id"] for row in rows if row["status"] == "refused"] == ["08"]
    assert "64 px apart and others' 80" in rows[8]["reason"]


def test_one_scale_filled_down_a_manifest_is_checked_as_the_option_is(tmp_path, capsys):
    for name, period_px in (("a", 80), ("b", 64)):
        screen = np.pad(PIXELS[:, int(TRUTH.li.x[0]) + 30 : int(TRUTH.li.x[-1]) - 30], ((0, 0), (0, 40)))
        screen[20::period_px, -20:-12] = 230
        picture(tmp_path / f"{name}.png", screen)
    header = "path,mm_per_px,override_scale"
    assert measure(write_manifest(tmp_path / "m.csv", header, "a.png,0.06,", "b.png,0.06,"), tmp_path / "out")[0] == 2
    assert "80 px apart in a.png and 64 px in b.png" in capsys.readouterr().err
    write_manifest(tmp_path / "m.csv", header, "a.png,0.06,", "b.png,0.06,yes")
    assert measure(tmp_path / "m.csv", tmp_path / "out")[0] == 0


@pytest.mark.parametrize("factor", [0.5, 2])
def test_a_batch_that_is_not_the_size_of_carotids_is_flagged_as_a_whole(phantoms, tmp_path, capsys, factor):
    scans = shutil.copytree(phantoms / "images", tmp_path / "scans")
    status, rows = measure(scans, tmp_path / "out", f"mm_per_px={0.07 * factor}", "overlays=false")
    assert (status, [row["id"] for row in rows if row["status"] == "ok"]) == (1, [])
    assert "is doubtful: their median" in capsys.readouterr().err
    measure(scans, tmp_path / "out", "mm_per_px=0.07", "overwrite=true")
    assert "is doubtful" not in capsys.readouterr().err


def test_real_rulers_and_a_wrong_scale(real_data, tmp_path):
    _, rows = measure(real_data / "cyprus", tmp_path / "out", "ruler_mm=5", "overlays=false")
    stated = [float((real_data / "cyprus" / "CF" / f"{row['id']}_CF.txt").read_text()) for row in rows]
    errors = [
        abs(float(row["mm_per_px_y"]) / cf - 1)
        for row, cf in zip(rows, stated, strict=True)
        if row["calibration"] == "ruler"
    ]
    assert (sum(error < 0.0305 for error in errors) >= 44, max(errors) < 0.05) == (True, True)
    for factor in (0.5, 2):
        lines = [
            f"{real_data}/cyprus/images/{r['id']}.tiff,{factor * cf},yes" for r, cf in zip(rows, stated, strict=True)
        ]
        (tmp_path / "m.csv").write_text("\n".join(["path,mm_per_px,override_scale", *lines]))
        _, wrong = measure(tmp_path / "m.csv", tmp_path / str(factor), "overlays=false")
        assert sum(row["status"] == "ok" for row in wrong) == 0


@pytest.mark.parametrize("method", ["default", "foam"])
def test_the_awkward_real_exports(real_data, tmp_path, method):
    folder = real_data / "awkward"
    rows = measure(folder / "scaled", tmp_path / "a", f"model={method}")[1]
    rows += measure(folder / "with_option", tmp_path / "b", "mm_per_px=0.060976", f"model={method}")[1]
    clean = next(float(row["cimt_mean_mm"]) for row in rows if row["id"] == "clean")
    for expected in table(folder / "expected.csv"):
        own = [row for row in rows if row["id"].partition("#")[0] == expected["file"].split("/")[1].partition(".")[0]]
        numbers, right = [float(row["cimt_mean_mm"]) for row in own if row["cimt_mean_mm"]], expected["right"]
        assert (
            bool(numbers) == (right != "refused") or "or refused" in right or (method, right) == ("foam", "measured")
        ), own
        if right.startswith("same"):
            assert numbers == pytest.approx([clean] * len(numbers), abs=0.03), expected
