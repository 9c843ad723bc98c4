"""The files of a measured frame: its contours, and on request its overlay, its mask and CUBS's layout."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import xxhash

from cimtnet.core.errors import InputError
from cimtnet.core.measurement import Measurement
from cimtnet.core.scan import Scan
from cimtnet.imaging.outlines import mask_of
from cimtnet.imaging.overlay import draw_overlay
from cimtnet.io.output_folder import Written, digest_of, stage
from cimtnet.io.profiles import profile_names, profile_text
from cimtnet.results.layout import file_stem, overlay_name, ruler_name
from cimtnet.results.result import ScanResult
from cimtnet.results.settings import Settings

# The upright frame of that number. It raises InputError where the scan's file cannot be had.
Pixels = Callable[[int], np.ndarray]


class FrameFile(NamedTuple):
    """A file that a scan may have. `made_from` changes with what it shows, and the files of a `bundle` go together."""

    name: str
    bundle: str
    made_from: str
    is_wanted: bool
    render: Callable[[], bytes]


def stage_files(
    folder: Path, result: ScanResult, settings: Settings, pixels: Pixels, present: Mapping[str, Written]
) -> list[Written]:
    """All that the scan is to have. Of the files `present`, any that is still true stays, asked for or not."""
    files = []
    for file in frame_files(result, settings, pixels):
        old = present.get(file.name)
        if old and old.made_from == file.made_from and digest_of(f"{folder}/{file.name}") == old.digest:
            files.append(old)
        elif file.is_wanted:
            with suppress(InputError):  # without its scan, it has no picture
                files.append(stage(folder, file.name, file.render(), file.bundle, file.made_from))
    return files


def frame_files(result: ScanResult, settings: Settings, pixels: Pixels) -> Iterator[FrameFile]:
    """A loop has the pictures of one frame."""
    entry = result.entry
    for index, measured in enumerate(result.measurements):
        if not measured:
            continue
        stem, made_from = file_stem(entry.id, index + 1, entry.frames), _token(entry.frame_hashes[index], measured)
        cubs_folder = f"cubs/LIMA-Profiles/Computerized-{result.predictions[index].method}"
        for folder, is_wanted in (("contours", True), (cubs_folder, settings.cubs)):
            for name, line in zip(profile_names(f"{folder}/{stem}"), (measured.wall.li, measured.wall.ma), strict=True):
                yield FrameFile(name, f"{folder}/{stem}", made_from, is_wanted, partial(profile_text, line))
        if measured.spacing.x_mm == measured.spacing.y_mm:  # a CF file holds one number
            yield FrameFile(f"cubs/CF/{stem}_CF.txt", "", made_from, settings.cubs, f"{measured.spacing.y_mm}\n".encode)
        if entry.shape:
            yield FrameFile(f"masks/{stem}.png", "", made_from, settings.masks, partial(_mask, measured, entry.shape))
        if index == result.shown:
            overlay = partial(_overlay, result, measured, pixels)
            yield FrameFile(overlay_name(stem), "", made_from, settings.overlays, overlay)
            if entry.ruler and result.lines.calibration == entry.calibration:
                yield FrameFile(ruler_name(entry.id), "", made_from, True, partial(_ruler, result, pixels))


def _token(frame_hash: str, measured: Measurement) -> str:
    token = xxhash.xxh3_64(f"{frame_hash} {measured.spacing} {measured.wall.li.x[0]}".encode())
    token.update(np.concatenate([measured.wall.li.y, measured.wall.ma.y]).data)
    token.update(repr(measured.plaques).encode() if measured.plaques else b"")
    return token.hexdigest()


def _mask(measured: Measurement, shape: tuple[int, int]) -> bytes:
    return _png(mask_of(measured.wall, shape))


def _overlay(result: ScanResult, measured: Measurement, pixels: Pixels) -> bytes:
    scan = Scan(pixels(result.shown + 1), measured.spacing, result.entry.area)
    return _png(draw_overlay(scan, measured.wall, plaques=measured.plaque_outlines))


def _ruler(result: ScanResult, pixels: Pixels) -> bytes:
    assert result.entry.ruler
    return _png(result.entry.ruler.picture(pixels(result.shown + 1)))


def _png(picture: np.ndarray) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()
