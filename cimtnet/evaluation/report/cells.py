"""A table whose cells read well on a page and in LaTeX, and stay numbers in a CSV file."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from cimtnet.evaluation.report.statistics import TOO_FEW
from cimtnet.io.tables import write_table

_NOTHING = "\u2013"
_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "±": r"$\pm$",
    "µ": r"\textmu{}",
    "\n": " ",
    _NOTHING: "--",
}


def _text(value: float, digits: int = 0) -> str:
    return f"{value:z.{digits}f}"


def _number(value: float) -> float | None:
    return None if math.isnan(value) else float(f"{value:.6g}")


@dataclass(frozen=True)
class Rounded:
    value: float
    digits: int = 0
    missing: str = _NOTHING

    def __str__(self) -> str:
        return self.missing if math.isnan(self.value) else _text(self.value, self.digits)

    def parts(self) -> dict[str, Any]:
        return {"": _number(self.value)}


@dataclass(frozen=True)
class MeanSD:
    mean: float
    sd: float
    digits: int = 0

    @classmethod
    def of(cls, values: pd.Series, digits: int = 0) -> "MeanSD":
        return cls(values.mean(), values.std(), digits)

    def __str__(self) -> str:
        return " ± ".join(_text(v, self.digits) for v in (self.mean, self.sd) if not math.isnan(v)) or _NOTHING

    def parts(self) -> dict[str, Any]:
        return {"": _number(self.mean), "_sd": _number(self.sd)}


@dataclass(frozen=True)
class Interval:
    low: float
    high: float

    def __str__(self) -> str:
        return TOO_FEW if math.isnan(self.low) else f"{_text(self.low)} to {_text(self.high)}"

    def parts(self) -> dict[str, Any]:
        return {"_low": _number(self.low), "_high": _number(self.high)}


@dataclass(frozen=True)
class PValue:
    value: float

    def __str__(self) -> str:
        return TOO_FEW if math.isnan(self.value) else "<0.001" if self.value < 0.001 else _text(self.value, 3)

    def parts(self) -> dict[str, Any]:
        return {"": TOO_FEW if math.isnan(self.value) else _number(self.value)}


@dataclass(frozen=True)
class Table:
    """`name` names its files. A `folded` table is long, so the page shows it on a click."""

    name: str
    title: str
    note: str
    rows: list[dict[str, Any]]
    folded: bool = False

    def plain_rows(self) -> list[dict[str, Any]]:
        """With snake-case columns, and a column for each number of a cell."""
        return [
            {
                _column_name(label) + suffix: value
                for label, cell in row.items()
                for suffix, value in (cell.parts() if hasattr(cell, "parts") else {"": cell}).items()
            }
            for row in self.rows
        ]

    def write_csv(self, folder: Path, data: str) -> None:
        """`data` says in every row whether the images are real or simulated."""
        rows = [row | {"data": data} for row in self.plain_rows()]
        write_table(folder / f"{self.name}.csv", list(rows[0]), rows)

    def write_latex(self, folder: Path, remark: str) -> None:
        def escape(text: object) -> str:
            return str(text).translate(str.maketrans(_LATEX))

        header, *body = (
            " & ".join(map(escape, cells)) + r" \\" for cells in (self.rows[0], *map(dict.values, self.rows))
        )
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table*}",
            rf"\caption{{{escape(f'{self.title}. {self.note} {remark}')}}}",
            rf"\resizebox{{\linewidth}}{{!}}{{\begin{{tabular}}{{l{'r' * (len(self.rows[0]) - 1)}}}",
            *(r"\toprule", header, r"\midrule", *body, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table*}",
        ]
        (folder / f"{self.name}.tex").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _column_name(label: str) -> str:
    spelt = label.replace("µ", "u").replace("²", "2").replace("(%)", "percent").replace("'s", "")
    return re.sub(r"\W+", "_", spelt.lower()).strip("_")
