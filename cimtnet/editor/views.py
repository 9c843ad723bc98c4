"""Results as the page draws them. All numbers come from the code that writes the tables."""

from typing import Any

import numpy as np

from cimtnet.core.measurement import Measurement
from cimtnet.core.plaque import Plaque
from cimtnet.core.stretches import runs
from cimtnet.core.tracing import PlaqueOutline
from cimtnet.results.explanations import describe, explain_flags, urgency
from cimtnet.results.result import ScanResult
from cimtnet.results.rows import ScanRow
from cimtnet.results.tabulating import scan_row

View = dict[str, Any]
_DOUBTFUL_BELOW = 0.8
_NUMBERS = ("cimt_mm", "segment_max_mm", "lumen_mm", "uncertainty_mm", "plaque_max_mm", "length_mm")
_OF_A_LOOP = ("distension_mm", "heart_rate_bpm", "beats")


def list_item(scan: ScanRow) -> View:
    item = {name: getattr(scan, name) for name in ("id", "status", "reason", "review", "recheck", "cimt_mm", "frames")}
    return item | {"urgency": urgency(scan)}


def scan_view(result: ScanResult, index: int) -> View:
    """With the frame of that index."""
    row, loop = scan_row(result), result.loop
    view = list_item(row) | {"reviewer": row.reviewer, "flags": explain_flags(row), "frame": frame_view(result, index)}
    numbers = {name: getattr(row, name) for name in _NUMBERS} | {
        name: getattr(row.loop, name, None) for name in _OF_A_LOOP
    }
    view["numbers"] = {name: value for name, value in numbers.items() if value is not None}
    view["about"] = {"reader": row.reader, "protocol": row.protocol, "plaque": row.plaque}
    view["disputed"] = [
        {"id": each.id, "words": str(each)} for each in result.lines.disputed if each.subject == "review"
    ]
    if loop:
        view["loop"] = {
            "lumen_mm": [None if np.isnan(value) else round(value, 3) for value in loop.lumen_curve_mm.tolist()],
            "dropped": [not measured for measured in loop.frames],
            "end_diastolic": [index + 1 for index in loop.end_diastolic],
            "frame_time_s": None if loop.times_s is None else float(np.diff(loop.times_s).mean()),
        }
    return view


def frame_view(result: ScanResult, index: int) -> View:
    calibration, measured = result.lines.calibration, result.measurements[index]
    return {
        "number": index + 1,
        "reason": result.reason_of(index),
        "calibration": calibration and calibration.source,
        "mm_per_px": calibration and [calibration.spacing.x_mm, calibration.spacing.y_mm],
        "is_corrected": index + 1 in result.lines.corrections,
        "lines": _lines(measured) if measured else None,
    }


def _plaque(outline: PlaqueOutline, plaque: Plaque) -> View:
    surface, base = (np.column_stack([line.x, line.y]) for line in (outline.lines.li, outline.lines.ma))
    points = np.vstack([surface, base[::-1], surface[:1]]).round(1).tolist()
    return {"outline": points, "verdict": plaque.verdict, "judged": bool(plaque.judged_by), "words": describe(plaque)}


def _lines(measured: Measurement) -> View:
    wall, near, bulb, segment = measured.wall, measured.tracing.near, measured.tracing.bulb, measured.segment_columns
    x = wall.li.x

    def spans(columns: np.ndarray) -> list[list[float]]:
        return [[x[run.start], x[run.stop - 1]] for run in runs(columns)]

    return {
        "left": x[0],
        "li": wall.li.y.round(2).tolist(),
        "ma": wall.ma.y.round(2).tolist(),
        "thickness_mm": measured.thickness_mm.round(3).tolist(),
        "near": near and np.column_stack([near.x, near.y]).round(2).tolist(),
        "bulb": bulb and bulb.start_px,
        "segment": segment and [x[segment.start], x[segment.stop - 1]],
        "segment_mm": measured.segment and round(measured.segment.mean_mm, 4),
        "plaque": spans(measured.plaque),
        "plaques": list(map(_plaque, measured.plaque_outlines, measured.plaques)),
        "doubtful": [] if wall.confidence is None else spans(wall.confidence < _DOUBTFUL_BELOW),
    }
