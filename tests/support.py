"""Inputs that several test files make."""

import csv
import subprocess

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage, generate_uid

from benchmarks.timing import command
from cimtnet.cli.main import main
from cimtnet.datasets.phantoms.phantom import simulate

PATIENT_NAME = "Secret^Sam"
# Fine-tuning from the shipped weights gives a model that works after a handful of steps.
QUICK = [
    *("init=default", "model.phantoms.share=0", "model.optimiser.lr=1e-5", "logger=csv", "trainer=cpu"),
    *("trainer.max_epochs=2", "trainer.steps_per_epoch=2", "trainer.batch_size=4", "trainer.workers=0"),
]


def cimtnet(*arguments):
    return main([str(argument) for argument in arguments])


def train(data, out, *options):
    return cimtnet("train", *QUICK, f"data.root={data}", f"out={out}", *options)


def in_subprocess(*arguments, **options):
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def table(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def plain_phantom(seed=0, **settings):
    plain = {"morphology": "straight", "thickness_mm": 0.8, "mm_per_px": 0.06, "plaque": False, "vein": False}
    return simulate(seed, **plain | {"bulb": False, "even": False} | settings)


PIXELS = plain_phantom(seed=2).scan.pixels


def picture(path, pixels=PIXELS):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def measure(source, out, *options):
    """The exit status of `cimtnet predict`, and its rows."""
    status = cimtnet("predict", f"input={source}", f"out={out}", *options)
    return status, table(out / "measurements.csv") if status < 2 else None


def move_contour(path, deeper_px):
    np.savetxt(path, np.loadtxt(path) + np.array([0, deeper_px]), "%.3f")


def ultrasound_region(box, x_mm=0.06, y_mm=0.06, spatial_format=1, units=3):
    region = Dataset()
    region.RegionSpatialFormat, region.RegionDataType = spatial_format, 1
    region.RegionLocationMinX0, region.RegionLocationMinY0 = box[:2]
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = box[2:]
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = units
    region.PhysicalDeltaX, region.PhysicalDeltaY = x_mm / 10, y_mm / 10
    return region


def dicom(pixels, photometric="MONOCHROME2", regions=None, **spacing):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    data.SOPClassUID, data.SOPInstanceUID, data.PatientName = (
        UltrasoundImageStorage,
        generate_uid(),
        PATIENT_NAME,
    )
    data.set_pixel_data(np.ascontiguousarray(pixels), photometric, 8 * pixels.itemsize)
    whole = (0, 0, data.Columns - 1, data.Rows - 1)
    data.SequenceOfUltrasoundRegions = [ultrasound_region(whole, **spacing)] if regions is None else regions
    return data


def save(data, path):
    data.save_as(path, enforce_file_format=True)
    return path
