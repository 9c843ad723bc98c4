"""A simulated loop: a pulsing artery whose wall thins in systole, under a probe that drifts and sometimes slips."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cimtnet.core.scan import Spacing
from cimtnet.core.tracing import Tracing
from cimtnet.core.wall import Wall
from cimtnet.phantoms.anatomy import COLUMN_MM, Features
from cimtnet.phantoms.phantom import Placement, before_the_bulb, draw_scene
from cimtnet.phantoms.scene import ARTERY, Scene
from cimtnet.phantoms.screen import decorate
from cimtnet.phantoms.shapes import ripple
from cimtnet.phantoms.tissue import ROW_MM

_UPSTROKE_S, _NOTCH_S = 0.11, 0.36
_SPECKLE_LIFE_S = 0.25
_ECHO_REACH_MM = 0.6  # so far into the lumen, the picture moves with the wall
_SLIP_CHANCE, _EARLY_BEAT_CHANCE = 0.3, 0.3


@dataclass(frozen=True)
class Pulse:
    """`onsets_s` are the end-diastoles, the first before the loop begins. One beat may come early."""

    heart_rate_bpm: float
    onsets_s: np.ndarray

    @classmethod
    def draw(cls, rng: np.random.Generator, seconds: float) -> "Pulse":
        period_s = 60 / rng.uniform(52, 95)
        onsets_s = period_s * (np.arange(seconds / period_s + 2) - rng.uniform(0.2, 0.8))
        if rng.random() < _EARLY_BEAT_CHANCE and len(onsets_s) > 6:
            onsets_s[rng.integers(2, len(onsets_s) - 2)] -= 0.3 * period_s
        return cls(60 / period_s, onsets_s)

    def at(self, times_s: np.ndarray) -> np.ndarray:
        """From 0 at end-diastole to 1 at the peak, with a dicrotic wave on the way down."""
        beat = np.searchsorted(self.onsets_s, times_s, "right") - 1
        since_s, length_s = times_s - self.onsets_s[beat], np.diff(self.onsets_s)[beat]
        left = 1 - (since_s - _UPSTROKE_S) / (length_s - _UPSTROKE_S)
        falling = left * (1 - 0.35 * np.sin(np.pi * left) ** 2) + 0.1 * left * np.exp(
            -(((since_s - _NOTCH_S) / 0.05) ** 2)
        )
        return np.where(since_s < _UPSTROKE_S, np.sin(np.pi / 2 * since_s / _UPSTROKE_S) ** 2, falling)


@dataclass(frozen=True)
class Loop:
    """`scene` is the artery at end-diastole. The arrays have a value a frame; `slipped` frames show no wall."""

    scene: Scene
    place: Placement
    pulse: Pulse
    distension_mm: float
    times_s: np.ndarray
    drift_mm: np.ndarray
    slipped: np.ndarray
    seed: int

    @property
    def spacing(self) -> Spacing:
        return Spacing(self.place.mm_per_px, self.place.mm_per_px)

    @property
    def truth(self) -> Tracing:
        """At end-diastole, without the drift."""
        anatomy, visible = self.scene.anatomy, self.scene.far_visibility * before_the_bulb(self.scene.anatomy)
        far = self.place.wall(anatomy.x_mm, anatomy.li, anatomy.ma, visible)
        near = self.place.wall(anatomy.x_mm, anatomy.near_li, anatomy.near_ma, visible)
        return Tracing(Wall(far.li, far.ma, far.confidence), near.li)

    def frames(self) -> Iterator[np.ndarray]:
        """Each takes its speckle from the two nearest of a few independent pictures."""
        rng, scanner = np.random.default_rng(self.seed), self.scene.scanner
        marks = np.zeros(self.place.shape, np.uint8)
        decorate(rng, marks, self.place.area, self.place.mm_per_px)
        powers, made = [scanner.envelope(rng, self.scene.tissue) ** 2 for _ in range(2)], 0
        for index, (time_s, swell) in enumerate(zip(self.times_s, self.pulse.at(self.times_s), strict=True)):
            generation, newer = divmod(time_s / _SPECKLE_LIFE_S, 1)
            if generation > made:
                powers, made = [powers[1], scanner.envelope(rng, self.scene.tissue) ** 2], generation
            power = cv2.addWeighted(powers[0], 1 - newer, powers[1], newer, 0)
            power = self._moved(power, swell, self.drift_mm[index])
            if self.slipped[index]:
                power = cv2.GaussianBlur(np.roll(power, int(2 / ROW_MM), axis=0), (0, 0), 8) * np.float32(0.1)
            yield np.maximum(self.place.screen(scanner.display(cv2.sqrt(power))), marks)

    def _moved(self, picture: np.ndarray, swell: float, drift_mm: np.ndarray) -> np.ndarray:
        """The wall keeps its volume, so it thins as the lumen widens. It also slides along with each beat."""
        anatomy, z = self.scene.anatomy, self.scene.tissue.z_mm
        lumen_mm = anatomy.li - anatomy.near_li
        across = np.hypot(1, np.polyfit(anatomy.x_mm, anatomy.li + anatomy.near_li, 1)[0] / 2)
        outward_mm = swell * self.distension_mm * across / 2
        from_axis = z - ((anatomy.li + anatomy.near_li) / 2).astype(np.float32)
        radius = np.abs(from_axis) - (lumen_mm / 2 + outward_mm).astype(np.float32)
        half_mm = (lumen_mm / 2).astype(np.float32)
        in_blood = ((half_mm + radius) / (half_mm - _ECHO_REACH_MM)).clip(0, 1)
        moved_mm = outward_mm * np.where(radius < 0, in_blood, half_mm / (half_mm + radius.clip(0)))
        rows = (z - np.sign(from_axis) * moved_mm - drift_mm[1]) / ROW_MM
        columns = np.broadcast_to((anatomy.x_mm - drift_mm[0] - 0.4 * swell) / COLUMN_MM, rows.shape)
        return cv2.remap(
            picture,
            columns.astype(np.float32),
            rows.astype(np.float32),
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_REPLICATE,
        )


def simulate_loop(
    seed: int | Sequence[int],
    *,
    frames: int = 150,
    frame_rate: float = 30,
    morphology: str = "straight",
    thickness_mm: float | None = None,
    mm_per_px: float | None = None,
    plaque: bool | None = None,
    vein: bool | None = None,
    bulb: bool | None = None,
) -> Loop:
    """The same seed gives the same loop. Plaque, vein and bulb are there only when asked for."""
    rng = np.random.default_rng(seed)
    mm_per_px, thickness_mm = mm_per_px or round(rng.uniform(0.05, 0.08), 4), thickness_mm or rng.uniform(0.45, 1.2)
    features = Features(morphology, thickness_mm, bool(plaque), bool(vein), bool(bulb))
    scene = draw_scene(rng, mm_per_px, ARTERY, features, even=False)
    times_s = np.arange(frames) / frame_rate
    drift_mm = np.column_stack([0.3 * ripple(rng, times_s, 4), 0.2 * ripple(rng, times_s, 3)])
    slipped = np.zeros(frames, bool)
    if rng.random() < _SLIP_CHANCE:
        first = rng.integers(frames)
        slipped[first : first + rng.integers(2, 8)] = True
    place, pulse = Placement.draw(rng, scene, mm_per_px), Pulse.draw(rng, times_s[-1])
    return Loop(scene, place, pulse, rng.uniform(0.3, 0.8), times_s, drift_mm, slipped, int(rng.integers(2**31)))
