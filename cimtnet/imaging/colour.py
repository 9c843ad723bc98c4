"""Telling colour flow and coloured lines from grey tissue, and from tissue that is tinted sepia or blue."""

import cv2
import numpy as np

_STEP = 3
_VIVID, _TINTED, _LIT = 45, 8, 25  # in grey levels: the spread between channels, and the brightest channel
_TINTED_SHARE = 0.75
_OTHER_HUE, _PURER = 14, 75  # OpenCV's hue runs to 180, and its saturation to 255
_NEUTRAL, _COLOURED, _MOST_DRAWN_SHARE = 128, 24, 0.1  # chroma, in YCrCb
_TINT_STEP, _GREYS_A_BAND = 8, 24
_AROUND_FLOW = np.ones((15, 15), np.uint8)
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


def find_drawn(rgb: np.ndarray, window: tuple[slice, slice], flow: np.ndarray | None) -> np.ndarray | None:
    """For each pixel, whether a coloured line or letter covers it. None if none in the window does."""
    grey, *chromas = cv2.split(cv2.cvtColor(np.ascontiguousarray(rgb[window]), cv2.COLOR_RGB2YCrCb))
    apart = [cv2.absdiff(chroma, cv2.LUT(grey, _tint_by_grey(grey, chroma))) for chroma in chromas]
    from_neutral = [cv2.absdiff(chroma, np.full_like(chroma, _NEUTRAL)) for chroma in chromas]
    # Grey is never a colour, even where a coloured screen around the picture passes for its tint.
    coloured = cv2.compare(cv2.min(cv2.add(*apart), cv2.add(*from_neutral)), _COLOURED, cv2.CMP_GT)
    if flow is not None:
        coloured[cv2.dilate(flow[window].view(np.uint8), _AROUND_FLOW) > 0] = 0
    if not 0 < cv2.countNonZero(coloured) < _MOST_DRAWN_SHARE * coloured.size:
        return None
    found = np.zeros(rgb.shape[:2], bool)
    found[window] = cv2.dilate(coloured, None)
    return found


def _tint_by_grey(grey: np.ndarray, chroma: np.ndarray) -> np.ndarray:
    """The tissue's usual chroma at each grey value. Lines are too few to make a band of greys look like tissue."""
    bands, values = grey[::_TINT_STEP, ::_TINT_STEP] // _GREYS_A_BAND, chroma[::_TINT_STEP, ::_TINT_STEP]
    if np.count_nonzero(values[bands > 0] != _NEUTRAL) < _TINTED_SHARE * np.count_nonzero(bands):
        return np.full(256, _NEUTRAL, np.uint8)
    greys = grey[::_TINT_STEP, ::_TINT_STEP]
    found = [bands == band for band in np.unique(bands)]
    centres, tints = ([np.median(each[of_band]) for of_band in found] for each in (greys, values))
    return np.interp(np.arange(256), [*centres, 256], [*tints, _NEUTRAL]).round().astype(np.uint8)


def _shows_speckle(value: np.ndarray, vivid: np.ndarray) -> bool:
    """On a dark screen, flow can be most of what is lit. But it is smooth, and tinted tissue is not."""
    change = cv2.absdiff(value[1:], value[:-1])[vivid[1:] & vivid[:-1]]
    return bool(len(change) == 0 or np.median(change) > 3)
