"""Before a batch: whether the files that are given one scale show one ruler, by a sample of them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from cimtnet.calibration.checks import SampledScreen, usual_rulers
from cimtnet.calibration.ruler import find_ruler
from cimtnet.calibration.sources import MANIFEST, OPTION, Calibration
from cimtnet.core.errors import CimtError
from cimtnet.core.scan import pixels_digest
from cimtnet.datasets.panes import find_panes
from cimtnet.datasets.recording import Recording
from cimtnet.io.frames import FrameReader
from cimtnet.prediction.scans_in_file import UsualRulers
from cimtnet.processes import cores, for_each_position

_SAMPLED_FILES = 10
# A manifest with more scales than this was not filled down, and its commonest ones are checked.
_MOST_SCALES = 8


def check_shared_scales(recordings: Sequence[Recording], scaled_by_hand: Collection[str]) -> UsualRulers:
    """Refuses a scale whose files show different rulers. `scaled_by_hand` are hashes of frames that have no say."""
    groups = defaultdict(list)
    for recording in (recording for recording in recordings if not recording.overrides_scale):
        if recording.spacing:
            groups[Calibration(recording.spacing, MANIFEST)].append(recording)
        elif recording.option:
            groups[Calibration(recording.option, OPTION)].append(recording)
    commonest = sorted(groups, key=lambda scale: -len(groups[scale]))[:_MOST_SCALES]
    sample = [(scale, each) for scale in commonest if len(groups[scale]) > 1 for each in _spread(groups[scale])]
    read = partial(_read_if_relying, sample, scaled_by_hand)
    screens: dict[Calibration, list[SampledScreen]] = defaultdict(list)
    for (scale, _), screen in zip(sample, for_each_position(read, lambda _: None, len(sample), cores()), strict=True):
        screens[scale] += [screen] if screen else []
    return {scale: usual_rulers(own) for scale, own in screens.items()}


def _spread(recordings: Sequence[Recording]) -> list[Recording]:
    picked = np.unique(np.linspace(0, len(recordings) - 1, _SAMPLED_FILES).round().astype(int))
    return [recordings[index] for index in picked]


def _read_if_relying(
    sample: Sequence[tuple[Calibration, Recording]], scaled_by_hand: Collection[str], position: int
) -> SampledScreen | None:
    """Evenly spaced lines of text can pass for ticks, so a screen without a picture has no say."""
    scale, recording = sample[position]
    with suppress(CimtError):
        reader = FrameReader(Path(recording.path))
        frame = reader.frame(1)
        if not frame or frame.fault or pixels_digest(frame.grey) in scaled_by_hand:
            return None
        panes = find_panes(reader.header, frame.grey)
        if panes and not panes[0].stated and recording.calibration(reader.header, None) == scale:
            return SampledScreen(recording.typed, frame.grey, find_ruler(frame.grey))
    return None
