import numpy as np
import pytest

from cimtnet import InputError, Spacing, Wall, WallNotFoundError, measure_wall

TENTH = Spacing(0.1, 0.1)


def wall(thickness_px, confidence=None):
    x = np.arange(len(thickness_px), dtype=float)
    return Wall.from_depths(x, 50 - np.asarray(thickness_px), np.full(len(x), 50.0), confidence)


def test_an_even_wall_has_no_flags():
    measured = measure_wall(wall(np.full(201, 7.0)), TENTH)
    assert (measured.cimt_mean_mm, measured.length_mm, measured.flags) == (pytest.approx(0.7), 20, [])


def test_the_segment_avoids_a_plaque_that_the_maximum_includes():
    x = np.arange(300)
    measured = measure_wall(wall(7 + 10 * np.exp(-(((x - 80) / 25) ** 2))), TENTH)
    assert measured.flags == ["plaque"]
    assert measured.cimt_max_mm > 1.6
    assert measured.segment.left_mm > 10
    assert measured.segment.mean_mm == pytest.approx(0.7, abs=0.005)


def test_a_plaque_longer_than_the_wall_beside_it_is_still_a_plaque():
    measured = measure_wall(wall(np.r_[np.full(110, 6.0), np.full(130, 13.5)]), TENTH)
    assert (measured.flags, measured.plaque_max_mm) == (["plaque"], pytest.approx(1.35))
    assert measured.segment.mean_mm == pytest.approx(0.6, abs=0.005)


def test_the_segment_is_the_most_confident_10_mm():
    confidence = np.where((np.arange(300) >= 150) & (np.arange(300) <= 250), 1.0, 0.9)
    segment = measure_wall(wall(np.full(300, 7.0), confidence), TENTH).segment
    assert (segment.left_mm, segment.right_mm) == pytest.approx((15, 25))


@pytest.mark.parametrize(
    ("given", "spacing", "flag"),
    [
        (wall(np.full(80, 7.0)), TENTH, "under 10 mm of usable wall"),
        (wall(np.full(200, 4.0)), Spacing(0.2, 0.2), "pixels too coarse"),
        (wall(np.full(200, 1.0)), TENTH, "too thin to be a wall"),
    ],
)
def test_each_doubt_has_its_flag(given, spacing, flag):
    assert measure_wall(given, spacing).flags == [flag]


def test_crossed_contours_give_no_number():
    with pytest.raises(WallNotFoundError, match="LI lies below MA"):
        measure_wall(wall(np.full(50, -7.0)), TENTH)


@pytest.mark.parametrize("value", [0.6, 60, 0.006, 0, -0.06, float("nan")])
def test_an_impossible_calibration_is_refused(value):
    with pytest.raises(InputError, match="millimetres per pixel"):
        Spacing(value, value)
