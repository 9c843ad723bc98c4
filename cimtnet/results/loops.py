"""A loop as one recording: read at end-diastole over its good beats, with its own status."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median, pstdev, stdev

import numpy as np

from cimtnet.core.beats import Beat, find_beats, heart_rate_bpm
from cimtnet.core.flags import FRAMES_DISAGREE, MANY_DROPPED, NO_BEATS
from cimtnet.core.measurement import Measurement
from cimtnet.core.stiffness import BloodPressure
from cimtnet.io.text import parse_number
from cimtnet.results.frames import DIGITS, FLAGGED, OK, REFUSED, FrameResult
from cimtnet.results.record import Row

COLUMNS = (
    *("id", "status", "reason", "cimt_mm", "lumen_mm", "distension_mm", "heart_rate_bpm", "beats"),
    *("cimt_beat_sd_mm", "distension_beat_sd_mm", "distensibility_per_kpa", "beta", "end_diastolic_frames"),
    *("frames", OK, FLAGGED, REFUSED, "cimt_median_mm", "cimt_min_mm", "cimt_max_mm", "cimt_sd_mm"),
    *("reader", "protocol", "review", "reviewer"),
)
_MOST_DROPPED_SHARE, _MOST_APART_MM = 1 / 3, 0.2
# The wall is thickest at end-diastole, so a reading this far under the loop's median is a slip.
_MOST_THINNER_MM = 0.08
# With this many frames a beat, the one before end-diastole shows the same wall, and halves the noise.
_DENSE_FRAMES_A_BEAT = 18


@dataclass(frozen=True)
class LoopResult:
    """`attributes` are the manifest's, for the blood pressure."""

    frames: Sequence[FrameResult]
    attributes: Mapping[str, str]

    @cached_property
    def kept(self) -> list[Measurement]:
        return [frame.measurement for frame in self.frames if frame.measurement]

    @cached_property
    def lumen_curve_mm(self) -> np.ndarray:
        return np.array([(frame.measurement and frame.measurement.lumen_mm) or np.nan for frame in self.frames], float)

    @cached_property
    def times_s(self) -> np.ndarray | None:
        times = [frame.attempt.time_s for frame in self.frames]
        return None if None in times else np.array(times)

    @cached_property
    def beats(self) -> list[Beat]:
        return find_beats(self.lumen_curve_mm, self.times_s, self._r_waves)

    @cached_property
    def good_beats(self) -> list[Beat]:
        return [beat for beat in self.beats if beat.good]

    @cached_property
    def end_diastolic(self) -> list[int]:
        """Without a diameter curve, the ECG alone tells."""
        frames = [beat.end_diastole for beat in self.good_beats]
        return frames or [index for index in self._r_waves if self.frames[index].measurement]

    @cached_property
    def readings(self) -> list[list[Measurement]]:
        """What counts of each beat or, without beats, every kept frame."""
        if not self.end_diastolic:
            return [[measured] for measured in self.kept]
        dense = len(self.frames) >= _DENSE_FRAMES_A_BEAT * max(len(self.beats), len(self.end_diastolic))
        around = (self.frames[max(index - dense, 0) : index + 1] for index in self.end_diastolic)
        return [[frame.measurement for frame in frames if frame.measurement] for frames in around]

    @cached_property
    def flags(self) -> list[str]:
        if not self.kept:
            return []
        counted = [measured for beat in self.readings for measured in beat]
        votes = Counter(flag for measured in counted for flag in measured.flags)
        means = [measured.cimt_mean_mm for measured in self.kept]
        too_thin = fmean(measured.cimt_mean_mm for measured in counted) < median(means) - _MOST_THINNER_MM
        own = {
            NO_BEATS: not self.end_diastolic,
            MANY_DROPPED: len(self.kept) < (1 - _MOST_DROPPED_SHARE) * len(self.frames),
            FRAMES_DISAGREE: too_thin or np.abs(np.subtract(means, median(means))).max() > _MOST_APART_MM,
        }
        return [flag for flag, count in votes.items() if 2 * count >= len(counted)] + [f for f in own if own[f]]

    def by_beat(self, measure: str) -> list[float]:
        """The segment's `mean_mm` or `max_mm`."""
        beats = ([getattr(m.segment, measure) for m in beat if m.segment] for beat in self.readings)
        return [fmean(values) for values in beats if values]

    def row(self) -> Row:
        counts = Counter(frame.status for frame in self.frames)
        row: Row = {"frames": len(self.frames), **{status: counts[status] for status in (OK, FLAGGED, REFUSED)}}
        if not self.kept:
            return row
        means, cimt = [measured.cimt_mean_mm for measured in self.kept], self.by_beat("mean_mm")
        numbers = {"cimt_median_mm": median(means), "cimt_min_mm": min(means), "cimt_max_mm": max(means)}
        numbers |= {"cimt_sd_mm": pstdev(means), "beats": len(self.end_diastolic), **self._pulse()}
        if len(cimt) > 1 and self.end_diastolic:
            numbers["cimt_beat_sd_mm"] = stdev(cimt)
        row["end_diastolic_frames"] = " ".join(str(index + 1) for index in self.end_diastolic)
        return row | {name: round(value, 6 if "kpa" in name else DIGITS) for name, value in numbers.items()}

    def _pulse(self) -> dict[str, float]:
        if not self.good_beats:
            return {}
        distensions_mm = [beat.distension_mm for beat in self.good_beats]
        numbers = {"distension_mm": fmean(distensions_mm)}
        if len(distensions_mm) > 1:
            numbers["distension_beat_sd_mm"] = stdev(distensions_mm)
        if self.times_s is not None and (rate := heart_rate_bpm(self.beats, self.times_s)):
            numbers["heart_rate_bpm"] = round(rate, 1)
        if pressure := blood_pressure(self.attributes):
            diameters_mm = float(self.lumen_curve_mm[self.end_diastolic].mean()), numbers["distension_mm"]
            numbers["distensibility_per_kpa"] = pressure.distensibility_per_kpa(*diameters_mm)
            numbers["beta"] = pressure.beta(*diameters_mm)
        return numbers

    @property
    def _r_waves(self) -> list[int]:
        return [index for index, frame in enumerate(self.frames) if frame.attempt.r_wave]


def blood_pressure(attributes: Mapping[str, str]) -> BloodPressure | None:
    """Raises ValueError for cells that are none."""
    cells = attributes.get("sbp"), attributes.get("dbp")
    if not any(cells):
        return None
    if not all(cells):
        raise ValueError("a blood pressure needs both sbp and dbp")
    return BloodPressure(*(parse_number(cell or "") for cell in cells))
