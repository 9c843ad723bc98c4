"""The one chain that gives a scan its scale. A scale is never guessed, and two that disagree are refused."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Region, Spacing

MmPerPx = float | tuple[float, float] | None
_TOLERANCE = 0.02
_DESCRIBED = {
    "manifest": "its row in the table",
    "cf_file": "its CF file",
    "dicom": "its DICOM header",
    "mm_per_px": "the mm_per_px option",
}


@dataclass(frozen=True)
class Calibration:
    """`source` is "manifest", "cf_file", "dicom" or "mm_per_px". `area` is where it holds; None is everywhere."""

    spacing: Spacing
    source: str
    area: Region | None = None

    def __str__(self) -> str:
        x_mm, y_mm = self.spacing.x_mm, self.spacing.y_mm
        size = f"{y_mm:g}" if x_mm == y_mm else f"{x_mm:g} by {y_mm:g}"
        return f"{size} mm per pixel from {_DESCRIBED[self.source]}"


def agree(a: Spacing, b: Spacing) -> bool:
    return math.isclose(a.x_mm, b.x_mm, rel_tol=_TOLERANCE) and math.isclose(a.y_mm, b.y_mm, rel_tol=_TOLERANCE)


def as_spacing(mm_per_px: MmPerPx) -> Spacing | None:
    """From one number, or from (across, in depth)."""
    if mm_per_px is None:
        return None
    return Spacing(*mm_per_px) if isinstance(mm_per_px, tuple | list) else Spacing(mm_per_px, mm_per_px)


def choose_calibration(
    header: Sequence[Calibration] | str, *, listed: Spacing | None, cf_file: Spacing | None, option: Spacing | None
) -> list[Calibration]:
    """The first of `listed`, `cf_file`, the header's and `option`. Several where the header's areas differ in scale.

    `header` is what the file's header gives, or why it gives nothing.
    """
    own = [] if isinstance(header, str) else list(header)
    stated = [Calibration(s, source) for s, source in ((listed, "manifest"), (cf_file, "cf_file")) if s]
    for_all = [Calibration(option, "mm_per_px")] if option else []
    if stated:  # a stated scale picks the header's area
        own = [area for area in own if agree(area.spacing, stated[0].spacing)][:1] or own[:1]
    for first, second in combinations([*stated, *own, *for_all], 2):
        if first.source != second.source and not agree(first.spacing, second.spacing):
            raise InputError(
                f"{first} differs from {second}; remove the wrong one, or give the right one in a manifest "
                "with override_scale=yes"
            )
    if chosen := stated[:1] or own or for_all:
        return chosen
    raise InputError(f"{header}; give mm_per_px=..., or a manifest with a mm_per_px column")
