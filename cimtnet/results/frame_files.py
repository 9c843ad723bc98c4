"""The files of a measured frame: its contours, and on request its overlay, its mask and CUBS's layout."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import xxhash

from cimtnet.core.measurement import Measurement
from cimtnet.core.scan import Scan
from cimtnet.imaging.outlines import mask_of
from cimtnet.imaging.overlay import draw_overlay
from cimtnet.imaging.ruler import Ruler
from cimtnet.io.output_folder import Written, digest_of, stage
from cimtnet.io.profiles import profile_names, profile_text
from cimtnet.results.attempt import Attempt
from cimtnet.results.deriving import RecordingResult

# Decodes the upright frame of an attempt.
Pixels = Callable[[Attempt], np.ndarray]
# A file's name, its bundle, and how to make it if it is wanted.
_Possible = tuple[str, str, Callable[[], bytes] | None]


@dataclass(frozen=True)
class Extras:
    """Which files to write beside the contours."""

    overlays: bool = False
    masks: bool = False
    cubs: bool = False


def stage_files(
    folder: Path, result: RecordingResult, extras: Extras, pixels: Pixels | None, present: Mapping[str, Written]
) -> list[Written]:
    """All that the recording is to have. Of the files `present`, any that is still true stays, asked for or not."""
    files = []
    for scan, frame in ((pane, each) for pane in result.scans for each in pane.frames):
        if not (measured := frame.measurement):
            continue
        made_from = _token(frame.attempt, measured)
        possible = [*_tracing_files(frame.attempt, measured, extras)]
        if frame is scan.shown:
            possible += _pictures(frame.attempt, scan.frames[0].attempt.ruler, measured, extras, pixels)
        for name, bundle, render in possible:
            old = present.get(name)
            if old and old.made_from == made_from and digest_of(folder / name) == old.digest:
                files.append(old)
            elif render:
                files.append(stage(folder, name, render(), bundle, made_from))
    return files


def _token(attempt: Attempt, measured: Measurement) -> str:
    token = xxhash.xxh3_64(f"{attempt.pixels_hash} {attempt.spacing} {measured.wall.li.x[0]}".encode())
    token.update(np.concatenate([measured.wall.li.y, measured.wall.ma.y]).data)
    return token.hexdigest()


def _tracing_files(attempt: Attempt, measured: Measurement, extras: Extras) -> Iterator[_Possible]:
    stem, wall = attempt.stem, measured.wall
    profile_folders = {"contours": True, f"cubs/LIMA-Profiles/Computerized-{attempt.method}": extras.cubs}
    for folder, wanted in profile_folders.items():
        for name, line in zip(profile_names(f"{folder}/{stem}"), (wall.li, wall.ma), strict=True):
            yield name, f"{folder}/{stem}", partial(profile_text, line) if wanted else None
    square = measured.spacing.x_mm == measured.spacing.y_mm  # a CF file holds one number
    yield f"cubs/CF/{stem}_CF.txt", "", f"{measured.spacing.y_mm}\n".encode if extras.cubs and square else None
    yield f"masks/{stem}.png", "", partial(_mask, attempt, measured) if extras.masks and attempt.shape else None


def _pictures(
    attempt: Attempt, ruler: Ruler | None, measured: Measurement, extras: Extras, pixels: Pixels | None
) -> Iterator[_Possible]:
    """A loop has those of one frame."""
    overlay = partial(_overlay, pixels, attempt, measured) if extras.overlays and pixels else None
    yield overlay_name(attempt.stem), "", overlay
    if ruler:
        yield ruler_name(attempt.id), "", partial(_ruler, pixels, attempt, ruler) if pixels else None


def ruler_name(name: str) -> str:
    return f"rulers/{name}.png"


def _ruler(pixels: Pixels, attempt: Attempt, ruler: Ruler) -> bytes:
    return png(ruler.picture(pixels(attempt)))


def overlay_name(stem: str) -> str:
    return f"overlays/{stem}.png"


def _mask(attempt: Attempt, measured: Measurement) -> bytes:
    return png(mask_of(measured.wall, attempt.shape or ()))


def _overlay(pixels: Pixels, attempt: Attempt, measured: Measurement) -> bytes:
    return png(draw_overlay(Scan(pixels(attempt), measured.spacing, attempt.area), measured.wall))


def png(picture: np.ndarray) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()
