"""From a scan's result to its rows."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from statistics import fmean, median, pstdev, stdev

import numpy as np

from cimtnet.core.flags import PLAQUE
from cimtnet.core.measurement import Measurement
from cimtnet.core.plaque import DISMISSED
from cimtnet.io.columns import filled_cells
from cimtnet.loops.endpoints import Loop
from cimtnet.loops.stiffness import BloodPressure
from cimtnet.results.decisions import EDITED, HIDDEN_BY_PLAQUE
from cimtnet.results.result import ScanResult
from cimtnet.results.rows import FLAGGED, OK, REFUSED, FrameRow, LoopNumbers, ScanRow, Sketch, rounded

_PROFILE_POINTS, _CURVE_POINTS = 48, 240
_DISTENSIBILITY_DIGITS = 6


def scan_row(result: ScanResult) -> ScanRow:
    review = result.lines.review
    row = ScanRow(
        id=result.entry.id,
        status=_status(bool(result.counted), result.flags),
        reason="; ".join(result.flags) if result.counted else result.reason_of(0),
        flags=result.flags,
        frame=result.shown + 1,
        frames=result.entry.frames,
        trusted=result.is_trusted,
        review=(review.verdict if result.loop else review.review) if review else "",
        reviewer=_reviewers(result),
        recheck="; ".join(result.rechecks),
        is_rejected_for_plaque=any(each.note == HIDDEN_BY_PLAQUE for each in result.lines.reviews),
        has_a_label=bool(result.lines.labelled),
        calibration=result.lines.calibration.source if result.lines.calibration else "",
        loop=_loop_numbers(result, result.loop) if result.loop else None,
    )
    if measured := result.measurements[result.shown]:
        row.reader, row.protocol = measured.tracing.reader, result.protocol.name
        row.sketch = _sketch(result, measured)
        _add_numbers(result, row)
    return row


def frame_rows(result: ScanResult) -> list[FrameRow]:
    return [_frame_row(result, index) for index in range(result.entry.frames)]


def _reviewers(result: ScanResult) -> str:
    return " and ".join(sorted({review.person for review in result.lines.reviews}))


def _add_numbers(result: ScanResult, row: ScanRow) -> None:
    counted = [measured for index in result.counted if (measured := result.measurements[index])]

    def average(values: Sequence[float | None]) -> float | None:
        known = [value for value in values if value]
        has_no_beats = result.loop and not result.loop.end_diastolic
        return rounded((median if has_no_beats else fmean)(known)) if known else None

    segments = [measured.segment for measured in counted if measured.segment]
    row.cimt_mm = average([segment.mean_mm for segment in segments])
    row.segment_max_mm = average([segment.max_mm for segment in segments])
    if result.loop and (by_beat := result.loop.by_beat(_segment_means_mm(result))):
        row.cimt_mm = average(by_beat)
    row.lumen_mm = average([_lumen_mm(result, index) for index in result.counted])
    row.uncertainty_mm = average([measured.uncertainty_mm for measured in counted])
    row.plaque_max_mm = average([measured.plaque_max_mm for measured in counted if PLAQUE in result.flags])
    row.plaque, row.plaques = result.plaque, result.showing_plaque.plaques if result.showing_plaque else []
    row.whole_mm = average([measured.cimt_mean_mm for measured in counted])
    row.length_mm = average([measured.length_mm for measured in counted])


def _segment_means_mm(result: ScanResult) -> list[float | None]:
    return [measured.segment.mean_mm if measured and measured.segment else None for measured in result.measurements]


def _lumen_mm(result: ScanResult, index: int) -> float | None:
    """A loop's frame that was traced by hand has no near wall, and keeps the model's diameter."""
    measured = result.measurements[index]
    uncorrected = result.loop.uncorrected[index] if result.loop else None
    return (measured.lumen_mm if measured else None) or (uncorrected.lumen_mm if uncorrected else None)


def _loop_numbers(result: ScanResult, loop: Loop) -> LoopNumbers:
    counts = Counter(_status(bool(each), result.flags_of(index)) for index, each in enumerate(result.measurements))
    numbers = LoopNumbers(frames=len(loop.frames), ok=counts[OK], flagged=counts[FLAGGED], refused=counts[REFUSED])
    if not loop.kept:
        return numbers
    means_mm = [measured.cimt_mean_mm for measured in loop.kept]
    numbers.cimt_median_mm, numbers.cimt_sd_mm = rounded(median(means_mm)), rounded(pstdev(means_mm))
    numbers.cimt_min_mm, numbers.cimt_max_mm = rounded(min(means_mm)), rounded(max(means_mm))
    numbers.beats = len(loop.end_diastolic)
    numbers.end_diastolic_frames = " ".join(str(index + 1) for index in loop.end_diastolic)
    if loop.end_diastolic:
        numbers.cimt_beat_sd_mm = _sd(loop.by_beat(_segment_means_mm(result)))
    if loop.good_beats:
        _add_pulse(result, numbers, loop)
    return numbers


def _add_pulse(result: ScanResult, numbers: LoopNumbers, loop: Loop) -> None:
    distension_mm = fmean(loop.distensions_mm)
    numbers.distension_mm, numbers.distension_beat_sd_mm = rounded(distension_mm), _sd(loop.distensions_mm)
    numbers.heart_rate_bpm = rounded(loop.heart_rate_bpm, 1)
    with suppress(ValueError):  # such a row is refused when it is read, but was not always
        if pressure := BloodPressure.of_cells(filled_cells(result.entry.columns)):
            lumen_mm = float(loop.lumen_curve_mm[loop.end_diastolic].mean())
            distensibility = pressure.distensibility_per_kpa(lumen_mm, distension_mm)
            numbers.distensibility_per_kpa = rounded(distensibility, _DISTENSIBILITY_DIGITS)
            numbers.beta = rounded(pressure.beta(lumen_mm, distension_mm))


def _frame_row(result: ScanResult, index: int) -> FrameRow:
    entry, lines, prediction, measured = (
        result.entry,
        result.lines,
        result.predictions[index],
        result.measurements[index],
    )
    review, reviewer = "", ""
    if lines.review and (not result.loop or lines.is_rejected):
        review, reviewer = lines.review.review, _reviewers(result)
    elif (drawn := lines.corrections.get(index + 1)) and drawn.tracing:
        review, reviewer = EDITED, drawn.tracing.author.name
    row = FrameRow(
        id=entry.id,
        frame=index + 1,
        frames=entry.frames,
        status=_status(bool(measured), result.flags_of(index)),
        reason=result.reason_of(index),
        method=prediction.method,
        fold=prediction.fold,
        trained_on="yes" if prediction.trained_on else "no",
        region=prediction.region,
        mm_per_px_x=rounded(result.spacing.x_mm, 8) if result.spacing else None,
        mm_per_px_y=rounded(result.spacing.y_mm, 8) if result.spacing else None,
        calibration=lines.calibration.source if lines.calibration else "",
        pixels_hash=entry.frame_hashes[index],
        review=review,
        reviewer=reviewer,
        recheck="" if result.loop else "; ".join(result.rechecks),
        plaque=result.plaque,
        seconds=prediction.seconds,
    )
    if measured:
        _add_measurement(row, measured)
    return row


def _sketch(result: ScanResult, measured: Measurement) -> Sketch:
    wall, spacing, shape, segment = measured.wall, measured.spacing, result.entry.shape, measured.segment
    picked = np.arange(_PROFILE_POINTS) * (len(wall.li.x) - 1) // (_PROFILE_POINTS - 1)
    corners_px = wall.li.x[0], wall.li.y.min(), wall.li.x[-1], wall.ma.y.max()
    outlined = [plaque for plaque in measured.plaques if plaque.verdict != DISMISSED]
    ends_mm = [*wall.li.x[[0, -1]] * spacing.x_mm, *(end for p in outlined for end in (p.left_mm, p.right_mm))]
    step = -(-result.entry.frames // _CURVE_POINTS)
    curve_mm = result.loop.lumen_curve_mm[::step].round(2).tolist() if result.loop else []
    return Sketch(
        profile_mm=measured.thickness_mm[picked].round(2).tolist(),
        box_mm=np.multiply(corners_px, [spacing.x_mm, spacing.y_mm] * 2).round(1).tolist(),
        overlay_mm=np.round([min(ends_mm), max(ends_mm)], 1).tolist(),
        screen_mm=[round(shape[1] * spacing.x_mm), round(shape[0] * spacing.y_mm)] if shape else None,
        segment_mm=[round(segment.left_mm, 1), round(segment.right_mm, 1)] if segment else None,
        curve_mm=[None if np.isnan(value) else value for value in curve_mm],
    )


def _status(is_measured: bool, flags: Sequence[str]) -> str:
    return REFUSED if not is_measured else FLAGGED if flags else OK


def _sd(values: Sequence[float]) -> float | None:
    return rounded(stdev(values)) if len(values) > 1 else None


def _add_measurement(row: FrameRow, measured: Measurement) -> None:
    row.cimt_mean_mm = rounded(measured.cimt_mean_mm)
    row.cimt_max_mm = rounded(measured.cimt_max_mm)
    row.cimt_sd_mm = rounded(measured.cimt_sd_mm)
    row.length_mm = rounded(measured.length_mm)
    row.confidence = rounded(measured.confidence)
    row.uncertainty_mm = rounded(measured.uncertainty_mm)
    row.lumen_mm = rounded(measured.lumen_mm)
    row.bulb_distance_mm = rounded(measured.bulb_distance_mm)
    row.plaque_max_mm = rounded(measured.plaque_max_mm)
    row.reader = measured.tracing.reader
    row.protocol = measured.protocol.name
    if segment := measured.segment:
        row.segment_mean_mm, row.segment_max_mm = rounded(segment.mean_mm), rounded(segment.max_mm)
        row.segment_left_mm, row.segment_right_mm = rounded(segment.left_mm), rounded(segment.right_mm)
