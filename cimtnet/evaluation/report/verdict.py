"""The report's first sentence: which method is best, and whether its lead is real."""

import math

from cimtnet.evaluation.report.cells import PValue
from cimtnet.evaluation.report.observers import METHOD
from cimtnet.evaluation.report.tables import Methods, lead

# A test of the first against the second keeps its error rate, however many stand behind them.
_LEVEL = 0.05


def verdict(ranked: Methods) -> str:
    """Among the methods or, where there are none, among the analysts."""
    methods = {name: rows for name, rows in ranked.items() if rows["kind"].iloc[0] == METHOD} or ranked
    first, *others = methods
    error = f"a penalised error of {methods[first]['error_um'].mean():.0f} µm"
    if not others:
        return f"{first} has {error}. There is no other method to compare it with."
    difference, interval, p = lead(methods[others[0]], methods[first])
    ahead = f"{first} ranks first, with {error}, {difference.mean():z.0f} µm ahead of {others[0]}"
    if math.isnan(p):
        return f"{ahead}. There are too few patients to tell whether that lead is real."
    evidence = f"95% CI {interval} µm; p {'' if p < 0.001 else '= '}{PValue(p)}"
    is_real = p < _LEVEL and difference.mean() > 0
    return f"{ahead}. That lead {'is real' if is_real else 'could be chance'} ({evidence})."
