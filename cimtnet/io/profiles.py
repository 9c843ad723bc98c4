"""Contour files in the CUBS format, whose coordinates are 1-based."""

from pathlib import Path

import numpy as np

from cimtnet.core.errors import InputError
from cimtnet.core.wall import Contour, Wall


def read_contour(path: Path) -> Contour | None:
    """None for a missing, empty or all-NaN file, which is how CUBS marks an unprocessed image."""
    if not path.exists() or not (text := path.read_text().strip()):
        return None
    try:
        points = np.loadtxt(text.splitlines(), ndmin=2)
        x, y = points.T if points.shape[1] == 2 else points
        known = np.isfinite(x + y)
        return Contour.from_points(x[known] - 1, y[known] - 1) if known.any() else None
    except (ValueError, InputError) as error:
        raise InputError(f"{path}: {error}; write one 'x y' point a line") from error


def read_wall(folder: Path, name: str) -> Wall | None:
    """The wall in `<name>-LI.txt` and `<name>-MA.txt`, or None if either holds no contour."""
    li, ma = (read_contour(folder / f"{name}-{interface}.txt") for interface in ("LI", "MA"))
    return Wall(li, ma) if li and ma else None


def write_wall(folder: Path, name: str, wall: Wall) -> None:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for interface, contour in (("LI", wall.li), ("MA", wall.ma)):
        points = np.column_stack([contour.x, contour.y]).ravel() + 1
        (folder / f"{name}-{interface}.txt").write_text(
            "%.3f %.3f\n" * len(contour.x) % tuple(points.tolist())
        )
