"""The heartbeats in an artery's diameter curve."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cimtnet.core.limits import LIMITS

_FEWEST_FRAMES_A_BEAT = 4
# As shares of a beat: the nearest that two upstrokes come, how far back end-diastole lies, and how long systole lasts.
_REFRACTORY, _BEFORE_UPSTROKE, _SYSTOLE = 0.5, 0.3, 0.45
_WEAKEST_UPSTROKE = 0.45
# At a low frame rate, even a regular pause differs from the usual one by this many frames.
_TIMING_FRAMES = 1.5
# A period fits into this share of the loop, and repeats this well beside the best one.
_LONGEST_PERIOD_SHARE, _NEARLY_AS_ALIKE = 0.7, 0.6
_UPSTROKE_CORE = 0.1  # the share of a beat over which its steepness is judged


@dataclass(frozen=True)
class Beat:
    """Frames are indices. `foot` is where the upstroke begins, between frames.

    A `regular` beat follows a pause of the usual length. A `whole` one has lost no frame around its upstroke.
    """

    end_diastole: int
    foot: float
    distension_mm: float
    regular: bool
    whole: bool

    @property
    def good(self) -> bool:
        return self.regular and self.whole


def find_beats(lumen_mm: np.ndarray, times_s: np.ndarray | None, r_waves: Sequence[int] = ()) -> list[Beat]:
    """`lumen_mm` is NaN in dropped frames. The ECG's `r_waves`, where there are any, are the end-diastolic frames."""
    known, frames = np.isfinite(lumen_mm), np.arange(len(lumen_mm))
    if known.sum() <= _FEWEST_FRAMES_A_BEAT:
        return []
    curve = np.interp(frames, frames[known], lumen_mm[known])
    period = float(np.median(np.diff(r_waves))) if len(r_waves) > 1 else _period(curve, times_s)
    if not period:
        return []
    feet = [float(frame) for frame in r_waves] or [_foot(curve, k, period) for k in _upstrokes(curve, period)]
    pauses = np.diff(feet)
    usual = np.median(pauses) if len(pauses) else period
    beats = []
    for foot, pause in zip(feet, [usual, *pauses], strict=False):
        start = int(foot)
        if not r_waves and start and curve[start - 1] < curve[start]:  # the foot lies a little up the slope
            start -= 1
        peak = start + int(curve[start : start + round(_SYSTOLE * period) + 2].argmax())
        if start < peak < len(curve) - 1 and (start > 0 or r_waves):
            regular = abs(pause - usual) <= max(LIMITS.loop.irregular_share * usual, _TIMING_FRAMES)
            whole = known[max(start - 1, 0) : peak + 2].all()
            beats.append(Beat(start, foot, _distension_mm(curve, start, peak), bool(regular), bool(whole)))
    return (
        beats if beats and np.median([beat.distension_mm for beat in beats]) >= LIMITS.loop.least_distension_mm else []
    )


def heart_rate_bpm(beats: Sequence[Beat], times_s: np.ndarray) -> float | None:
    feet_s = np.interp([beat.foot for beat in beats], np.arange(len(times_s)), times_s)
    pauses_s = [pause for pause, beat in zip(np.diff(feet_s), beats[1:], strict=True) if beat.regular]
    return 60 / float(np.mean(pauses_s)) if pauses_s else None


def _distension_mm(curve: np.ndarray, start: int, peak: int) -> float:
    """Frames seldom fall on the foot or the peak of a beat, so both are placed between frames."""
    return _summit(curve, peak) + _summit(-curve, start)


def _summit(curve: np.ndarray, frame: int) -> float:
    """The top of the parabola through a frame and its neighbours, if that frame is the highest of the three."""
    if not 0 < frame < len(curve) - 1:
        return float(curve[frame])
    before, here, after = curve[frame - 1 : frame + 2].tolist()
    bend = 2 * here - before - after
    return here + (after - before) ** 2 / (8 * bend) if here >= max(before, after) and bend > 0 else here


def _period(curve: np.ndarray, times_s: np.ndarray | None) -> float | None:
    """In frames: the shortest lag at which the curve repeats nearly as well as at any."""
    shortest, longest = float(_FEWEST_FRAMES_A_BEAT), _LONGEST_PERIOD_SHARE * len(curve)
    if times_s is not None:
        frames_a_minute = 60 * (len(curve) - 1) / times_s[-1]
        slowest, fastest = (frames_a_minute / rate for rate in LIMITS.loop.heart_rate_bpm)
        shortest, longest = max(shortest, fastest), min(longest, slowest)
    slope = np.diff(curve)
    rises = np.convolve(slope.clip(0), np.hanning(max(round(shortest / 2), 1) + 2), "same")
    rises -= rises.mean()
    likeness = np.correlate(rises, rises, "full")[len(rises) - 1 :] / (rises @ rises + 1e-12)
    lags = np.arange(int(shortest), min(int(longest) + 1, len(likeness) - 1))
    peaks = lags[(likeness[lags] >= likeness[lags - 1]) & (likeness[lags] > likeness[lags + 1])]
    if not len(peaks) or likeness[peaks].max() < LIMITS.loop.least_rhythm:
        return None
    return float(peaks[likeness[peaks] > _NEARLY_AS_ALIKE * likeness[peaks].max()][0])


def _upstrokes(curve: np.ndarray, period: float) -> list[int]:
    """The first frame of each beat's steepest step."""
    steps = np.diff(curve)
    rise = np.convolve(steps, np.ones(2 * int(_UPSTROKE_CORE * period / 2) + 1), "same")
    chosen: list[int] = []
    for frame in np.argsort(-rise)[: len(rise) // 2].tolist():
        if all(abs(frame - other) > _REFRACTORY * period for other in chosen):
            chosen.append(frame)
    usual = np.median(rise[chosen[: max(round(len(curve) / period), 1)]])
    strong = sorted(frame for frame in chosen if rise[frame] > _WEAKEST_UPSTROKE * usual)
    return [max(k - 1, 0) + int(steps[max(k - 1, 0) : k + 2].argmax()) for k in strong]


def _foot(curve: np.ndarray, upstroke: int, period: float) -> float:
    """Where the upstroke's tangent meets the smallest diameter before it. That is steadier than the minimum's place."""
    first = max(upstroke - max(round(_BEFORE_UPSTROKE * period), 1), 0)
    lowest = first + int(curve[first : upstroke + 1].argmin())
    step = curve[upstroke + 1] - curve[upstroke]
    return float(max(upstroke - (curve[upstroke] - curve[lowest]) / max(step, 1e-6), lowest))
