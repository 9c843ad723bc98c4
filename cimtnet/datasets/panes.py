"""The step before any method: where on the screen the B-mode pictures are, and which way up."""

from dataclasses import dataclass

import numpy as np

from cimtnet.core.header import Header
from cimtnet.core.scan import Region, Scan, Spacing
from cimtnet.imaging.colour import find_drawn, find_flow
from cimtnet.imaging.picture import find_pictures
from cimtnet.io.pixels import Frame, upright

NO_PICTURE = "it shows no ultrasound picture; remove it from the input"


@dataclass(frozen=True)
class Pane:
    """One B-mode picture, in the pixels of the upright screen. `stated` is the header's scale for it.

    `mirrored_rows` are the first and last row of an area that the file stores upside down.
    """

    area: Region | None = None
    stated: Spacing | None = None
    mirrored_rows: tuple[int, int] | None = None

    def scan(self, frame: Frame, spacing: Spacing) -> Scan:
        scan = Scan(upright(frame.grey, self.mirrored_rows), spacing, self.area)
        if frame.rgb is None:
            return scan
        rgb, window = upright(frame.rgb, self.mirrored_rows), scan.window(self.area)
        flow = find_flow(rgb, window)
        return Scan(scan.pixels, spacing, self.area, flow, find_drawn(rgb, window, flow))


def find_panes(header: Header, pixels: np.ndarray) -> list[Pane]:
    """The header's areas, each narrowed to its picture, or else the pictures in the pixels. Empty without any."""
    if not header.areas:
        return [Pane(area, header.spacing) for area in find_pictures(pixels)]
    panes = []
    for area in header.areas:
        left, top, bottom = area.box.left_px, area.box.top_px or 0, min(area.box.bottom_px or 0, len(pixels) - 1)
        mirrored_rows = (top, bottom) if area.upside_down else None
        inside = upright(pixels, mirrored_rows)[top : bottom + 1, left : area.box.right_px + 1]
        for part in find_pictures(inside, may_split=len(header.areas) == 1):
            box = Region(
                left + part.left_px, left + part.right_px, top + (part.top_px or 0), top + (part.bottom_px or 0)
            )
            panes.append(Pane(box, area.spacing or header.spacing, mirrored_rows))
    return panes
