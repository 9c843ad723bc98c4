"""Each statistic against a worked example, or a simulation of its error rate."""

import numpy as np
import pandas as pd
import pytest

from cimtnet.evaluation.report import statistics, tables
from cimtnet.evaluation.report.verdict import verdict
from cimtnet.results.repeatability import one_way_agreement

TRIALS = 200
PATIENTS = pd.Series(np.repeat(np.arange(30), 2))


def alike_within_patients(rng):
    return pd.Series(rng.normal(size=30)[PATIENTS] + 0.3 * rng.normal(size=60))


def methods(rng, count, lead_um=0):
    """They err alike on each image, and a patient's two images are alike."""
    shared = 100 + 25 * alike_within_patients(rng)
    about = {"id": PATIENTS.index, "patient": PATIENTS, "kind": "method", "found": True, "processed": True}
    errors = [shared + 8 * alike_within_patients(rng) - lead_um * (k == 0) for k in range(count)]
    rows = [
        pd.DataFrame(about | {"method": f"m{k}", "error_um": e, "global_abs_bias_um": e}) for k, e in enumerate(errors)
    ]
    return tables.by_rank(pd.concat(rows, ignore_index=True))


def rate(trial, trials=TRIALS):
    rng = np.random.default_rng(0)
    return np.mean([trial(rng) for _ in range(trials)])


def test_six_alike_methods_together_find_a_false_effect_in_5_percent():
    def finds_one(rng):
        tests, _ = tables.by_group(methods(rng, 6), PATIENTS % 3, "", "")
        return tests.rows[0]["Kruskal-Wallis p"].value < 0.05

    assert 0.01 <= rate(finds_one, 100) <= 0.1


def test_a_lead_is_called_real_when_it_is_and_seldom_otherwise():
    assert rate(lambda rng: "is real" in verdict(methods(rng, 4)), 100) <= 0.05
    assert rate(lambda rng: verdict(methods(rng, 4, 12)).startswith("m0 ranks"), 20) == 1
    assert rate(lambda rng: "is real" in verdict(methods(rng, 4, 12)), 20) >= 0.9


@pytest.mark.parametrize("test", [statistics.wilcoxon_p, statistics.paired_mean_p])
def test_paired_tests_keep_their_level(test):
    assert 0.02 <= rate(lambda rng: test(alike_within_patients(rng), PATIENTS) < 0.05) <= 0.09
    assert test(pd.Series(np.arange(1.0, 7)), pd.Series(range(6))) == pytest.approx(2 / 2**6)


def test_the_interval_of_a_mean_covers_it_in_95_percent():
    def covers(rng):
        low, high = statistics.mean_interval(alike_within_patients(rng), PATIENTS)
        return low < 0 < high

    assert 0.92 <= rate(covers, 400) <= 0.98
    interval = statistics.mean_interval(pd.Series([1.0, 2, 3, 4, 5]), pd.Series(range(5)))
    assert interval == pytest.approx((1.0368, 4.9632), abs=1e-4)


def test_worked_examples():
    assert statistics.limits_of_agreement(pd.Series([-10.0, 0, 10])) == pytest.approx((-19.6, 19.6))
    line = statistics.regression(pd.Series([1.0, 2, 3, 4, 5]), pd.Series([2.0, 1, 4, 3, 5]))
    assert line == pytest.approx((0.8, 0.6, 0.8))
    # H = 12 / 42 * (36 + 225) / 3 - 21 = 3.857
    assert statistics.kruskal_p([pd.Series([1, 2, 3]), pd.Series([4, 5, 6])]) == pytest.approx(0.0495, abs=1e-4)


def test_agreement_table_by_hand():
    rows = pd.DataFrame({"reference_cimt_um": [500.0, 600, 700, 800, 900], "bias_um": 70.0, "patient": range(5)})
    rows = rows.assign(cimt_um=rows["reference_cimt_um"] + 70, found=True, processed=True)
    (row,) = tables.agreement({"m": rows}).plain_rows()
    assert (row["figure_of_merit_percent"], row["squared_error_mm2"]) == pytest.approx((90, 0.0049))


def test_adjusted_p_is_benjamini_hochbergs():
    rows = tables.paired(methods(np.random.default_rng(1), 3, 6)).plain_rows()
    low, middle, high = sorted(rows, key=lambda row: row["p"])
    assert high["adjusted_p"] == high["p"]
    assert low["adjusted_p"] == pytest.approx(min(3 * low["p"], 1.5 * middle["p"], high["p"]), rel=1e-4)


def test_icc_of_shrout_and_fleisss_table():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    sd, icc = one_way_agreement(ratings)
    assert sd.value**2 == pytest.approx(6.26, abs=0.01)
    assert icc == pytest.approx((0.17, -0.13, 0.72), abs=0.005)


def test_the_interval_of_the_within_subject_sd_covers_it_in_95_percent():
    def covers(rng):
        sd, _ = one_way_agreement([rng.normal(rng.normal(), 0.5, rng.integers(2, 4)) for _ in range(12)])
        return sd.low < 0.5 < sd.high

    assert 0.92 <= rate(covers, 400) <= 0.98
