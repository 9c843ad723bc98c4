"""Inputs that several test files make."""

import csv
import subprocess
from contextlib import closing, contextmanager
from functools import cache
from itertools import count

import numpy as np
from PIL import Image
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import ExplicitVRLittleEndian, UltrasoundImageStorage, generate_uid

from benchmarks.timing import command
from cimtnet.cli.main import main
from cimtnet.core.measurement import measure_tracing
from cimtnet.core.stretches import longest_run
from cimtnet.editor import requests
from cimtnet.editor.session import ReviewSession
from cimtnet.phantoms.phantom import simulate
from cimtnet.results.folder import ResultsFolder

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
    return simulate(seed, **plain | {"bulb": False, "leaves_the_plane": False, "even": False} | settings)


@cache
def diseased_phantom():
    """The first with one large plaque on the far wall, 12 mm of plain wall beside it, and a usual lumen."""
    for seed in count():
        phantom = plain_phantom(seed, plaque=True)
        measured = measure_tracing(phantom.tracing, phantom.scan.spacing)
        plain_mm = 0.06 * len(measured.plaque[longest_run(~measured.plaque)])
        is_large = [each.wall for each in phantom.plaques] == ["far"] and (measured.plaque_max_mm or 0) > 2
        if is_large and plain_mm > 12 and measured.lumen_mm > 5:
            return phantom


PIXELS = plain_phantom(seed=2).scan.pixels


def split_screen():
    middle = int(plain_phantom(seed=2).truth.li.x.mean())
    left = PIXELS[:, middle - 150 : middle + 150]
    return np.hstack([left, np.roll(left, 40, axis=0)])


def picture(path, pixels=PIXELS):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def measure(source, out, *options):
    """The exit status of `cimtnet predict`, and its rows."""
    status = cimtnet("predict", f"input={source}", f"out={out}", *options)
    return status, table(out / "measurements.csv") if status < 2 else None


def write_manifest(path, header, *rows):
    path.write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
    return path


def rows_by_id(results, name="measurements.csv"):
    return {row["id"]: row for row in table(results / name)}


@cache
def small_phantom(seed):
    """Quick to read and to measure."""
    return plain_phantom(seed, mm_per_px=0.1)


class Reviewer:
    """A reader in the editor, without the browser."""

    def __init__(self, session, name, blind_round):
        self.session, self.who = session, {"reader": name, "blind_round": blind_round}

    def view(self, scan):
        return self.session.view(requests.Place(id=scan, **self.who))

    def do(self, scan, frame=None, **action):
        version = self.view(scan)["version"]
        return self.session.change(requests.Change(id=scan, frame=frame, version=version, action=action, **self.who))

    def accept(self, scan):
        return self.do(scan, kind="accepted")

    def reject(self, scan, note="poor image"):
        return self.do(scan, kind="rejected", note=note)

    def draw(self, scan, wall, thicker_px=0, frame=None):
        x = np.linspace(wall.li.x[5], wall.li.x[-5], 8)
        li, ma = (np.interp(x, line.x, line.y) for line in (wall.li, wall.ma))
        lines = {"first": np.c_[x, li].tolist(), "second": np.c_[x, ma + thicker_px].tolist()}
        return self.do(scan, frame, kind="draw", snap=False, **lines)

    def set_scale(self, scan, mm_per_px):
        ticks = mm_per_px and ((10, 10), (10, 110))
        self.session.rescale(requests.Rescale(id=scan, ticks=ticks, apart_mm=100 * (mm_per_px or 1), **self.who))


@contextmanager
def reviewing(results, name="Ann", blind_round=0):
    with ResultsFolder.open(results) as folder:
        if not folder.is_up_to_date:
            folder.rebuild()
        session = ReviewSession(folder)
        with closing(session.follower):
            yield Reviewer(session, name, blind_round)


def files_in(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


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
