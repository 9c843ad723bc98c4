"""Arterial stiffness from the lumen's diameter, LI to LI, and the blood pressure."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from cimtnet.io.text import parse_number

_KPA_A_MMHG = 0.133322
_POSSIBLE_MMHG = (20, 300)


@dataclass(frozen=True)
class BloodPressure:
    systolic_mmhg: float
    diastolic_mmhg: float

    def __post_init__(self) -> None:
        if not _POSSIBLE_MMHG[0] <= self.diastolic_mmhg < self.systolic_mmhg <= _POSSIBLE_MMHG[1]:
            raise ValueError(f"{self.systolic_mmhg:g}/{self.diastolic_mmhg:g} is no blood pressure in mmHg")

    @classmethod
    def of_cells(cls, cells: Mapping[str, str]) -> "BloodPressure | None":
        """From a row's `sbp` and `dbp`. Raises ValueError for cells that are no blood pressure."""
        if "sbp" not in cells and "dbp" not in cells:
            return None
        if "sbp" not in cells or "dbp" not in cells:
            raise ValueError("a blood pressure needs both sbp and dbp")
        return cls(parse_number(cells["sbp"]), parse_number(cells["dbp"]))

    def distensibility_per_kpa(self, lumen_mm: float, distension_mm: float) -> float:
        """The relative change of the cross-section over the pulse pressure."""
        area_change = (1 + distension_mm / lumen_mm) ** 2 - 1
        return area_change / ((self.systolic_mmhg - self.diastolic_mmhg) * _KPA_A_MMHG)

    def beta(self, lumen_mm: float, distension_mm: float) -> float:
        return math.log(self.systolic_mmhg / self.diastolic_mmhg) / (distension_mm / lumen_mm)
