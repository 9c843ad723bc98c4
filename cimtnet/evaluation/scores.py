"""One traced wall against its reference (CUBS sections 2.3 and 2.4.1). Bias is method minus reference."""

from dataclasses import dataclass

import numpy as np

from cimtnet.core.distances import polyline_distance_mm
from cimtnet.core.limits import LIMITS
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Wall, common_support
from cimtnet.evaluation.point_distances import hausdorff_distance_mm

FOUND_WITHIN_UM = 500.0


@dataclass(frozen=True)
class Score:
    """Measures on the common support.

    An error is a mean vertical distance. A point-wise bias is positive outside the reference's wall:
    above its LI, below its MA. `coverage` is the share of the reference's length that was traced.
    """

    cimt_um: float
    reference_cimt_um: float
    li_error_um: float
    ma_error_um: float
    li_hausdorff_um: float
    ma_hausdorff_um: float
    li_point_bias_um: float
    ma_point_bias_um: float
    li_outside_share: float
    ma_outside_share: float
    dice: float
    support_mm: float
    coverage: float

    @property
    def bias_um(self) -> float:
        return self.cimt_um - self.reference_cimt_um

    @property
    def abs_bias_um(self) -> float:
        return abs(self.bias_um)

    @property
    def found(self) -> bool:
        return self.li_error_um < FOUND_WITHIN_UM


def score(wall: Wall, reference: Wall, spacing: Spacing, columns: np.ndarray | None = None) -> Score | None:
    """Score on `columns`, by default the pair's common support. None if that is under 1 mm."""
    shared = common_support(wall, reference)
    columns = shared if columns is None else columns
    support_mm = (len(columns) - 1) * spacing.x_mm
    if support_mm < LIMITS.wall.shortest_mm:
        return None
    ours, theirs = wall.on(columns), reference.on(columns)
    li_outside_um = (theirs.li.y - ours.li.y) * spacing.y_mm * 1000
    ma_outside_um = (ours.ma.y - theirs.ma.y) * spacing.y_mm * 1000
    overlap = np.maximum(np.minimum(ours.ma.y, theirs.ma.y) - np.maximum(ours.li.y, theirs.li.y), 0)
    areas = np.abs(ours.ma.y - ours.li.y).sum() + np.abs(theirs.ma.y - theirs.li.y).sum()
    return Score(
        cimt_um=1000 * polyline_distance_mm(ours.li, ours.ma, spacing),
        reference_cimt_um=1000 * polyline_distance_mm(theirs.li, theirs.ma, spacing),
        li_error_um=float(np.abs(li_outside_um).mean()),
        ma_error_um=float(np.abs(ma_outside_um).mean()),
        li_hausdorff_um=1000 * hausdorff_distance_mm(ours.li, theirs.li, spacing),
        ma_hausdorff_um=1000 * hausdorff_distance_mm(ours.ma, theirs.ma, spacing),
        li_point_bias_um=float(li_outside_um.mean()),
        ma_point_bias_um=float(ma_outside_um.mean()),
        li_outside_share=float((li_outside_um > 0).mean()),
        ma_outside_share=float((ma_outside_um > 0).mean()),
        dice=float(2 * overlap.sum() / areas),
        support_mm=support_mm,
        coverage=len(shared) / len(reference.columns),
    )
