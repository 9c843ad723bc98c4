"""SciPy's tests, answering NaN where the sample is too small for them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

TOO_FEW = "too few"
# With fewer pairs, even all of one sign cannot reach p = 0.05.
MIN_PAIRS = 6
MIN_GROUP = 5
_RESAMPLES = 2000


def wilcoxon_p(differences: pd.Series) -> float:
    values = differences.dropna().round(6)
    if len(values) < MIN_PAIRS:
        return np.nan
    return float(stats.wilcoxon(values).pvalue) if values.any() else 1.0


def kruskal_p(groups: Sequence[pd.Series]) -> float:
    if len(groups) < 2:
        return np.nan
    return float(stats.kruskal(*groups).pvalue) if pd.concat(groups).nunique() > 1 else 1.0


def mean_interval(values: pd.Series, patients: pd.Series) -> tuple[float, float]:
    """The 95% interval of the mean, resampling whole patients."""
    totals = values.dropna().groupby(patients).agg(["sum", "count"])
    if len(totals) < MIN_GROUP:
        return np.nan, np.nan
    result = stats.bootstrap(
        (totals["sum"].to_numpy(), totals["count"].to_numpy()),
        lambda sums, counts, axis: sums.sum(axis) / counts.sum(axis),
        paired=True,
        n_resamples=_RESAMPLES,
        batch=200,
        method="percentile",
        rng=0,
    )
    return result.confidence_interval


def regression(reference: pd.Series, measured: pd.Series) -> tuple[float, float, float]:
    """Slope, intercept and Spearman's rho."""
    if len(reference) < MIN_GROUP or reference.nunique() < 2 or measured.nunique() < 2:
        return np.nan, np.nan, np.nan
    line = stats.linregress(reference, measured)
    return line.slope, line.intercept, stats.spearmanr(reference, measured).statistic


def limits_of_agreement(bias: pd.Series) -> tuple[float, float]:
    return bias.mean() - 1.96 * bias.std(), bias.mean() + 1.96 * bias.std()
