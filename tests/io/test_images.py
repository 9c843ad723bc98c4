import struct
import zlib

import numpy as np
import pydicom
import pytest
from PIL import Image
from pydicom import examples, uid

from cimtnet import InputError, Spacing, read_scan, read_scans
from tests.support import dicom, save, ultrasound_region

GREY = np.random.default_rng(0).integers(0, 256, (40, 60), dtype=np.uint8)
RGB = np.dstack([GREY] * 3)


def shuffled_palette():
    image = Image.fromarray(255 - GREY).convert("P")
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    return image


@pytest.mark.parametrize(
    ("name", "image", "options"),
    [
        ("a.PNG", Image.fromarray(GREY), {}),
        ("a.bmp", Image.fromarray(RGB), {}),
        ("a.png", Image.fromarray(RGB).convert("RGBA"), {}),
        ("a.png", shuffled_palette(), {}),
        ("a.png", Image.fromarray(GREY.astype(np.uint16) * 257), {}),
        ("a.Tif", Image.fromarray(GREY.astype(np.uint16) * 16), {}),
        ("a.tiff", Image.fromarray(GREY), {"compression": "tiff_lzw"}),
        ("a.tiff", Image.fromarray(RGB), {"compression": "packbits"}),
    ],
)
def test_every_lossless_form_gives_the_same_pixels(tmp_path, name, image, options):
    image.save(tmp_path / name, **options)
    assert np.array_equal(read_scan(tmp_path / name, 0.06).pixels, GREY)


@pytest.mark.parametrize("array", [GREY, RGB, GREY / 255, GREY.astype(float), GREY.astype(np.int64)])
def test_arrays_give_the_same_pixels(array):
    assert np.array_equal(read_scan(array, 0.06).pixels, GREY)


def palette_dicom():
    data = dicom(255 - GREY, "PALETTE COLOR")
    for colour in ("Red", "Green", "Blue"):
        data.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
        data.add_new(
            f"{colour}PaletteColorLookupTableData",
            "OW",
            (np.arange(255, -1, -1) * 257).astype("<u2").tobytes(),
        )
    return data


def in_syntax(syntax):
    data = dicom(GREY)
    if syntax.is_compressed:
        data.compress(syntax)
    data.file_meta.TransferSyntaxUID = syntax
    return data


@pytest.mark.parametrize(
    "make",
    [
        lambda: dicom(GREY),
        lambda: dicom(255 - GREY, "MONOCHROME1"),
        lambda: dicom(RGB, "RGB"),
        lambda: dicom(np.dstack([GREY, *[np.full_like(GREY, 128)] * 2]), "YBR_FULL"),
        lambda: dicom(GREY.astype(np.uint16) * 257),
        palette_dicom,
        lambda: in_syntax(uid.RLELossless),
        lambda: in_syntax(uid.ImplicitVRLittleEndian),
        lambda: in_syntax(uid.DeflatedExplicitVRLittleEndian),
    ],
)
def test_every_dicom_form_gives_the_same_pixels_without_an_extension(tmp_path, make):
    scan = read_scan(save(make(), tmp_path / "IM0001"))
    assert np.array_equal(scan.pixels, GREY)
    assert scan.spacing.y_mm == pytest.approx(0.06)


@pytest.mark.parametrize("suffix", ["dcm", "tiff"])
def test_a_dark_frame_of_a_deep_loop_stays_dark(tmp_path, suffix):
    frames, path = np.stack([GREY // 16, GREY]).astype(np.uint16) * 16, tmp_path / f"a.{suffix}"
    first, second = map(Image.fromarray, frames)
    save(dicom(frames), path) if suffix == "dcm" else first.save(path, save_all=True, append_images=[second])
    assert np.array_equal([scan.pixels for scan in read_scans(path, 0.06)], [GREY // 16, GREY])


def test_bits_stored_sets_the_depth(tmp_path):
    data = dicom(GREY.astype(np.uint16) * 4)
    data.BitsStored, data.HighBit = 12, 11
    assert np.array_equal(read_scan(save(data, tmp_path / "a.dcm")).pixels, GREY // 4)


def test_lossless_jpeg_dicom(tmp_path):
    import gdcm

    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(save(dicom(GREY), tmp_path / "plain.dcm")))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(gdcm.TransferSyntax.JPEGLosslessProcess14_1))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(tmp_path / "jpeg.dcm"))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert pydicom.dcmread(tmp_path / "jpeg.dcm").file_meta.TransferSyntaxUID == uid.JPEGLosslessSV1
    assert np.array_equal(read_scan(tmp_path / "jpeg.dcm").pixels, GREY)


def test_the_scale_comes_from_the_tissue_region_not_the_first_one(tmp_path):
    regions = [ultrasound_region((0, 30, 59, 39), 2, 2, 3, 4), ultrasound_region((0, 0, 59, 29), 0.08, 0.05)]
    spacing = read_scan(save(dicom(GREY, regions=regions), tmp_path / "a.dcm")).spacing
    assert (spacing.x_mm, spacing.y_mm) == pytest.approx((0.08, 0.05))


def test_a_resized_dicom_that_kept_its_region_has_no_scale():
    with pytest.raises(InputError, match="overruns"):
        read_scans(examples.get_path("ybr_color"))
    with pytest.raises(InputError, match="manifest"):
        list(read_scans(examples.get_path("ybr_color"), 0.1))


def test_a_calibration_for_all_files_may_not_contradict_the_header(tmp_path):
    path = save(dicom(GREY), tmp_path / "a.dcm")
    assert read_scan(path, 0.0605).spacing == Spacing(0.06, 0.06)
    with pytest.raises(InputError, match="from the mm_per_px option"):
        read_scan(path, 0.063)


def test_calibration_is_never_guessed(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png", dpi=(400, 400))
    with pytest.raises(InputError, match=r"a\.png.*give mm_per_px"):
        read_scan(tmp_path / "a.png")


@pytest.mark.parametrize("side", [6000, 60000])
def test_an_oversized_image_is_refused_from_its_header(tmp_path, side):
    Image.fromarray(GREY).save(path := tmp_path / "a.png")
    data = bytearray(path.read_bytes())
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    path.write_bytes(data)
    with pytest.raises(InputError, match="over the limit"):
        read_scan(path, 0.06)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tiff", "bmp", "dcm"])
def test_a_truncated_file_is_refused_by_name(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    save(dicom(GREY), path) if suffix == "dcm" else Image.fromarray(GREY).save(path)
    path.write_bytes(path.read_bytes()[:-700])
    with pytest.raises(InputError, match=rf"a\.{suffix}: it is damaged"):
        read_scan(path, 0.06)
