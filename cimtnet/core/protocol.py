"""Protocols: which piece of the traced wall counts."""

import math
from dataclasses import dataclass

import numpy as np

from cimtnet.core.stretches import sliding_mean

SEGMENT_MM = 10.0


@dataclass(frozen=True)
class Protocol:
    """Without `length_mm`, the whole visible wall counts. The segment keeps `bulb_gap_mm` from a bulb in view."""

    name: str
    length_mm: float | None
    plaque_free: bool
    bulb_gap_mm: float

    def columns(self, column_mm: float, available: int) -> int:
        return math.ceil(self.length_mm / column_mm) + 1 if self.length_mm else available

    def choose(
        self, column_mm: float, plaque: np.ndarray, merit: np.ndarray, from_bulb_mm: np.ndarray | None
    ) -> int | None:
        """The first column of the segment, or None if none fits.

        `merit` is for each possible first column. It decides where no bulb is in view to measure from.
        """
        count = self.columns(column_mm, len(plaque))
        allowed = np.ones(len(merit), bool)
        if self.plaque_free:
            allowed &= sliding_mean(plaque, count) == 0
        if from_bulb_mm is not None and self.length_mm:
            gap_mm = np.minimum(from_bulb_mm[: len(merit)], from_bulb_mm[count - 1 :])
            allowed &= gap_mm >= self.bulb_gap_mm
            merit = -gap_mm
        return int(np.where(allowed, merit, -np.inf).argmax()) if allowed.any() else None


MANNHEIM = Protocol("mannheim", SEGMENT_MM, plaque_free=True, bulb_gap_mm=5.0)
ASE = Protocol("ase", SEGMENT_MM, plaque_free=False, bulb_gap_mm=0.0)
WHOLE = Protocol("whole", None, plaque_free=False, bulb_gap_mm=0.0)
PROTOCOLS = {protocol.name: protocol for protocol in (MANNHEIM, ASE, WHOLE)}
