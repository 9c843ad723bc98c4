import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cimtnet import Scan, Spacing, Wall
from cimtnet.core.stretches import longest_run
from cimtnet.imaging.contour_head import soft_mask, wall_from_map
from cimtnet.imaging.crop import entropy_crop
from cimtnet.imaging.grid import Axis, Grid
from cimtnet.imaging.overlay import draw_overlay
from cimtnet.imaging.paths import best_path, link_points


@given(st.floats(0.1, 2), st.floats(30, 31), st.floats(8, 20))
def test_the_contour_head_inverts_a_soft_mask(step, top, thickness):
    grid = Grid(Axis(10.3, step, int(70 / step)), Axis(5, 1, 40))
    li = top + 0.05 * np.arange(40)
    wall = wall_from_map(soft_mask(grid.rows, li, li + thickness), grid)
    assert wall.li.y == pytest.approx(li, abs=1e-3)
    assert wall.ma.y == pytest.approx(li + thickness, abs=1e-3)


def test_the_contour_head_fills_holes_and_drops_smaller_components():
    probability = np.zeros((40, 60), np.float32)
    probability[10:20, 5:50], probability[14:16, 20:30], probability[30:33, 0:20] = 1, 0, 1
    wall = wall_from_map(probability, Grid(Axis(0, 1, 40), Axis(0, 1, 60)))
    assert (set(wall.li.y), set(wall.ma.y), wall.limits.left_px) == ({9.5}, {19.5}, 5)


@given(st.floats(0.3, 7))
def test_a_grid_samples_where_it_says(step):
    rows = Axis(40.25, step, 20)
    ramp = np.repeat(np.arange(256, dtype=np.uint8)[:, None], 30, axis=1)
    assert Grid(rows, Axis(10, 1, 2)).sample(ramp)[:, 0] == pytest.approx(rows.centres_px, abs=0.55)


def test_the_entropy_crop_keeps_what_lies_under_a_black_lumen():
    screen = np.zeros((300, 400), np.uint8)
    screen[40:260, 70:350] = np.random.default_rng(0).integers(0, 200, (220, 280))
    screen[120:200], screen[:20] = 0, 240
    assert entropy_crop(screen) == (slice(40, 260), slice(70, 350))


def test_a_path_with_free_ends_covers_only_what_pays():
    merit = np.full((20, 30), -1.0)
    merit[np.arange(5, 15), np.arange(10, 20)] = 1
    first, rows = best_path(merit, 2, 0.1, True)
    assert (first, rows.tolist()) == (10, list(range(5, 15)))


def test_points_link_across_a_gap_but_not_to_another_line():
    points = np.zeros((30, 30), bool)
    points[5, :10] = points[5, 13:] = points[20] = True
    lines = link_points(points, 2.0, 4)
    assert lines[5, 0] == lines[5, 29] != lines[20, 29]


def test_the_longest_run_bridges_short_gaps_only():
    mask = np.array([1, 1, 0, 1, 1, 0, 0, 1, 1, 1], bool)
    assert (longest_run(mask), longest_run(mask, bridge=1)) == (slice(7, 10), slice(0, 5))


def test_an_overlay_of_a_steep_wall_shows_nothing_far_from_it():
    pixels = np.zeros((500, 600), np.uint8)
    pixels[60:110, 400:] = 255
    x = np.arange(600.0)
    picture = draw_overlay(Scan(pixels, Spacing(0.06, 0.06)), Wall.from_depths(x, 80 + x / 2, 92 + x / 2))
    assert picture.any()
    assert not (picture == 255).all(axis=2).any()
