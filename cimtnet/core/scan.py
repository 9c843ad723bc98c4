"""An ultrasound frame with its physical scale."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np
import xxhash

from cimtnet.core.errors import InputError
from cimtnet.core.limits import LIMITS


def pixels_digest(pixels: np.ndarray) -> str:
    """A hash of the pixels alone: the same for a renamed or losslessly converted copy."""
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(pixels).data, seed=pixels.shape[1])


@dataclass(frozen=True)
class Spacing:
    """The size of a pixel across (x) and in depth (y)."""

    x_mm: float
    y_mm: float

    def __post_init__(self) -> None:
        finest_mm, coarsest_mm = LIMITS.scale.possible_mm_per_px
        for value in (self.x_mm, self.y_mm):
            if not finest_mm <= value <= coarsest_mm:
                raise InputError(
                    f"a calibration of {value:g} mm per pixel is impossible for a carotid scan; give "
                    f"millimetres per pixel between {finest_mm} and {coarsest_mm}, typically near 0.06"
                )

    def agrees_with(self, other: "Spacing", tolerance: float = LIMITS.scale.sources_tolerance) -> bool:
        pairs = (self.x_mm, other.x_mm), (self.y_mm, other.y_mm)
        return all(math.isclose(*pair, rel_tol=tolerance) for pair in pairs)


# For reading a label of a scan that has no scale yet. No number is ever measured with it.
USUAL_SPACING = Spacing(0.06, 0.06)


@dataclass(frozen=True, eq=False)
class Scan:
    """Grey `pixels`, uint8 of shape (rows, columns), with depth increasing down the rows.

    `area` is the B-mode picture on the screen; None is all of it. `flow` marks the pixels that show colour flow, and
    `drawn` those of coloured lines and letters.
    """

    pixels: np.ndarray
    spacing: Spacing
    area: "Region | None" = None
    flow: np.ndarray | None = field(default=None, repr=False)
    drawn: np.ndarray | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.pixels.ndim != 2 or self.pixels.dtype != np.uint8 or not self.pixels.size:
            raise InputError(
                f"a scan needs uint8 pixels of shape (rows, columns), not {self.pixels.dtype} of shape "
                f"{self.pixels.shape}; cimtnet.read_scan converts other arrays"
            )
        object.__setattr__(self, "pixels", np.ascontiguousarray(self.pixels))

    @property
    def height(self) -> int:
        return self.pixels.shape[0]

    @property
    def width(self) -> int:
        return self.pixels.shape[1]

    @property
    def shows_flow(self) -> bool:
        area_mm2 = 0 if self.flow is None else np.count_nonzero(self.flow) * self.spacing.x_mm * self.spacing.y_mm
        return bool(area_mm2 >= LIMITS.wall.least_flow_mm2)

    def digest(self) -> str:
        """Of the whole screen, also for its `picture`."""
        return self._digest

    @cached_property
    def _digest(self) -> str:
        return pixels_digest(self.pixels)

    def picture(self) -> "Scan":
        """What a method may see: black outside the area and where there is colour flow, and drawn lines erased."""
        if self.area is None and self.flow is None and self.drawn is None:
            return self
        window, shown = self.window(self.area), np.zeros_like(self.pixels)
        shown[window] = self.pixels[window]
        if self.drawn is not None:
            shown[window] = cv2.inpaint(shown[window], self.drawn[window].view(np.uint8), 1, cv2.INPAINT_NS)
        if self.flow is not None:
            shown[self.flow] = 0
        picture = Scan(shown, self.spacing)
        vars(picture)["_digest"] = self.digest()
        return picture

    def window(self, region: "Region | None") -> tuple[slice, slice]:
        """The rows and the columns of `region` that lie on the scan; all of them for None."""
        if region is None:
            return slice(0, self.height), slice(0, self.width)
        bottom = self.height if region.bottom_px is None else min(region.bottom_px + 1, self.height)
        rows = slice(max(region.top_px or 0, 0), bottom)
        columns = slice(max(region.left_px, 0), min(region.right_px + 1, self.width))
        if rows.stop - rows.start < 2 or columns.stop - columns.start < 2:
            raise InputError(
                f"the region is empty or off the {self.width}x{self.height} image; "
                "give left before right and top before bottom, in pixels"
            )
        return rows, columns


@dataclass(frozen=True)
class Region:
    """Where to look for the wall, in 0-based pixels, ends included. Without top and bottom: any depth."""

    left_px: int
    right_px: int
    top_px: int | None = None
    bottom_px: int | None = None

    def holds(self, x_px: float, y_px: float) -> bool:
        bottom_px = math.inf if self.bottom_px is None else self.bottom_px
        return self.left_px <= x_px <= self.right_px and (self.top_px or 0) <= y_px <= bottom_px

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left_px + self.right_px) / 2, ((self.top_px or 0) + (self.bottom_px or 0)) / 2
