"""One input file, with all that is known of it before it is opened."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from cimtnet.calibration.sources import MANIFEST, Calibration, calibrate
from cimtnet.core.errors import InputError
from cimtnet.core.header import Header
from cimtnet.core.participant import Participant, loose_key
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.datasets.data_set import DataSet
from cimtnet.datasets.panes import Pane, find_panes
from cimtnet.io.columns import cell_for, filled_cells
from cimtnet.io.image_file import ImageFile
from cimtnet.io.images import open_image, read_pixels

_NO_COLUMNS: Mapping[str, str] = {}


@dataclass(slots=True)
class Recording:
    """A still image or a loop. `name` is what its data set calls it, and `typed` is its path as the user wrote it."""

    id: str
    path: str
    typed: str
    data_set: DataSet | None = field(default=None, repr=False)
    name: str = ""
    # The scale that is given for the whole input.
    option: Spacing | None = None

    # What its row says, in a manifest or in the data set's table. `columns` are a manifest's own, for the results.
    participant: Participant = Participant()  # noqa: RUF009 (frozen)
    spacing: Spacing | None = None
    overrides_scale: bool = False
    region: Region | None = None
    pane: int = 0
    columns: Mapping[str, str] = field(default_factory=lambda: _NO_COLUMNS)
    fault: str = ""

    @property
    def attributes(self) -> Mapping[str, str]:
        """By lower-case column name. In a data set, there is always a `patient`, a `center` and a `dataset`."""
        attributes = (self.data_set.attributes(self.name) if self.data_set else {}) | filled_cells(self.columns)
        typed_patient = cell_for("patient", self.columns)
        return attributes | {"patient": typed_patient} if typed_patient else attributes

    @property
    def patient(self) -> str:
        """Empty unless stated: an image's name only stands in for one, and names such as 001 recur."""
        return self.participant.patient

    @property
    def possible_patients(self) -> set[str]:
        """In a data set, what keeps relatives in one fold. Where in doubt, it joins them."""
        in_the_table = self.data_set.stated(self.name).get("patient") if self.data_set else None
        return {loose_key(name) for name in (self.attributes["patient"], in_the_table) if name}

    def open(self) -> ImageFile:
        if self.fault:
            raise InputError(self.fault)
        return open_image(Path(self.path))

    def pixels(self) -> np.ndarray:
        """Of a still image, upright."""
        pixels = read_pixels(Path(self.path))
        areas = self.open().header.areas
        return self.scan().pixels if any(area.upside_down for area in areas) else pixels

    def calibration(self, header: Header, stated: Spacing | None, ruler_mm_per_px: float | None = None) -> Calibration:
        """For a pane whose scale the header gives as `stated`."""
        if self.spacing and self.overrides_scale:
            return Calibration(self.spacing, MANIFEST)
        cf_file = self.data_set.cf(self.name) if self.data_set else None
        try:
            return calibrate(
                header,
                ruler_mm_per_px=ruler_mm_per_px,
                manifest=self.spacing,
                cf_mm_per_px=cf_file.y_mm if cf_file else None,
                dicom=stated,
                option=self.option,
            )
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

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
        if not (self.overrides_scale or all(scale.agrees_with(scales[0]) for scale in scales)):
            raise InputError(f"{self.path}: its regions differ in scale; save the traced pane alone")
        return scales[0] if scales else header.spacing
