"""One input file, with all that is known of it before it is opened."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cimtnet.core.calibration import Calibration, choose_calibration
from cimtnet.core.errors import InputError
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.datasets.data_set import DataSet
from cimtnet.datasets.table_rows import TableRow
from cimtnet.io.images import ImageFile, open_image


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

    def calibrations(self, image: ImageFile) -> list[Calibration]:
        """One, or several where the header's areas differ in scale."""
        if self.row.spacing and self.row.overrides_scale:
            return [Calibration(self.row.spacing, "manifest")]
        cf_file = self.data_set.cf(self.name) if self.data_set else None
        try:
            return choose_calibration(image.header, listed=self.row.spacing, cf_file=cf_file, option=self.option)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error

    def calibration(self, image: ImageFile) -> Calibration:
        calibration, *others = self.calibrations(image)
        if others:
            raise InputError(f"{self.path}: its regions differ in scale; state the right one in a manifest")
        return calibration

    def scan(self) -> Scan:
        """Of a still image."""
        image = self.open()
        if image.count > 1:
            raise InputError(f"{self.path}: it has {image.count} frames; save the traced frame alone")
        return Scan(next(image.frames), self.calibration(image).spacing)
