"""Putting the report together: one page, with every table and figure also as a file."""

import base64
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib import rc_context
from matplotlib.figure import Figure

from cimtnet.core.errors import InputError
from cimtnet.core.participant import label_key
from cimtnet.datasets.recording import Recording
from cimtnet.datasets.reviewed import REVIEWED
from cimtnet.evaluation.report import figures, tables
from cimtnet.evaluation.report.cells import Table
from cimtnet.evaluation.report.comparison import Comparison, compare
from cimtnet.evaluation.report.observers import Observer, filter_recordings, gather_observers, require_column
from cimtnet.evaluation.report.verdict import verdict
from cimtnet.evaluation.report.worst_cases import worst_cases
from cimtnet.io.columns import column_key
from cimtnet.io.output_folder import OutputFolder
from cimtnet.io.pages import write_page
from cimtnet.io.tables import write_table
from cimtnet.runs.run import Run

_USUAL_GROUPS = {"morphology": "morphology", "snr": "SNR class", "center": "centre"}
_IMAGE_COLUMNS = ("patient", "dataset", "simulated", "reference", "reference_cimt_um", "wall_to_lumen_db")
_MOST_BOXES = 12
_DPI = 170
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Plot:
    name: str
    caption: str
    draw: Callable[[], Figure]


@dataclass(frozen=True)
class _Section:
    title: str
    tables: list[Table]
    plots: list[_Plot] = field(default_factory=list)
    remark: str = ""


def write_report(
    folder: Path,
    recordings: Sequence[Recording],
    results: Sequence[Path],
    *,
    reference: str | None = None,
    runs: Sequence[Run] = (),
    groups: Sequence[str] = (),
    where: Mapping[str, Sequence[str]] | None = None,
    published: bool = False,
) -> tuple[Table, str]:
    """Compare the results folders and the data set's other tracings with the reference.

    Returns the ranking, and the sentence that sums it up.
    `runs` add their training curves, `groups` are more columns to group by, and `where` filters the images.
    """
    groupings = _USUAL_GROUPS | {require_column(recordings, g, list(_USUAL_GROUPS)): g for g in groups}
    chosen = filter_recordings(recordings, where or {})
    observers = gather_observers(chosen, results, reference)
    answered = [observer.answered for observer in observers if observer.predictions]
    predicted = [recording for recording in chosen if all(recording.id in ids for ids in answered)]
    if not predicted:
        raise InputError("the results folders have no image in common; compare those of the same images")
    comparison = compare(predicted, observers, reference)
    for column in comparison.images.columns.intersection(list(groupings)):
        comparison.images[column] = _in_one_spelling(comparison.images[column])
    against = " and ".join(comparison.images["reference"].unique())
    methods = tables.by_rank(comparison.scores)
    if not methods:
        raise InputError("there is nothing to compare with the reference; add results=[...]")
    sections = _sections(comparison, methods, against, groupings, runs, published)
    conclusion = verdict(methods)
    data, notices = _notices(comparison)
    for remark in _remarks_on_labels(recordings, observers):
        log.warning(remark)
    if unshared := len(chosen) - len(predicted):
        notices.append(
            f"All are compared on the images that every results folder has. That leaves out {unshared}, which a "
            "folder lacks or whose fold is not trained."
        )
    left_out = {
        "fall outside the filter": len(recordings) - len(chosen),
        "have no reference tracing": len(predicted) - len(comparison.images),
    }
    scope = f"{len(comparison.images)} images of {comparison.images['patient'].nunique()} patients, against {against}."

    with OutputFolder.open(folder) as output, output.replacing("report") as draft:
        for part in ("tables", "figures"):
            (draft / part).mkdir()
        for table in (table for section in sections for table in section.tables):
            table.write_csv(draft / "tables", "published" if table.name == "published" else data)
            if table.name in ("ranking", "overall"):
                table.write_latex(draft / "tables", " ".join([scope, *notices]))
        _write_long_tables(draft / "tables", comparison, [*groupings, *map(column_key, where or {})])
        stamp = "" if data == "real" else f"{data.capitalize()} data"
        for plot in (plot for section in sections for plot in section.plots):
            _save(plot, draft / "figures", stamp)
        by_name = {observer.name: observer for observer in observers}
        write_page(
            draft / "index.html",
            "report.html",
            scope=scope,
            left_out={why: count for why, count in left_out.items() if count},
            without_global_support=int((~comparison.images["has_global_support"]).sum()),
            notices=notices,
            sections=sections,
            worst=worst_cases(methods, comparison.images["reference"], by_name, {r.id: r for r in predicted}),
            verdict=conclusion,
            file=lambda name: base64.b64encode((draft / name).read_bytes()).decode(),
        )
    return sections[0].tables[0], conclusion


def _sections(
    comparison: Comparison,
    methods: tables.Methods,
    against: str,
    groupings: Mapping[str, str],
    runs: Sequence[Run],
    published: bool,
) -> list[_Section]:
    overall = [
        tables.ranking(methods),
        tables.paired(methods),
        tables.overall(methods),
        *([tables.published()] if published else []),
    ]
    histogram = _Plot("error_histogram", "The distribution of the bias.", partial(figures.error_histogram, methods))
    thickness = partial(figures.error_against_thickness, methods, against)
    sections = [
        _Section("Results", overall),
        _Section("Agreement", [tables.agreement(methods)], [*_agreement_plots(methods, against, ""), histogram]),
        _Section(
            "Thickness",
            [tables.by_thickness(methods, comparison.images)],
            [_Plot("thickness", "Bias against thickness.", thickness)],
        ),
        _Section("Measures", [tables.variants(methods), tables.point_wise(methods)]),
        _Section("Images", [tables.image_counts(comparison.images)]),
    ]
    for column, label in groupings.items():
        values = comparison.images.get(column, pd.Series(index=comparison.images.index)).fillna("not given").astype(str)
        if values.nunique() == 1:
            sections.append(
                _Section(f"By {label}", [], remark=f"There is one {label}, {values.iloc[0]}, so none to compare.")
            )
            continue
        name = "group_" + re.sub(r"\W+", "_", column)
        plot = _Plot(name, "On the global common support.", partial(figures.box_plots, methods, values, label))
        drawn = [plot] if values.nunique() <= _MOST_BOXES else []
        sections.append(_Section(f"By {label}", tables.by_group(methods, values, name, label), drawn))
    if truth := tables.by_rank(comparison.truth):
        both = [
            tables.overall(truth, "truth", "Against the true contours"),
            tables.agreement(truth, "truth_agreement"),
        ]
        sections.append(_Section("Simulated truth", both, _agreement_plots(truth, "the simulated truth", "truth_")))
    sections.append(_Section("Folds", [tables.by_fold(methods)], _training_plots(runs)))
    filled = [replace(section, tables=[table for table in section.tables if table.rows]) for section in sections]
    return [section for section in filled if section.tables or section.plots or section.remark]


def _agreement_plots(methods: tables.Methods, against: str, prefix: str) -> list[_Plot]:
    return [
        _Plot(
            f"{prefix}regression",
            "Regression; the dotted line is identity.",
            partial(figures.regression, methods, against),
        ),
        _Plot(
            f"{prefix}bland_altman",
            "Bland-Altman, with 95% limits.",
            partial(figures.bland_altman, methods, against),
        ),
    ]


def _training_plots(runs: Sequence[Run]) -> list[_Plot]:
    histories = {
        run.folder.resolve().name: pd.concat(
            pd.read_csv(run.fold_folder(fold) / "history.csv").assign(fold=fold) for fold in run.finished_folds()
        )
        for run in runs
        if run.finished_folds()
    }
    curves = {
        "loss_curves": ("train/loss", "Training loss"),
        "validation_curves": ("val/cimt_error_um", "Validation error (µm)"),
    }
    return [
        _Plot(name, f"{label} by fold.", partial(figures.training_curves, having, column, label))
        for name, (column, label) in curves.items()
        if (having := {run: history for run, history in histories.items() if column in history})
    ]


def _remarks_on_labels(recordings: Sequence[Recording], observers: Sequence[Observer]) -> list[str]:
    """They name files, and so go to the terminal and not into the report."""
    data_sets = dict.fromkeys(recording.data_set for recording in recordings if recording.data_set)
    remarks = [remark for data_set in data_sets for remark in data_set.remarks(data_set.sources)]
    return remarks + [remark for observer in observers if observer.source for remark in observer.source.remarks()]


def _in_one_spelling(labels: pd.Series) -> pd.Series:
    """`Pisa` and `pisa` are one group, under the spelling that comes first."""
    return labels.groupby(labels.astype(str).map(label_key)).transform("first").where(labels.notna())


def _notices(comparison: Comparison) -> tuple[str, list[str]]:
    """Whether the data is real, and what no reader should miss."""
    simulated, count = int(comparison.images["simulated"].sum()), len(comparison.images)
    data = "real" if not simulated else "simulated" if simulated == count else "partly simulated"
    notices = [f"Simulated data: {simulated} of the {count} images are simulated."] if simulated else []
    if (comparison.images["reference"] == REVIEWED).any():
        notices.append("The reference includes the method's own accepted tracings, which flatters it; see blind mode.")
    if len(astray := comparison.images.index[~comparison.images["is_on_a_wall"].astype(bool)]):
        notices.append(f"{len(astray)} reference tracings, such as that of {astray[0]}, do not seem to lie on a wall.")
    for method, seen in comparison.scores[comparison.scores["trained_on"] == "yes"].groupby("method").size().items():
        notices.append(f"{method} was trained on {seen} of these images, so its scores are not out of fold.")
    for method, authors in comparison.scores.groupby("method")["author"]:
        if authors.nunique() > 1:
            counts = " and ".join(f"{count} by {author}" for author, count in authors.value_counts().items())
            notices.append(f"{method} mixes tracings: {counts}.")
    return data, notices


def _write_long_tables(folder: Path, comparison: Comparison, asked_for: Sequence[str]) -> None:
    """The data set's table may hold personal details, so only the columns asked for are copied."""
    images = comparison.images.filter(list(dict.fromkeys([*_IMAGE_COLUMNS, *asked_for])))
    scores = pd.concat([comparison.scores, comparison.truth])
    scores["simulated"] = scores["id"].map(comparison.images["simulated"])
    for name, table in (("scores", scores), ("images", images.reset_index())):
        cells = table.round(4).astype(object).where(table.notna(), None)
        write_table(folder / f"{name}.csv", list(table), cells.to_dict("records"))


def _save(plot: _Plot, folder: Path, stamp: str) -> None:
    with rc_context(figures.STYLE):
        figure = plot.draw()
        figure.text(0.995, 0.99, stamp, ha="right", va="top", color="#b02020", weight="bold")
        figure.savefig(folder / f"{plot.name}.pdf")
        figure.savefig(folder / f"{plot.name}.png", dpi=_DPI, pil_kwargs={"compress_level": 3})
