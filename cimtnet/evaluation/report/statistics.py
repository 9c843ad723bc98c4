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


def by_patient(values: pd.Series, patients: pd.Series) -> pd.Series:
    """A patient's images are alike, so every test takes one mean a patient."""
    return values.dropna().groupby(patients).mean()


def wilcoxon_p(differences: pd.Series, patients: pd.Series) -> float:
    values = by_patient(differences, patients).round(6)
    if len(values) < MIN_PAIRS:
        return np.nan
    return float(stats.wilcoxon(values).pvalue) if values.any() else 1.0


def paired_mean_p(differences: pd.Series, patients: pd.Series) -> float:
    """Of no mean difference, by swapping the two methods within whole patients."""
    sums = differences.dropna().groupby(patients).sum().to_numpy()
    if len(sums) < MIN_PAIRS:
        return np.nan
    return float(
        stats.permutation_test(
            [sums], np.sum, permutation_type="samples", n_resamples=_RESAMPLES, batch=200, rng=0
        ).pvalue
    )


def kruskal_p(groups: Sequence[pd.Series]) -> float:
    """Each group has a value a patient."""
    if len(groups) < 2:
        return np.nan
    return float(stats.kruskal(*groups).pvalue) if pd.concat(groups).nunique() > 1 else 1.0


def mean_interval(values: pd.Series, patients: pd.Series) -> tuple[float, float]:
    """The 95% interval of the mean, with whole patients as the independent units."""
    totals = values.dropna().groupby(patients).agg(["sum", "count"])
    if len(totals) < MIN_GROUP:
        return np.nan, np.nan
    count = totals["count"].sum()
    mean = totals["sum"].sum() / count
    # Each patient's part in the mean's error.
    errors = (totals["sum"] - mean * totals["count"]) / count
    reach = stats.t.ppf(0.975, len(totals) - 1) * errors.std() * np.sqrt(len(totals))
    return mean - reach, mean + reach


def regression(reference: pd.Series, measured: pd.Series) -> tuple[float, float, float]:
    """Slope, intercept and Spearman's rho."""
    if len(reference) < MIN_GROUP or reference.nunique() < 2 or measured.nunique() < 2:
        return np.nan, np.nan, np.nan
    line = stats.linregress(reference, measured)
    return line.slope, line.intercept, stats.spearmanr(reference, measured).statistic


def limits_of_agreement(bias: pd.Series) -> tuple[float, float]:
    return bias.mean() - 1.96 * bias.std(), bias.mean() + 1.96 * bias.std()
