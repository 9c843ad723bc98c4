"""Compiled searches for left-to-right curves through a map."""

import numpy as np

from cimtnet.compiled import compiled


@compiled()
def best_path(merit: np.ndarray, max_step: int, bend: float, free_ends: bool) -> tuple[int, np.ndarray]:
    """The first column and the rows of the path with the most merit, less `bend` times each step squared.

    It crosses the whole map, or with `free_ends` starts and stops wherever that pays.
    """
    rows, columns = merit.shape
    total = np.empty((columns, rows))
    came_from = np.full((columns, rows), -1)
    for x in range(columns):
        for y in range(rows):
            best = 0.0 if free_ends or x == 0 else -np.inf
            for source in range(max(y - max_step, 0), min(y + max_step + 1, rows) if x else 0):
                value = total[x - 1, source] - bend * (y - source) ** 2
                if value > best:
                    best, came_from[x, y] = value, source
            total[x, y] = best + merit[y, x]
    x, y = divmod(total.argmax(), rows) if free_ends else (columns - 1, total[-1].argmax())
    path, stop = np.empty(columns, np.int64), x + 1
    while y >= 0:
        path[x], y, x = y, came_from[x, y], x - 1
    return x + 1, path[x + 1 : stop]


@compiled()
def link_points(points: np.ndarray, max_step: float, max_gap: int) -> np.ndarray:
    """Join true pixels into lines, each continued by the free point nearest to its own heading.

    Returns the number of each point's line, from 1, with 0 elsewhere.
    """
    rows, columns = points.shape
    lines = np.zeros((rows, columns), np.int64)
    count = 0
    for first in range(columns):
        for start in range(rows):
            if not points[start, first] or lines[start, first]:
                continue
            count += 1
            lines[start, first] = count
            last_x, last_y, slope = first, start, 0.0
            for x in range(first + 1, columns):
                if x - last_x > max_gap + 1:
                    break
                aim = last_y + slope * (x - last_x)
                nearest, miss = -1, max_step
                for y in range(max(int(aim - max_step), 0), min(int(aim + max_step) + 1, rows)):
                    if points[y, x] and not lines[y, x] and abs(y - aim) <= miss:
                        nearest, miss = y, abs(y - aim)
                if nearest >= 0:
                    slope += 0.25 * ((nearest - last_y) / (x - last_x) - slope)
                    last_x, last_y, lines[nearest, x] = x, nearest, count
    return lines
