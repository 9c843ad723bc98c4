"""Results as the page draws them. All numbers come from the code that writes the tables."""

from typing import Any

import numpy as np

from cimtnet.core.measurement import Measurement
from cimtnet.core.stretches import runs
from cimtnet.results.explanations import explain_flags, urgency
from cimtnet.results.frames import FrameResult
from cimtnet.results.record import Row
from cimtnet.results.scans import ScanResult

View = dict[str, Any]
_DOUBTFUL_BELOW = 0.8
_NUMBERS = ("cimt_mm", "segment_max_mm", "lumen_mm", "uncertainty_mm", "plaque_max_mm", "length_mm")
_OF_A_LOOP = ("distension_mm", "heart_rate_bpm", "beats")


def list_item(scan: Row) -> View:
    item = {name: scan.get(name) for name in ("id", "status", "reason", "review", "cimt_mm", "frames")}
    return item | {"urgency": urgency(scan)}


def scan_view(scan: ScanResult, frame: FrameResult) -> View:
    row = scan.row()
    view = list_item(row) | {"reviewer": row.get("reviewer"), "flags": explain_flags(row), "frame": frame_view(frame)}
    view["numbers"] = {name: row[name] for name in (*_NUMBERS, *_OF_A_LOOP) if name in row}
    view["about"] = {name: row[name] for name in ("reader", "protocol") if name in row}
    if scan.loop:
        curve = [None if np.isnan(value) else round(value, 3) for value in scan.loop.lumen_curve_mm.tolist()]
        times_s = scan.loop.times_s
        view["loop"] = {
            "lumen_mm": curve,
            "dropped": [not each.measurement for each in scan.frames],
            "end_diastolic": [index + 1 for index in scan.loop.end_diastolic],
            "frame_time_s": None if times_s is None else float(np.diff(times_s).mean()),
        }
    return view


def frame_view(frame: FrameResult) -> View:
    made = frame.attempt
    view: View = {"number": made.frame, "reason": frame.reason, "calibration": made.calibration}
    view["mm_per_px"] = made.spacing and [made.spacing.x_mm, made.spacing.y_mm]
    return view | {"lines": _lines(frame.measurement) if frame.measurement else None}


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
        "doubtful": [] if wall.confidence is None else spans(wall.confidence < _DOUBTFUL_BELOW),
    }
