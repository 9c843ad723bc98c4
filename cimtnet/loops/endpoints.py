"""A loop as one recording: read at end-diastole over its good beats, with flags of its own."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, median

import numpy as np

from cimtnet.core.flags import FRAMES_DISAGREE, MANY_DROPPED, NO_BEATS
from cimtnet.core.limits import LIMITS
from cimtnet.core.measurement import Measurement
from cimtnet.loops.beats import Beat, find_beats, heart_rate_bpm

# With this many frames a beat, the one before end-diastole shows the same wall, and halves the noise.
_DENSE_FRAMES_A_BEAT = 18


@dataclass(frozen=True)
class Loop:
    """Frames are indices, and one without a measurement is None.

    `frames` have people's lines where they are `corrected`. The beats come from the `uncorrected` ones, since a few
    frames that are traced another way would look like a jump of the artery.
    """

    frames: Sequence[Measurement | None]
    uncorrected: Sequence[Measurement | None]
    corrected: Collection[int]
    times_s: np.ndarray | None
    r_waves: Sequence[int]

    @cached_property
    def kept(self) -> list[Measurement]:
        return [measured for measured in self.frames if measured]

    @cached_property
    def lumen_curve_mm(self) -> np.ndarray:
        return np.array([(measured and measured.lumen_mm) or np.nan for measured in self.uncorrected], float)

    @cached_property
    def beats(self) -> list[Beat]:
        return find_beats(self.lumen_curve_mm, self.times_s, self.r_waves)

    @cached_property
    def good_beats(self) -> list[Beat]:
        return [beat for beat in self.beats if beat.good]

    @cached_property
    def end_diastolic(self) -> list[int]:
        """Without a diameter curve, the ECG alone tells."""
        frames = [beat.end_diastole for beat in self.good_beats]
        return frames or [index for index in self.r_waves if self.frames[index]]

    @cached_property
    def counted_by_beat(self) -> list[list[int]]:
        """The frames that count of each beat or, without beats, each kept frame. Corrected ones go first."""
        if not self.end_diastolic:
            return [[index] for index in self._best_of(range(len(self.frames)))]
        is_dense = len(self.frames) >= _DENSE_FRAMES_A_BEAT * max(len(self.beats), len(self.end_diastolic))
        return [self._best_of(range(max(index - is_dense, 0), index + 1)) for index in self.end_diastolic]

    @cached_property
    def counted(self) -> list[int]:
        return [index for beat in self.counted_by_beat for index in beat]

    @cached_property
    def flags(self) -> list[str]:
        if not self.kept:
            return []
        votes = Counter(flag for measured in self._measurements(self.counted) for flag in measured.flags)
        own = {
            NO_BEATS: not self.end_diastolic,
            MANY_DROPPED: len(self.kept) < (1 - LIMITS.loop.dropped_share) * len(self.frames),
            FRAMES_DISAGREE: self._frames_disagree(),
        }
        of_the_frames = [flag for flag, count in votes.items() if 2 * count >= len(self.counted)]
        return of_the_frames + [flag for flag, applies in own.items() if applies]

    def by_beat(self, values: Sequence[float | None]) -> list[float]:
        """The mean of each beat's frames, given a value a frame."""
        beats = ([value for index in beat if (value := values[index])] for beat in self.counted_by_beat)
        return [fmean(found) for found in beats if found]

    @property
    def distensions_mm(self) -> list[float]:
        return [beat.distension_mm for beat in self.good_beats]

    @property
    def heart_rate_bpm(self) -> float | None:
        return heart_rate_bpm(self.beats, self.times_s) if self.good_beats and self.times_s is not None else None

    def _best_of(self, indices: Sequence[int]) -> list[int]:
        measured = [index for index in indices if self.frames[index]]
        return [index for index in measured if index in self.corrected] or measured

    def _measurements(self, indices: Sequence[int]) -> list[Measurement]:
        return [measured for index in indices if (measured := self.frames[index])]

    def _frames_disagree(self) -> bool:
        """Among those that one author traced."""
        means_mm = {index: each.cimt_mean_mm for index, each in enumerate(self.uncorrected) if each}
        if not means_mm:
            return False
        usual_mm = median(means_mm.values())
        counted_mm = [means_mm[index] for index in self.counted if index in means_mm and index not in self.corrected]
        is_too_thin = bool(counted_mm) and fmean(counted_mm) < usual_mm - LIMITS.loop.end_diastole_thinner_mm
        return is_too_thin or max(abs(mean - usual_mm) for mean in means_mm.values()) > LIMITS.loop.frames_apart_mm
