import numpy as np
import pytest

import aocones
from aocones.core.points import inside


def test_every_public_name_loads():
    assert [getattr(aocones, name).__name__ for name in aocones.__all__] == aocones.__all__


def test_scale_from_degrees_grows_with_the_eye():
    assert aocones.Scale.from_degrees(582, 24).um_per_px == 0.5
    assert aocones.Scale.from_degrees(600, 26).um_per_px == pytest.approx(0.525417, abs=1e-6)


@pytest.mark.parametrize("value", [0, -0.5, float("nan"), float("inf")])
def test_an_impossible_scale_is_refused(value):
    with pytest.raises(aocones.AOConesError, match="above zero"):
        aocones.detect(np.zeros((40, 40)), um_per_px=value)


def test_points_do_not_share_the_callers_array():
    xy = np.array([[1.0, 2.0]])
    points = aocones.Points(xy, shape=(5, 5))
    xy[0] = 0
    assert points.xy.tolist() == [[1, 2]]
    assert aocones.Points([], shape=(5, 5)).xy.shape == (0, 2)


@pytest.mark.parametrize("xy", [[1, 2], [[1, 2, 3]], [[np.nan, 1]]])
def test_malformed_points_are_refused(xy):
    with pytest.raises(aocones.AOConesError, match=r"\(N, 2\)"):
        aocones.Points(xy, shape=(5, 5))


def test_the_border_is_measured_from_pixel_edges():
    xy = np.array([[6.5, 10], [6.6, 10], [92.4, 10], [92.5, 10], [10, 22.4], [10, 22.5]])
    assert inside(xy, (30, 100), border=7).tolist() == [False, True, True, False, True, False]


def test_points_that_fit_only_the_turned_shape_are_refused():
    xy = [[10, 10], [290, 90]]
    assert len(aocones.Points(xy, shape=(100, 300))) == len(aocones.Points(xy, shape=(100, 200))) == 2
    with pytest.raises(aocones.AOConesError, match="height, width"):
        aocones.Points(xy, shape=(300, 100))
