"""The report's tables. Each function takes the scores grouped by method, in the order of the ranking."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import false_discovery_control

from cimtnet.evaluation.report import statistics
from cimtnet.evaluation.report.cells import Interval, MeanSD, PValue, Rounded, Table
from cimtnet.evaluation.report.comparison import VARIANTS
from cimtnet.evaluation.report.observers import METHOD

Methods = Mapping[str, pd.DataFrame]
_THICKNESS_EDGES_UM = (0, 500, 700, 900, 1200, 1500, np.inf)
_THICKNESS_LABELS = ("under 0.5", "0.5 to 0.7", "0.7 to 0.9", "0.9 to 1.2", "1.2 to 1.5", "over 1.5")
# Meiburger et al. 2022, Table 2: unprocessed images; mean and SD of CIMT, bias, absolute bias and both Hausdorffs.
_PUBLISHED = {
    "A1'": (0, 922, 285, 70, 201, 160, 140, 352, 140, 346, 185),
    "A2": (0, 895, 300, 46, 259, 194, 177, 327, 138, 338, 184),
    "CNR (foam)": (4, 774, 205, -69, 169, 139, 119, 297, 120, 341, 144),
    "INESC TEC (anisotropic)": (113, 865, 360, 31, 297, 150, 258, 874, 986, 408, 545),
    "TUM (dual_dp)": (1, 750, 215, -96, 159, 143, 118, 311, 148, 327, 148),
    "UCY (snakes)": (0, 765, 197, -82, 177, 139, 136, 309, 134, 313, 126),
    "POLITO snakes (dual_snakes)": (0, 849, 164, -11, 286, 224, 178, 544, 294, 536, 333),
    "POLITO UNet (dense_unet)": (0, 1011, 213, 156, 147, 178, 120, 328, 189, 325, 219),
    "CREATIS (dilated_unet)": (0, 861, 224, 4, 138, 106, 89, 305, 197, 289, 147),
}
_TABLE_2 = {
    "cimt_um": "CIMT (µm)",
    "bias_um": "Bias (µm)",
    "abs_bias_um": "Absolute bias (µm)",
    "li_hausdorff_um": "Hausdorff LI (µm)",
    "ma_hausdorff_um": "Hausdorff MA (µm)",
}


def by_rank(scores: pd.DataFrame) -> dict[str, pd.DataFrame]:
    groups = {str(name): rows for name, rows in scores.groupby("method")}
    return dict(sorted(groups.items(), key=lambda item: item[1]["error_um"].mean()))


def _counts(name: str, rows: pd.DataFrame) -> dict[str, Any]:
    """The last three add up to the images."""
    found, processed = int(rows["found"].sum()), int(rows["processed"].sum())
    counts = {"Found": found, "Not found": processed - found, "Unprocessed": len(rows) - processed}
    return {"Method": name, "Images": len(rows), **counts}


def ranking(methods: Methods) -> Table:
    def row(name: str, rows: pd.DataFrame) -> dict[str, Any]:
        is_method = rows["kind"].iloc[0] == METHOD
        return _counts(name, rows) | {
            "Penalised error (µm)": Rounded(rows["error_um"].mean()),
            "Absolute bias (µm)": MeanSD.of(rows["abs_bias_um"]),
            "95% CI of the mean (µm)": Interval(*statistics.mean_interval(rows["abs_bias_um"], rows["patient"])),
            "Offset (µm)": Rounded(rows["bias_um"].mean()),
            "SD about the offset (µm)": Rounded(rows["bias_um"].std()),
            "Coverage (%)": Rounded(100 * rows["coverage"].mean()),
            "Time (ms)": Rounded(1000 * rows.loc[rows["processed"], "seconds"].dropna().median(), 1),
            "Region": " and ".join(sorted(rows["region"].dropna().unique())) or ("unknown" if is_method else ""),
            "Trained on": int((rows["trained_on"] == "yes").sum()) if rows["trained_on"].notna().any() else "",
        }

    note = (
        "Found: the tracing shares 1 mm with the reference, and its LI lies within 0.5 mm. Not found: it is a tracing "
        "of something else. Unprocessed: there is none. Only found walls count in a bias, here and below. The ranking "
        "is by penalised error: the absolute bias, or 500 µm for a wall that is not found or unprocessed, and part of "
        "that where under half of the reference's length is covered. The offset is the mean bias, which may be a "
        "reader's habit; the SD about it is the error that no habit explains. Intervals allow for a patient's images "
        "being alike. Time is the median a scan, on whatever machine predicted. Analysts count only what they traced."
    )
    return Table("ranking", "Ranking", note, [row(*item) for item in methods.items()])


def overall(methods: Methods, name: str = "overall", title: str = "Overall results") -> Table:
    rows = [
        _counts(method, rows)
        | {label: MeanSD.of(rows[column]) for column, label in _TABLE_2.items()}
        | {"Wilcoxon p of no bias": PValue(statistics.wilcoxon_p(rows["bias_um"], rows["patient"]))}
        for method, rows in methods.items()
    ]
    note = "Mean ± SD on each pair's common support. Bias is method minus reference."
    return Table(name, title, note, rows)


def published() -> Table:
    rows = [
        {"Method": f"{name}, published", "Images": 500, "Unprocessed": values[0]}
        | {label: MeanSD(*values[1 + 2 * i : 3 + 2 * i]) for i, label in enumerate(_TABLE_2.values())}
        for name, values in _PUBLISHED.items()
    ]
    note = "Copied from Meiburger et al. 2022, Table 2: the authors' methods on CUBS against A1. Not measured here."
    return Table("published", "Published results", note, rows)


def variants(methods: Methods) -> Table:
    rows = [
        _counts(name, rows) | {label: MeanSD.of(rows[column]) for column, label in VARIANTS.items()}
        for name, rows in methods.items()
    ]
    note = "Absolute bias in µm. As traced needs two points of each contour within the common support."
    return Table("cimt_variants", "Ways of computing CIMT", note, rows)


def point_wise(methods: Methods) -> Table:
    def row(name: str, rows: pd.DataFrame) -> dict[str, Any]:
        cells = _counts(name, rows)
        for side in ("li", "ma"):
            cells[f"{side.upper()} bias (µm)"] = MeanSD.of(rows[f"{side}_point_bias_um"])
            cells[f"{side.upper()} outside (%)"] = MeanSD.of(100 * rows[f"{side}_outside_share"])
            cells[f"{side.upper()} error (µm)"] = MeanSD.of(rows[f"{side}_error_um"])
        return cells | {"Dice": MeanSD.of(rows["dice"], 3)}

    note = "Bias is positive outside the reference's wall: above its LI, below its MA. Error is the mean distance."
    return Table("point_wise", "Point-wise bias", note, [row(*item) for item in methods.items()])


def agreement(methods: Methods, name: str = "agreement", title: str = "Agreement") -> Table:
    def row(method: str, rows: pd.DataFrame) -> dict[str, Any]:
        scored = rows.dropna(subset="cimt_um")
        bias, reference = scored["bias_um"], scored["reference_cimt_um"]
        slope, intercept, rho = statistics.regression(reference, scored["cimt_um"])
        return _counts(method, rows) | {
            "Spearman's rho": Rounded(rho, 3, statistics.TOO_FEW),
            "Slope": Rounded(slope, 3, statistics.TOO_FEW),
            "Intercept (µm)": Rounded(intercept, 0, statistics.TOO_FEW),
            "95% CI of the bias (µm)": Interval(*statistics.mean_interval(bias, scored["patient"])),
            "Limits of agreement (µm)": Interval(*statistics.limits_of_agreement(bias)),
            "Squared error (mm²)": MeanSD.of((bias / 1000) ** 2, 4),
            "Figure of merit (%)": Rounded(100 - 100 * abs(bias.mean()) / reference.mean(), 1),
        }

    note = "The figure of merit is CALEX's: 100 less the mean bias as a percentage of the mean reference CIMT."
    return Table(name, title, note, [row(*item) for item in methods.items()])


def lead(first: pd.DataFrame, second: pd.DataFrame) -> tuple[pd.Series, Interval, float]:
    """The first's penalised error less the second's, on each image of both, with the mean's interval and p."""
    first, second = first.set_index("id"), second.set_index("id")
    difference, patients = (first["error_um"] - second["error_um"]).dropna(), first["patient"]
    return (
        difference,
        Interval(*statistics.mean_interval(difference, patients)),
        statistics.paired_mean_p(difference, patients),
    )


def paired(methods: Methods) -> Table:
    rows: list[dict[str, Any]] = []
    for first, second in combinations(methods, 2):
        difference, interval, p = lead(methods[first], methods[second])
        rows.append({"First": first, "Second": second, "Images": len(difference)})
        rows[-1] |= {"Difference (µm)": Rounded(difference.mean()), "95% CI (µm)": interval, "p": PValue(p)}
    adjusted = np.array([row["p"].value for row in rows])
    if (tested := np.isfinite(adjusted)).any():
        adjusted[tested] = false_discovery_control(adjusted[tested])
    rows = [row | {"Adjusted p": PValue(p)} for row, p in zip(rows, adjusted, strict=True)]
    note = (
        "The penalised error of the first less the second's; below 0 the first is closer. The test swaps the two "
        "within whole patients. Adjusted by Benjamini-Hochberg."
    )
    return Table("paired", "Every pair of methods", note, rows, folded=True)


def by_thickness(methods: Methods, images: pd.DataFrame) -> Table:
    bins = pd.cut(images["reference_cimt_um"], _THICKNESS_EDGES_UM, labels=_THICKNESS_LABELS, right=False)
    rows = [
        _counts(name, part) | {"Reference CIMT (mm)": label, **_errors(part)}
        for name, rows in methods.items()
        for label, part in rows.groupby(rows["id"].map(bins), observed=True)
    ]
    return Table("by_thickness", "Error against thickness", "", rows, folded=True)


def by_fold(methods: Methods) -> Table:
    rows = [
        _counts(name, part) | {"Fold": fold} | {label: MeanSD.of(part[column]) for column, label in _TABLE_2.items()}
        for name, rows in methods.items()
        for fold, part in rows.groupby("fold")
    ]
    return Table("by_fold", "Results by fold", "", rows)


def _errors(rows: pd.DataFrame) -> dict[str, Any]:
    return {_TABLE_2[column]: MeanSD.of(rows[column]) for column in ("bias_um", "abs_bias_um")}


def image_counts(images: pd.DataFrame) -> Table:
    counts = pd.crosstab([images["center"], images["snr"]], images["morphology"])
    rows = [{"Centre": centre, "SNR": snr, **row.to_dict()} for (centre, snr), row in counts.iterrows()]
    note = "Classes come from the data set's table where it has them, and otherwise from the reference tracing."
    return Table("image_counts", "Images by centre, SNR and morphology", note, rows)


def by_group(methods: Methods, groups: pd.Series, name: str, label: str) -> list[Table]:
    """The Kruskal-Wallis tests, and the scores in each group, on the global common support."""
    scores, tests = [], []
    for method, rows in {"All together": pd.concat(methods.values()), **methods}.items():
        samples = {}
        for group, part in rows.groupby(rows["id"].map(groups)):
            values = part["global_abs_bias_um"].dropna()
            # Methods err alike on one image, so several of them are no more evidence than one.
            samples[str(group)] = statistics.by_patient(values, part["patient"])
            scores.append(
                _counts(method, part)
                | {"Group": group, "On the global support": len(values)}
                | {"Absolute bias (µm)": MeanSD.of(values), "Median (µm)": Rounded(values.median())}
            )
        small = [group for group, sample in samples.items() if len(sample) < statistics.MIN_GROUP]
        p = statistics.kruskal_p([sample for group, sample in samples.items() if group not in small])
        tests.append({"Method": method, "Kruskal-Wallis p": PValue(p), "Too small to test": ", ".join(small)})
    note = "Each patient's mean absolute bias, on the global common support. "
    note += f"A group needs {statistics.MIN_GROUP} patients."
    return [
        Table(f"{name}_tests", f"Does {label} matter?", note, tests),
        Table(name, f"Scores by {label}", "", scores, folded=True),
    ]
