from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cimtnet import Spacing, Tracing, Wall, measure_wall
from cimtnet.core.measurement import measure_tracing
from cimtnet.core.plaque import Plaque
from cimtnet.core.tracing import Bulb, PlaqueOutline, Searched
from cimtnet.core.wall import Contour

TENTH = Spacing(0.1, 0.1)
X = np.arange(301.0)


def wall(thickness_mm, x=X, slope=0.0):
    ma = 150 + slope * x
    return Wall.from_depths(x, ma - 10 * thickness_mm * np.hypot(1, slope), ma)


def bump(rise_mm, centre_px=150, reach_px=30):
    return rise_mm * np.cos(np.pi / 2 * (np.abs(X - centre_px) / reach_px).clip(0, 1)) ** 2


def test_a_slow_taper_is_no_plaque():
    measured = measure_wall(wall(np.linspace(0.6, 1.05, len(X))), TENTH)
    assert (measured.flags, measured.plaques) == ([], [])


@pytest.mark.parametrize(
    ("plain_mm", "rise_mm", "is_plaque"),
    [(0.7, 0.3, False), (0.7, 0.42, True), (1.2, 0.25, False), (1.2, 0.35, True), (0.4, 0.25, False), (1.6, 0, True)],
)
def test_mannheims_rule(plain_mm, rise_mm, is_plaque):
    assert bool(measure_wall(wall(plain_mm + bump(rise_mm)), TENTH).plaques) == is_plaque


@given(st.floats(0.4, 0.9), st.floats(0.6, 3), st.integers(60, 240), st.booleans())
def test_a_plaque_has_its_height_and_place_from_either_side(plain_mm, rise_mm, centre_px, mirrored):
    thickness_mm = plain_mm + bump(rise_mm, centre_px)
    (plaque,) = measure_wall(wall(thickness_mm[:: -1 if mirrored else 1]), TENTH).plaques
    assert plaque.height_mm == pytest.approx(plain_mm + rise_mm, abs=0.01)
    assert plaque.left_mm < (300 - centre_px if mirrored else centre_px) / 10 < plaque.right_mm
    assert plain_mm * plaque.length_mm < plaque.area_mm2 < plaque.height_mm * plaque.length_mm


@given(st.floats(-0.5, 0.5))
def test_a_slab_of_2_by_10_mm_measures_so_at_any_slope(slope):
    x = np.linspace(0, 100 / np.hypot(1, slope), 50)
    plaque = Plaque.of(PlaqueOutline("far", wall(2.0, x, slope)), TENTH, None, knows_the_site=True)
    assert (plaque.height_mm, plaque.length_mm, plaque.area_mm2) == pytest.approx((2, 10, 20))


@pytest.mark.parametrize(
    ("bulb", "searched", "site"),
    [
        (Bulb(100, on_left=False), None, "bulb"),
        (Bulb(100, on_left=True), None, "common carotid"),
        (None, Searched(300, 300), "common carotid"),
        (None, None, ""),
    ],
)
def test_the_site_is_given_only_where_someone_looked_for_the_bulb(bulb, searched, site):
    (plaque,) = measure_tracing(Tracing(wall(0.7 + bump(1.5)), bulb=bulb, searched=searched), TENTH).plaques
    assert plaque.site == site


def test_where_a_model_searched_a_bulge_is_doubtful_and_a_dip_of_ma_is_nothing():
    bulge = wall(0.6 + bump(0.5))
    dip = Wall.from_depths(X, 300 - bulge.ma.y, 300 - bulge.li.y)
    flags = [measure_tracing(Tracing(lines, searched=Searched(300, 300)), TENTH).flags for lines in (bulge, dip)]
    assert flags == [["may have plaque"], []]


def test_a_stenosis_casts_no_doubt_on_the_scale():
    near = Contour(X[120:180], np.full(60, 100.0))
    narrowed, narrow = (Tracing(wall(thickness_mm), near=near) for thickness_mm in (0.7 + bump(2.5, reach_px=90), 1.4))
    assert measure_tracing(narrowed, TENTH).lumen_mm < 2.5
    assert ["doubtful scale" in measure_tracing(each, TENTH).flags for each in (narrowed, narrow)] == [False, True]


def test_a_dismissed_plaque_is_not_found_again_and_frees_the_segment_once_the_lines_leave_it():
    tracing = Tracing(wall(0.7 + bump(1.0, reach_px=90)))
    dismissed = (replace(measure_tracing(tracing, TENTH).plaque_outlines[0], verdict="dismissed"),)
    measured = measure_tracing(replace(tracing, plaques=dismissed), TENTH)
    assert (measured.flags, measured.plaque_max_mm) == (["under 10 mm of usable wall"], None)
    assert measure_tracing(Tracing(wall(0.7 + bump(0)), plaques=dismissed), TENTH).flags == []
