"""A network segments the cropped and resized scan, and the contour head reads LI and MA from its map."""

from collections.abc import Mapping

import numpy as np

from cimtnet.core.scan import Region, Scan
from cimtnet.core.wall import Wall
from cimtnet.imaging.contour_head import wall_from_map
from cimtnet.imaging.crop import entropy_crop
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.visibility import visible_stretch
from cimtnet.methods.learned import LearnedMethod, Network


def crop_pad_resize(scan: Scan, size: tuple[int, int]) -> tuple[np.ndarray, Grid]:
    """The network's input of `size` rows and columns, from 0 to 1, and where it lies on the scan."""
    rows, columns = entropy_crop(scan.pixels)
    cropped = np.zeros_like(scan.pixels)
    cropped[rows, columns] = scan.pixels[rows, columns]
    spacing = scan.spacing
    height_mm = (rows.stop - rows.start) * spacing.y_mm
    width_mm = (columns.stop - columns.start) * spacing.x_mm
    cell_mm = max(height_mm / size[0], width_mm / size[1])
    grid = Grid(
        Axis.centred(rows, cell_mm / spacing.y_mm, size[0]), Axis.centred(columns, cell_mm / spacing.x_mm, size[1])
    )
    return grid.sample(cropped) / 255, grid


class Mask(LearnedMethod):
    """`rows` and `columns` are the size of the network's input."""

    name = "mask"

    def __init__(self, networks: Mapping[str, Network], *, rows: int, columns: int) -> None:
        super().__init__(networks)
        self.size = rows, columns

    def trace(self, scan: Scan, region: Region | None = None) -> Wall:
        image, grid = crop_pad_resize(scan, self.size)
        probability = self.run("wall", image)[0] * grid.inside(scan.window(region))
        return visible_stretch(scan, wall_from_map(probability, grid))
