"""The report's figures. Those with a panel a method share their axes."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cimtnet.evaluation.report import statistics
from cimtnet.evaluation.report.tables import Methods

STYLE: Any = {
    "font.size": 8,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "pdf.fonttype": 42,
}
_BLUE, _RED, _GREY = "#1565a8", "#c2452d", "#888888"
_PANEL_IN, _PANELS_A_ROW = 2.3, 5


def _panels(
    tables: Mapping[str, pd.DataFrame], draw: Callable[[Axes, pd.DataFrame], str], x_label: str, y_label: str
) -> Figure:
    """`draw` fills one panel and returns a remark for its title."""
    down = math.ceil(len(tables) / _PANELS_A_ROW)
    across = math.ceil(len(tables) / down)
    width, height = across * _PANEL_IN + 0.9, down * _PANEL_IN + 0.8
    figure = Figure((width, height))
    margins = {
        "left": 0.75 / width,
        "right": 1 - 0.15 / width,
        "bottom": 0.55 / height,
        "top": 1 - 0.6 / height,
    }
    grid = figure.add_gridspec(down, across, hspace=0.42, wspace=0.12, **margins)
    first = None
    for index, (name, rows) in enumerate(tables.items()):
        axes = figure.add_subplot(grid[divmod(index, across)], sharex=first, sharey=first)
        first = first or axes
        axes.locator_params(nbins=4)
        axes.set_title(f"{name}\n{draw(axes, rows)}".strip(), fontsize=7.5, y=1)
        axes.tick_params(labelleft=index % across == 0)
    figure.supxlabel(x_label, fontsize=9)
    figure.supylabel(y_label, fontsize=9, x=0.08 / width)
    return figure


def _scored(methods: Methods) -> dict[str, pd.DataFrame]:
    return {name: rows.dropna(subset="cimt_um") for name, rows in methods.items()}


def _scatter(axes: Axes, x: pd.Series, y: pd.Series) -> None:
    axes.plot(x, y, "o", color=_BLUE, markersize=3 if len(x) < 200 else 1.8, markeredgewidth=0, alpha=0.6)


def regression(methods: Methods, against: str) -> Figure:
    def draw(axes: Axes, rows: pd.DataFrame) -> str:
        x = rows["reference_cimt_um"]
        _scatter(axes, x, rows["cimt_um"])
        slope, intercept, rho = statistics.regression(x, rows["cimt_um"])
        ends = np.array([x.min(), x.max()])
        axes.plot(ends, ends, color=_GREY, linewidth=0.8, linestyle=":")
        axes.plot(ends, slope * ends + intercept, color=_RED, linewidth=1)
        return f"n = {len(rows)}" + ("" if math.isnan(rho) else f", rho {rho:.2f}, slope {slope:.2f}")

    return _panels(_scored(methods), draw, f"CIMT of {against} (µm)", "CIMT (µm)")


def bland_altman(methods: Methods, against: str) -> Figure:
    extremes = [
        (rows["bias_um"].abs().max(), *statistics.limits_of_agreement(rows["bias_um"])) for rows in methods.values()
    ]
    reach = 1.1 * np.nanmax(np.abs([10, *np.ravel(extremes)]))

    def draw(axes: Axes, rows: pd.DataFrame) -> str:
        _scatter(axes, (rows["cimt_um"] + rows["reference_cimt_um"]) / 2, rows["bias_um"])
        if len(rows) < 2:
            return statistics.TOO_FEW
        low, high = statistics.limits_of_agreement(rows["bias_um"])
        for level, style in ((rows["bias_um"].mean(), "-"), (low, "--"), (high, "--")):
            axes.axhline(level, color=_RED, linewidth=0.8, linestyle=style)
        axes.set_ylim(-reach, reach)
        axes.yaxis.set_major_locator(MaxNLocator(5, symmetric=True))
        return f"n = {len(rows)}, bias {rows['bias_um'].mean():z.0f}, limits {low:z.0f} to {high:z.0f}"

    return _panels(_scored(methods), draw, f"Mean of the method and {against} (µm)", "Bias (µm)")


def error_histogram(methods: Methods) -> Figure:
    reach = max(np.nanquantile([0, *pd.concat(methods.values())["bias_um"].abs()], 0.99), 10)
    edges = np.linspace(-reach, reach, 22)

    def draw(axes: Axes, rows: pd.DataFrame) -> str:
        shares = 100 * np.histogram(rows["bias_um"].clip(-reach, reach), edges)[0] / max(len(rows), 1)
        axes.stairs(shares, edges, fill=True, color=_BLUE)
        axes.plot(edges, [0, *shares.cumsum()], color=_RED, linewidth=1)
        return f"n = {len(rows)}"

    return _panels(_scored(methods), draw, "Bias (µm); outer bars hold the rest", "Images (%), and cumulative")


def error_against_thickness(methods: Methods, against: str) -> Figure:
    def draw(axes: Axes, rows: pd.DataFrame) -> str:
        _scatter(axes, rows["reference_cimt_um"], rows["bias_um"])
        axes.axhline(0, color=_GREY, linewidth=0.8, linestyle=":")
        return f"n = {len(rows)}"

    return _panels(_scored(methods), draw, f"CIMT of {against} (µm)", "Bias (µm)")


def box_plots(methods: Methods, groups: pd.Series, label: str) -> Figure:
    figure = Figure((11, 3.8))
    axes = figure.add_axes((0.065, 0.12, 0.74, 0.79))
    names = sorted(groups.unique())
    width = 0.85 / len(methods)
    for index, (method, rows) in enumerate(methods.items()):
        group = rows["id"].map(groups)
        boxes = axes.boxplot(
            [rows.loc[group == name, "global_abs_bias_um"].dropna() for name in names],
            positions=np.arange(len(names)) + (index - (len(methods) - 1) / 2) * width,
            widths=0.85 * width,
            patch_artist=True,
            showcaps=False,
            manage_ticks=False,
            boxprops={
                "facecolor": colormaps["tab10" if len(methods) <= 10 else "tab20"](index % 20),
                "linewidth": 0.5,
            },
            whiskerprops={"linewidth": 0.5},
            medianprops={"color": "black"},
            flierprops={"markersize": 1.5, "markeredgecolor": _GREY},
        )
        boxes["boxes"][0].set_label(f" {method}")  # a leading underscore would hide it
    axes.set_xticks(range(len(names)), [f"{name} ({(groups == name).sum()})" for name in names])
    axes.set(xlabel=f"{label} (images)", ylabel="Absolute bias (µm)", xlim=(-0.5, len(names) - 0.5))
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return figure


def training_curves(histories: Mapping[str, pd.DataFrame], column: str, label: str) -> Figure:
    """A panel a run, a line a fold."""

    def draw(axes: Axes, history: pd.DataFrame) -> str:
        for fold, rows in history.groupby("fold"):
            axes.plot(rows["epoch"] + 1, rows[column], f".-C{fold}", linewidth=1, label=f"fold {fold}")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        return ""

    figure = _panels(histories, draw, "Epoch", label)
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    figure.legend([*lines.values()], [*lines], loc="upper left", ncols=3, frameon=False, fontsize=7, handlelength=1)
    return figure
