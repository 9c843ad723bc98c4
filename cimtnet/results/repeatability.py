"""A study's own repeatability, from the arteries that it scanned more than once. Each side is an artery."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from cimtnet.results.participants import Visit, values_of
from cimtnet.results.rows import rounded

Row = dict[str, object]
COLUMNS = (
    *("measure", "repeats", "arteries", "values", "mean_mm"),
    *(f"{name}{end}" for name in ("within_sd_mm", "cv_percent", "icc") for end in ("", "_low", "_high")),
)
_TAILS = np.array([0.025, 0.975])


class Estimate(NamedTuple):
    """With its 95% interval."""

    value: float
    low: float
    high: float


def repeatability_rows(visits: Sequence[Visit]) -> Iterator[Row]:
    for measure in ("cimt_mm", "lumen_mm"):
        within: list[list[float]] = []
        between = defaultdict(list)
        for visit in visits:
            # Two scans of unknown sides may well show two arteries.
            for side, shares in visit.by_side().items():
                if side and (values := values_of(shares, measure)):
                    within.append(values)
                    between[shares[0].who.patient, side].append(fmean(values))
        for repeats, groups in (("within a visit", within), ("between visits", list(between.values()))):
            if repeated := [values for values in groups if len(values) > 1]:
                yield {"measure": measure, "repeats": repeats} | _row(repeated)


def _row(groups: Sequence[Sequence[float]]) -> Row:
    mean_mm, (sd, icc) = fmean(value for values in groups for value in values), one_way_agreement(groups)
    row: Row = {"arteries": len(groups), "values": sum(map(len, groups)), "mean_mm": rounded(mean_mm)}
    for name, estimate in (("within_sd_mm", sd), ("cv_percent", [100 * part / mean_mm for part in sd]), ("icc", icc)):
        row |= {name + end: rounded(part) for end, part in zip(("", "_low", "_high"), estimate or (), strict=False)}
    return row


def one_way_agreement(groups: Sequence[Sequence[float]]) -> tuple[Estimate, Estimate | None]:
    """The within-subject SD and ICC(1,1), from a one-way analysis of variance. Groups may differ in size."""
    from scipy.special import chdtri, fdtri  # slow to import

    sizes, means = np.array([len(values) for values in groups]), np.array([fmean(values) for values in groups])
    total, within_freedom, between_freedom = sizes.sum(), sizes.sum() - len(groups), len(groups) - 1
    within = sum(np.var(values) * len(values) for values in groups) / within_freedom
    low, high = np.sqrt(within * within_freedom / chdtri(within_freedom, _TAILS)).tolist()
    sd = Estimate(float(np.sqrt(within)), low, high)
    if not (between_freedom and within):
        return sd, None
    ratio = sizes @ (means - sizes @ means / total) ** 2 / between_freedom / within
    ratios = np.array([ratio, *ratio / fdtri(between_freedom, within_freedom, _TAILS[::-1])])
    usual_size = (total - sizes @ sizes / total) / between_freedom
    return sd, Estimate(*((ratios - 1) / (ratios + usual_size - 1)).tolist())
