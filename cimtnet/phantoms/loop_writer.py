"""Simulated loops on disk: a DICOM file each, and a manifest that holds their truth."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from cimtnet.core.measurement import measure_tracing
from cimtnet.core.stretches import longest_run
from cimtnet.core.tracing import Tracing
from cimtnet.io.tables import write_table
from cimtnet.phantoms.loop import Loop
from cimtnet.phantoms.writer import simulated_folder
from cimtnet.processes import cores

_TWO_DIMENSIONAL = _TISSUE = 1
_CENTIMETRES = 3


def write_loops(folder: Path, count: int, make: Callable[[int], Loop]) -> None:
    with simulated_folder(folder) as draft, ThreadPoolExecutor(min(cores(), 4)) as pool:
        rows = list(pool.map(lambda index: _write_loop(draft / f"loop_{index:04d}.dcm", make(index)), range(count)))
        write_table(draft / "manifest.csv", list(rows[0]), rows)


def _write_loop(path: Path, loop: Loop) -> dict[str, object]:
    write_dicom(path, loop)
    wall = loop.truth.wall
    assert wall.confidence is not None
    truth = measure_tracing(
        Tracing(wall.on(wall.li.x[longest_run(wall.confidence > 0.5)]), loop.truth.near), loop.spacing
    )
    onsets_s = [onset_s for onset_s in loop.pulse.onsets_s if 0 <= onset_s <= loop.times_s[-1]]
    return {
        "path": path.name,
        "true_cimt_mm": round(truth.cimt_mean_mm, 4),
        "true_lumen_mm": truth.lumen_mm and round(truth.lumen_mm, 3),
        "true_distension_mm": round(loop.distension_mm, 4),
        "true_heart_rate_bpm": round(loop.pulse.heart_rate_bpm, 1),
        "true_end_diastolic_frames": " ".join(f"{1 + onset_s / loop.times_s[1]:.1f}" for onset_s in onsets_s),
        "true_slipped_frames": " ".join(map(str, 1 + np.flatnonzero(loop.slipped))),
    }


def write_dicom(path: Path, loop: Loop) -> None:
    data, region = Dataset(), Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID, data.Modality = uid.UltrasoundMultiFrameImageStorage, "US"
    data.set_pixel_data(np.stack(list(loop.frames())), "MONOCHROME2", 8, generate_instance_uid=False)
    data.SOPInstanceUID = uid.generate_uid(entropy_srcs=[str(loop.seed)])
    data.FrameTime = f"{1000 * loop.times_s[1]:.4f}"
    region.RegionSpatialFormat, region.RegionDataType = _TWO_DIMENSIONAL, _TISSUE
    region.RegionLocationMinX0 = region.RegionLocationMinY0 = 0
    region.RegionLocationMaxX1, region.RegionLocationMaxY1 = data.Columns - 1, data.Rows - 1
    region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = _CENTIMETRES
    region.PhysicalDeltaX = region.PhysicalDeltaY = loop.spacing.y_mm / 10
    data.SequenceOfUltrasoundRegions = [region]
    data.save_as(path, enforce_file_format=True)
