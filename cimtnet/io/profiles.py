"""Contour files in the CUBS format, whose coordinates are 1-based."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np

from cimtnet.core.errors import InputError, NoContourError
from cimtnet.core.wall import Contour, Wall
from cimtnet.io.text import is_number, read_text

INTERFACES = ("LI", "MA")
_STARTS_WITH_NUMBER = re.compile(r"[\s,;|]*([-+]?\.?\d[-+\d.,eE]*|nan)([\s,;|]|$)", re.IGNORECASE)
_IS_HALF_A_POINT = re.compile(r"[^\s,;|]*[\s,;|]+-?\d+[.,]\d+[\s,;|]*|[^\s,;|]*[,;|\t]\s*-?\d+[\s,;|]*")


def read_contour(path: Path) -> Contour | None:
    """None for a missing, empty or all-NaN file, which is how CUBS marks an unprocessed image."""
    points = read_points(path)
    with _explaining(path):
        return Contour.from_points(*points.T) if len(points) else None


def read_points(path: Path) -> np.ndarray:
    """(points, 2), 0-based, in the file's order. From an `x y` point a line, or a line of x and a line of y."""
    if not path.exists() or not (text := read_text(path).replace('"', "").strip()):
        return np.empty((0, 2))
    with _explaining(path):
        numbers = _read_numbers(text)
        if 2 not in numbers.shape:
            if np.isnan(numbers).all():
                return np.empty((0, 2))
            raise ValueError(f"it holds {numbers.shape[0]} lines of {numbers.shape[1]} numbers")
        points = numbers if numbers.shape[1] == 2 else numbers.T
        if np.isinf(points).any():
            raise ValueError("it holds an infinite value")
        if (points == 0).all(axis=1).any():
            raise InputError("it holds the point 0 0, which is a filler and no pixel")
        return points[np.isfinite(points).all(axis=1)] - 1


@contextmanager
def _explaining(path: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, InputError) as error:
        kind = NoContourError if isinstance(error, NoContourError) else InputError
        raise kind(f"{path}: {str(error).partition(';')[0]}; write one 1-based 'x y' point a line") from error


def _read_numbers(text: str) -> np.ndarray:
    lines = text.splitlines()
    first = next((index for index, line in enumerate(lines) if _STARTS_WITH_NUMBER.match(line)), None)
    if first is None:
        raise ValueError("it holds no numbers")
    if first and re.fullmatch(r"\W*y\W+x\W*", lines[first - 1], re.IGNORECASE):
        raise ValueError("its header puts y before x")
    if first and _IS_HALF_A_POINT.fullmatch(lines[first - 1]):
        raise ValueError(f"line {first}, {lines[first - 1]!r}, is neither a header nor a point")
    body = "\n".join(lines[first:])
    # A comma between digits is a decimal mark only where something else separates the numbers.
    if "," in body and "." not in body and re.search(r"\d( *[;|\t]| )[ \t]*[-\d]|\d, +\d+,\d", body):
        body = re.sub(r"(?<=\d),(?=\d)", ".", body)
    rows = body.translate(str.maketrans(",;|\u00a0", "    ")).splitlines()
    try:
        return np.loadtxt(rows, ndmin=2)
    except ValueError:
        odd = first + _first_odd_row(rows)
        raise ValueError(f"the line {lines[odd][:40]!r} is not like the points before it") from None


def _first_odd_row(rows: list[str]) -> int:
    width = len(rows[0].split())
    cells = enumerate(row.split() for row in rows)
    return next((k for k, row in cells if row and (len(row) != width or not all(map(_is_value, row)))), 0)


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell.lower() == "nan"


def profile_names(name: str) -> list[str]:
    return [f"{name}-{interface}.txt" for interface in INTERFACES]


def read_wall(folder: str | Path, name: str) -> Wall | None:
    """The wall in `<name>-LI.txt` and `<name>-MA.txt`, or None if either holds no contour."""
    li, ma = (read_contour(Path(folder, file)) for file in profile_names(name))
    return Wall(li, ma) if li and ma else None


def profile_text(contour: Contour) -> bytes:
    return _lines_to_fill(contour.x.tobytes()) % tuple((contour.y + 1).tolist())


@lru_cache(maxsize=1)
def _lines_to_fill(x: bytes) -> bytes:
    """LI and MA share their x, and so do a loop's frames."""
    columns = (np.frombuffer(x) + 1).tolist()
    return b"%.3f %%.3f\n" * len(columns) % tuple(columns)


def write_wall(folder: Path, name: str, wall: Wall) -> None:
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for file, contour in zip(profile_names(name), (wall.li, wall.ma), strict=True):
        (folder / file).write_bytes(profile_text(contour))
