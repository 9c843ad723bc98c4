"""Per-image scores as rows, and their summary over a set of images."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cimtnet.core.measurement import measure_tracing, measure_wall
from cimtnet.core.prediction import Prediction
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Wall
from cimtnet.datasets.checks import TracedScan
from cimtnet.evaluation.scores import score
from cimtnet.io.tables import read_table

# What an image costs in `cimt_error_um` when its wall is not found, and the most that any image can cost.
FAILURE_UM = 500.0
VALIDATION_ERROR = "val/cimt_error_um"
_MEASURES = ("bias_um", "abs_bias_um", "li_error_um", "ma_error_um", "dice", "coverage")
SCORE_COLUMNS = ("id", "method", "dataset", "found", *_MEASURES, "own_bias_um")


def score_cells(wall: Wall | None, reference: Wall, spacing: Spacing) -> dict[str, Any]:
    """Every score of one image, by name. A wall that is missing, or beside the reference, is not found."""
    if not (wall and (scored := score(wall, reference, spacing))):
        return {"found": False, "coverage": 0.0}
    return vars(scored) | {"found": scored.found, "bias_um": scored.bias_um, "abs_bias_um": scored.abs_bias_um}


def score_row(prediction: Prediction, traced: TracedScan) -> dict[str, Any]:
    """`own_bias_um` compares the method's mean over its own stretch with the reference's over its own."""
    assert traced.reference
    measured = measure_tracing(prediction.tracing, traced.spacing) if prediction.tracing else None
    cells = score_cells(measured.wall if measured else None, traced.reference, traced.spacing)
    cells |= {"id": traced.id, "method": prediction.method, "dataset": traced.recording.attributes["dataset"]}
    if measured:
        cells["own_bias_um"] = 1000 * (
            measured.cimt_mean_mm - measure_wall(traced.reference, traced.spacing).cimt_mean_mm
        )
    return {name: cells.get(name) for name in SCORE_COLUMNS}


def penalised_error_um(row: Mapping[str, Any]) -> float:
    """The absolute bias, but the failure penalty for a wall not found and, in proportion, for coverage
    under a half: tracing a little of the easiest part must not win."""
    if not row["found"]:
        return FAILURE_UM
    return FAILURE_UM - min(2 * row["coverage"], 1) * max(FAILURE_UM - row["abs_bias_um"], 0)


def summarise(rows: Sequence[Mapping[str, Any]]) -> dict[str, float | None]:
    """Means over every image that has the measure, wrong walls included. `cimt_error_um` is the penalised one."""

    def mean(values: Sequence[float | None]) -> float | None:
        known = [value for value in values if value is not None]
        return round(float(np.mean(known)), 3) if known else None

    return {
        "images": len(rows),
        "found": sum(row["found"] for row in rows),
        "cimt_error_um": mean([penalised_error_um(row) for row in rows]),
        **{name: mean([row[name] for row in rows]) for name in _MEASURES},
        "own_abs_bias_um": mean([row["own_bias_um"] and abs(row["own_bias_um"]) for row in rows]),
    }


def read_scores(path: Path) -> list[dict[str, Any]]:
    """The rows of `score_row`, back from the table that they were written to."""
    return [
        row | {"found": row["found"] == "True"} | {k: float(row[k]) if row[k] else None for k in SCORE_COLUMNS[4:]}
        for row in read_table(path, "id")
    ]
