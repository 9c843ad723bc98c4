import numpy as np
import pytest

from cimtnet.core.scan import Spacing
from cimtnet.core.wall import Wall
from cimtnet.evaluation.scores import score

SPACING = Spacing(0.1, 0.05)


def level(li, ma, left=0, right=99):
    return Wall.from_depths(np.array([left, right]), np.full(2, li), np.full(2, ma))


def test_a_wall_one_pixel_higher_and_two_deeper_over_half_the_reference():
    result = score(level(99, 112, left=50, right=200), level(100, 110), SPACING)
    assert result.bias_um == pytest.approx(150)
    assert (result.li_point_bias_um, result.ma_point_bias_um) == pytest.approx((50, 100))
    assert (result.li_hausdorff_um, result.ma_hausdorff_um) == pytest.approx((50, 100))
    assert result.dice == pytest.approx(20 / 23)
    assert result.coverage == 0.5
    assert result.found


def test_the_right_thickness_on_the_wrong_wall_is_not_found():
    result = score(level(20, 30), level(100, 110), SPACING)
    assert result.abs_bias_um == pytest.approx(0)
    assert not result.found


def test_under_a_millimetre_in_common_gives_no_score():
    assert score(level(100, 110, left=95, right=200), level(100, 110), SPACING) is None
