"""Telling colour flow from grey tissue, and from tissue that is tinted sepia or blue."""

import cv2
import numpy as np

_STEP = 3
_VIVID, _TINTED, _LIT = 45, 8, 25  # in grey levels: the spread between channels, and the brightest channel
_TINTED_SHARE = 0.75
_OTHER_HUE, _PURER = 14, 75  # OpenCV's hue runs to 180, and its saturation to 255
_THICKER_THAN_MARKS = np.ones((3, 3), np.uint8)


def find_flow(rgb: np.ndarray, window: tuple[slice, slice]) -> np.ndarray | None:
    """For each pixel, whether it shows flow. None if none in the window does; thin coloured marks do not count."""
    cells = np.ascontiguousarray(rgb[window][::_STEP, ::_STEP])
    hue, saturation, value = cv2.split(cv2.cvtColor(cells, cv2.COLOR_RGB2HSV))
    chroma, lit = saturation.astype(np.uint16) * value // 255, value > _LIT
    flow = chroma > _VIVID
    if not flow.any():
        return None
    if (chroma[lit] > _TINTED).mean() > _TINTED_SHARE and _shows_speckle(value, flow):
        from_tint = np.abs(hue.astype(np.int16) - np.bincount(hue[lit]).argmax())
        is_other_hue = np.minimum(from_tint, 180 - from_tint) > _OTHER_HUE
        flow &= is_other_hue | (saturation > np.median(saturation[lit]) + _PURER)
    patches = cv2.morphologyEx(flow.view(np.uint8), cv2.MORPH_OPEN, _THICKER_THAN_MARKS)
    if not patches.any():
        return None
    found = np.zeros(rgb.shape[:2], bool)
    size = found[window].shape[::-1]
    found[window] = cv2.resize(cv2.dilate(patches, None), size, interpolation=cv2.INTER_NEAREST)
    return found


def _shows_speckle(value: np.ndarray, vivid: np.ndarray) -> bool:
    """On a dark screen, flow can be most of what is lit. But it is smooth, and tinted tissue is not."""
    change = cv2.absdiff(value[1:], value[:-1])[vivid[1:] & vivid[:-1]]
    return bool(len(change) == 0 or np.median(change) > 3)
