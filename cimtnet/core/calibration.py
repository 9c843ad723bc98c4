"""The one chain that gives a scan its scale. A scale is never guessed, and two that disagree are refused."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from cimtnet.core.errors import InputError
from cimtnet.core.scan import Spacing

MmPerPx = float | tuple[float, float] | None
_TOLERANCE, _RULER_TOLERANCE = 0.02, 0.05
_DESCRIBED = {
    "ruler": "its ruler",
    "manifest": "its row in the table",
    "cf_file": "its CF file",
    "dicom": "its DICOM header",
    "mm_per_px": "the mm_per_px option",
}


@dataclass(frozen=True)
class Calibration:
    """`source` is "ruler", "manifest", "cf_file", "dicom" or "mm_per_px"."""

    spacing: Spacing
    source: str

    def __str__(self) -> str:
        x_mm, y_mm = self.spacing.x_mm, self.spacing.y_mm
        size = f"{y_mm:g}" if x_mm == y_mm else f"{x_mm:g} by {y_mm:g}"
        return f"{size} mm per pixel from {_DESCRIBED[self.source]}"


def agree(a: Spacing, b: Spacing, tolerance: float = _TOLERANCE) -> bool:
    return math.isclose(a.x_mm, b.x_mm, rel_tol=tolerance) and math.isclose(a.y_mm, b.y_mm, rel_tol=tolerance)


def as_spacing(mm_per_px: MmPerPx) -> Spacing | None:
    """From one number, or from (across, in depth)."""
    if mm_per_px is None:
        return None
    return Spacing(*mm_per_px) if isinstance(mm_per_px, tuple | list) else Spacing(mm_per_px, mm_per_px)


def choose_calibration(scales: Mapping[str, Spacing | None], why_none: str) -> Calibration:
    """`scales` is what each source gives. The first in the order of `_DESCRIBED` is used, if all agree."""
    given = [Calibration(spacing, source) for source in _DESCRIBED if (spacing := scales.get(source))]
    for first, second in combinations(given, 2):
        if not agree(first.spacing, second.spacing, _RULER_TOLERANCE if first.source == "ruler" else _TOLERANCE):
            raise InputError(
                f"{first} differs from {second}; remove the wrong one, or give the right one in a manifest "
                "with override_scale=yes"
            )
    if not given:
        raise InputError(f"{why_none}; give mm_per_px=..., ruler_mm=..., or a manifest with a mm_per_px column")
    return given[0]
