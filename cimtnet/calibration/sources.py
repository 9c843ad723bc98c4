"""The one chain that gives a scan its scale. A scale is never guessed, and two that disagree are refused."""

from dataclasses import dataclass
from itertools import combinations

from cimtnet.core.errors import InputError
from cimtnet.core.header import Header
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Spacing

MmPerPx = float | tuple[float, float] | None
REVIEWER, RULER, MANIFEST, CF_FILE, DICOM, OPTION = "reviewer", "ruler", "manifest", "cf_file", "dicom", "mm_per_px"
_DESCRIBED = {
    RULER: "its ruler",
    MANIFEST: "its row in the table",
    CF_FILE: "its CF file",
    DICOM: "its DICOM header",
    OPTION: "the mm_per_px option",
}
_SQUARE_WITHIN = 0.02


@dataclass(frozen=True)
class Calibration:
    spacing: Spacing
    source: str

    def __str__(self) -> str:
        x_mm, y_mm = self.spacing.x_mm, self.spacing.y_mm
        size = f"{y_mm:g}" if x_mm == y_mm else f"{x_mm:g} by {y_mm:g}"
        return f"{size} mm per pixel from {_DESCRIBED[self.source]}"


def as_spacing(mm_per_px: MmPerPx) -> Spacing | None:
    """From one number, or from (across, in depth)."""
    if mm_per_px is None:
        return None
    return Spacing(*mm_per_px) if isinstance(mm_per_px, tuple | list) else Spacing(mm_per_px, mm_per_px)


def calibrate(
    header: Header,
    *,
    ruler_mm_per_px: float | None,
    manifest: Spacing | None,
    cf_mm_per_px: float | None,
    dicom: Spacing | None,
    option: Spacing | None,
) -> Calibration:
    """The first source that gives a scale, if all agree. A ruler and a CF file give it in depth alone."""
    aspect = dicom.x_mm / dicom.y_mm if dicom else header.aspect

    def from_depth(mm_per_px: float | None) -> Spacing | None:
        return Spacing(mm_per_px * aspect, mm_per_px) if mm_per_px else None

    scales = {
        RULER: from_depth(ruler_mm_per_px),
        MANIFEST: manifest,
        CF_FILE: from_depth(cf_mm_per_px),
        DICOM: dicom,
        OPTION: option,
    }
    given = [Calibration(spacing, source) for source, spacing in scales.items() if spacing]
    if not given:
        cause = header.scale_fault or "it has no calibration"
        raise InputError(f"{cause}; give mm_per_px=..., ruler_mm=..., or a manifest with a mm_per_px column")
    for first, second in combinations(given, 2):
        _require_agreement(first, second)
    _require_fit_with_header(given[0], header)
    return given[0]


def _require_agreement(first: Calibration, second: Calibration) -> None:
    tolerance = LIMITS.scale.ruler_tolerance if first.source == RULER else LIMITS.scale.sources_tolerance
    if not first.spacing.agrees_with(second.spacing, tolerance):
        raise InputError(
            f"{first} differs from {second}; remove the wrong one, or give the right one in a manifest "
            "with override_scale=yes"
        )


def _require_fit_with_header(chosen: Calibration, header: Header) -> None:
    if header.scale_fault and chosen.source == OPTION:
        raise InputError(f"{header.scale_fault}; give its own mm_per_px in a manifest, or use ruler_mm=...")
    is_one_number = chosen.source in (OPTION, MANIFEST) and chosen.spacing.x_mm == chosen.spacing.y_mm
    if is_one_number and abs(header.aspect - 1) > _SQUARE_WITHIN:
        raise InputError(
            f"its pixels are {header.aspect:.3g} times as wide as deep, so one number is not its scale; "
            "give mm_per_px_x and mm_per_px_y in a manifest"
        )
