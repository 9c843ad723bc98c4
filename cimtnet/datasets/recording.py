"""One input file, with all that is known of it before it is opened."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cimtnet.core.calibration import Calibration, agree, choose_calibration
from cimtnet.core.errors import InputError
from cimtnet.core.header import Header
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.datasets.data_set import DataSet
from cimtnet.datasets.panes import Pane, find_panes
from cimtnet.datasets.table_rows import TableRow
from cimtnet.io.image_file import ImageFile
from cimtnet.io.images import open_image, read_pixels

_SAME_SHAPE = 0.02


@dataclass(slots=True)
class Recording:
    """A still image or a loop. `name` is what its data set calls it, and `typed` is its path as the user wrote it.

    `row` is what a manifest or the data set's table says of it. `option` is the scale given for the whole input.
    """

    id: str
    path: str
    typed: str
    data_set: DataSet | None = field(default=None, repr=False)
    name: str = ""
    row: TableRow = TableRow()  # noqa: RUF009 (frozen)
    option: Spacing | None = None

    @property
    def attributes(self) -> Mapping[str, str]:
        """By lower-case column name. In a data set, there is always a `patient`, a `center` and a `dataset`."""
        return (self.data_set.attributes(self.name) if self.data_set else {}) | self.row.attributes

    @property
    def patient(self) -> str:
        """Empty unless stated: an image's name only stands in for one, and names such as 001 recur."""
        patient = self.attributes.get("patient", "")
        return patient if patient != self.name or "patient" in self.row.columns else ""

    @property
    def region(self) -> Region | None:
        return self.row.region

    def open(self) -> ImageFile:
        if self.row.fault:
            raise InputError(self.row.fault)
        return open_image(Path(self.path))

    def pixels(self) -> np.ndarray:
        """Of a still image, upright."""
        pixels = read_pixels(Path(self.path))
        areas = self.open().header.areas
        return self.scan().pixels if any(area.upside_down for area in areas) else pixels

    def calibration(self, header: Header, stated: Spacing | None, ruler_mm_per_px: float | None = None) -> Calibration:
        """For a pane whose scale the header gives as `stated`."""
        if self.row.spacing and self.row.overrides_scale:
            return Calibration(self.row.spacing, self.row.source)
        cf_file = self.data_set.cf(self.name) if self.data_set else None
        aspect = stated.x_mm / stated.y_mm if stated else header.aspect
        try:
            # A ruler and a CF file give the scale in depth.
            depths_mm = {"ruler": ruler_mm_per_px, "cf_file": cf_file.y_mm if cf_file else None}
            scales = {source: Spacing(mm * aspect, mm) if mm else None for source, mm in depths_mm.items()}
            scales |= {"manifest": self.row.spacing, "dicom": stated, "mm_per_px": self.option}
            chosen = choose_calibration(scales, header.scale_fault or "it has no calibration")
            _require_no_contradiction(chosen, header)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        return chosen

    def scan(self) -> Scan:
        """Of a still image that is traced already, so that one without a plain picture stays whole."""
        image = self.open()
        if image.count > 1:
            raise InputError(f"{self.path}: it has {image.count} frames; save the traced frame alone")
        frame = next(image.frames)
        panes = find_panes(image.header, frame.grey)
        pane = panes[0] if len(panes) == 1 else Pane(stated=self._only_stated_scale(image.header))
        return pane.scan(frame, self.calibration(image.header, pane.stated).spacing)

    def only_calibration(self) -> Calibration:
        """Without decoding the file."""
        header = self.open().header
        return self.calibration(header, self._only_stated_scale(header))

    def _only_stated_scale(self, header: Header) -> Spacing | None:
        scales = [area.spacing for area in header.areas if area.spacing]
        if not (self.row.overrides_scale or all(agree(scale, scales[0]) for scale in scales)):
            raise InputError(f"{self.path}: its regions differ in scale; save the traced pane alone")
        return scales[0] if scales else header.spacing


def _require_no_contradiction(chosen: Calibration, header: Header) -> None:
    if header.scale_fault and chosen.source == "mm_per_px":
        raise InputError(f"{header.scale_fault}; give its own mm_per_px in a manifest, or use ruler_mm=...")
    x_mm, y_mm = chosen.spacing.x_mm, chosen.spacing.y_mm
    if chosen.source in ("mm_per_px", "manifest") and x_mm == y_mm and abs(header.aspect - 1) > _SAME_SHAPE:
        raise InputError(
            f"its pixels are {header.aspect:.3g} times as wide as deep, so one number is not its scale; "
            "give mm_per_px_x and mm_per_px_y in a manifest"
        )
