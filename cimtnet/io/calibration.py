"""Where a scan's scale comes from. It is never guessed."""

import math
from dataclasses import dataclass
from pathlib import Path

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Region, Spacing
from cimtnet.io.text import parse_number, read_text

_TOLERANCE = 0.02


@dataclass(frozen=True)
class Calibration:
    """`source` is "manifest", "cf_file", "dicom" or "mm_per_px". `area` is where it holds; None is everywhere."""

    spacing: Spacing
    source: str
    area: Region | None = None


def agree(a: Spacing, b: Spacing) -> bool:
    return math.isclose(a.x_mm, b.x_mm, rel_tol=_TOLERANCE) and math.isclose(a.y_mm, b.y_mm, rel_tol=_TOLERANCE)


def as_spacing(mm_per_px: float | tuple[float, float] | None) -> Spacing | None:
    """From one number, or from (across, in depth)."""
    if mm_per_px is None:
        return None
    return Spacing(*mm_per_px) if isinstance(mm_per_px, tuple | list) else Spacing(mm_per_px, mm_per_px)


def read_cf(path: Path) -> Spacing:
    """A `<id>_CF.txt` file: one number, mm per pixel."""
    if not path.exists():
        raise InputError(f"{path}: the calibration is missing; write mm per pixel into that file")
    text = read_text(path).strip().strip("\"';,")
    try:
        return Spacing(*[parse_number(text)] * 2)
    except ValueError as error:
        raise InputError(f"{path}: {text[:30]!r} is not one number; write mm per pixel alone") from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def cf_file_of(image: Path) -> Path | None:
    """The calibration file of an image that lies in the CUBS layout, if it has one."""
    image = image.absolute()
    for folder in image.parents:
        if folder.name.lower() == "images":
            for name in ("CF", "cf"):
                if (path := folder.parent / name / f"{image.relative_to(folder).with_suffix('')}_CF.txt").exists():
                    return path
    return None


def choose_calibration(
    path: Path, header: list[Calibration] | str, listed: Spacing | None, blanket: Spacing | None
) -> list[Calibration]:
    """The manifest's value, else the file's own, else the blanket one. Several where DICOM regions disagree.

    `header` is what the file's header gives, or why it gives nothing.
    """
    if listed:
        return [Calibration(listed, "manifest")]
    cf_file = cf_file_of(path)
    own = [Calibration(read_cf(cf_file), "cf_file")] if cf_file else header
    if isinstance(own, str):
        if blanket:
            return [Calibration(blanket, "mm_per_px")]
        raise InputError(f"{path}: {own}; give mm_per_px=..., or a manifest with a mm_per_px column")
    for calibration in own:
        if blanket and not agree(spacing := calibration.spacing, blanket):
            raise InputError(
                f"{path}: its own calibration, {spacing.x_mm:g} by {spacing.y_mm:g} mm per pixel, differs from "
                f"mm_per_px={blanket.y_mm:g}; leave that option out, or give this file's value in a manifest"
            )
    return own
