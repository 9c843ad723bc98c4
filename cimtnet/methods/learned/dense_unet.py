"""The DenseNet UNet, after POLITO (CUBS section 2.2.2.7)."""

import numpy as np

from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.imaging.contour_head import wall_from_map
from cimtnet.imaging.crop import entropy_crop
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.visibility import visible_stretch
from cimtnet.methods.learned.base import LearnedMethod

ROWS, COLUMNS = 352, 480


def crop_pad_resize(scan: Scan) -> tuple[np.ndarray, Grid]:
    """The network's input, from 0 to 1, and where it lies on the scan."""
    rows, columns = entropy_crop(scan.pixels)
    cropped = np.zeros_like(scan.pixels)
    cropped[rows, columns] = scan.pixels[rows, columns]
    spacing = scan.spacing
    height_mm, width_mm = (
        (rows.stop - rows.start) * spacing.y_mm,
        (columns.stop - columns.start) * spacing.x_mm,
    )
    cell_mm = max(height_mm / ROWS, width_mm / COLUMNS)

    def centred(span: slice, step_px: float, count: int) -> Axis:
        return Axis((span.start + span.stop - 1 - step_px * (count - 1)) / 2, step_px, count)

    grid = Grid(centred(rows, cell_mm / spacing.y_mm, ROWS), centred(columns, cell_mm / spacing.x_mm, COLUMNS))
    return grid.sample(cropped) / 255, grid


class DenseUNet(LearnedMethod):
    name = "dense_unet"

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        image, grid = crop_pad_resize(scan)
        probability = self.run("wall", image)[0] * grid.inside(scan.window(region))
        return visible_stretch(scan, wall_from_map(probability, grid))
