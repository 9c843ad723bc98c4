import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cimtnet.core.distances import distances_to_polyline_mm
from cimtnet.core.measurement import measure_wall
from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Contour, Wall, common_support
from cimtnet.datasets.checks import check_recordings
from cimtnet.datasets.loader import find_traced_recordings
from cimtnet.evaluation.point_distances import euclidean_distance_mm, hausdorff_distance_mm

TENTH = Spacing(0.1, 0.1)


def parallel(slope, gap_px, left=0, right=2000):
    x = np.arange(left, right + 1.0)
    return Wall.from_depths(x, slope * x, slope * x + gap_px)


def test_parallel_lines_10_px_apart_at_30_degrees_are_8_66_px_thick():
    wall = parallel(np.tan(np.radians(30)), 10)
    measured = measure_wall(wall, TENTH)
    assert (measured.cimt_mean_mm, measured.cimt_max_mm) == pytest.approx((0.866, 0.866), abs=1e-3)


def test_unequal_spacing_sets_the_angle():
    measured = measure_wall(parallel(1.0, 10), Spacing(0.2, 0.05))
    assert measured.cimt_mean_mm == pytest.approx(0.5 * np.cos(np.arctan(0.25)), abs=1e-4)


def test_hausdorff_is_the_height_of_a_spike_and_euclidean_the_gap():
    wall = parallel(0, 10, right=50)
    spiked = Contour(wall.li.x, np.where(wall.li.x == 20, -7.0, 0.0))
    assert hausdorff_distance_mm(wall.li, spiked, TENTH) == pytest.approx(0.7)
    assert euclidean_distance_mm(wall.li, wall.ma, TENTH) == pytest.approx(1.0)


def test_common_support_is_the_columns_that_all_cover():
    walls = parallel(0, 5, 0, 50), parallel(0, 5, 20, 90), parallel(0, 5, 10, 40)
    assert common_support(*walls).tolist() == list(range(20, 41))


def test_interpolation_does_not_overshoot_a_step():
    depths = Contour([0, 10, 12, 30], [0, 0, 5, 5]).at(np.arange(31.0))
    assert (depths.min(), depths.max()) == (0, 5)


@given(st.integers(0, 10**6), st.integers(2, 40), st.floats(0.01, 30))
def test_distance_to_a_polyline_equals_trying_every_segment(seed, count, roughness):
    rng = np.random.default_rng(seed)
    a, b = (
        Contour.from_points(rng.uniform(0, 100, count) + rng.uniform(-50, 50), rng.normal(y, roughness, count))
        for y in (0, 20)
    )
    p, q = np.column_stack([a.x, a.y])[:, None], np.column_stack([b.x, b.y])
    step = np.diff(q, axis=0)
    along = np.clip(((p - q[:-1]) * step).sum(-1) / (step**2).sum(-1), 0, 1)
    expected = np.linalg.norm(p - q[:-1] - along[..., None] * step, axis=-1).min(axis=1)
    assert distances_to_polyline_mm(a, b, TENTH) == pytest.approx(expected / 10)


def test_thickness_agrees_with_an_independent_implementation_to_1_um(real_data):
    cases, _ = check_recordings(find_traced_recordings([real_data / "cyprus"]), None)
    ours = [1000 * measure_wall(case.reference, case.spacing).cimt_mean_mm for case in cases]
    assert len(cases) == 46
    assert ours == pytest.approx([float(case.recording.attributes["a1_cimt_um"]) for case in cases], abs=1)
