import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aocones import Points
from aocones.evaluation.agreement import agreement
from aocones.evaluation.comparison import PairedTest, compare_counts
from aocones.evaluation.matching import Match, match

ROW = np.array([[20.0, 20], [30, 20], [40, 20], [50, 20]])
positions = st.lists(st.tuples(st.floats(0, 60), st.floats(0, 40)), max_size=15).map(lambda xy: np.reshape(xy, (-1, 2)))


def marks(xy, um_per_px=None):
    return Points(xy, (114, 114), um_per_px)


def test_the_closer_mark_keeps_a_shared_detection():
    found = match(marks(ROW), np.array([[26.0, 20], [40, 27.4], [50, 27.6]]))
    assert sorted(found.distances) == pytest.approx([4, 7.4])
    assert found.missed.tolist() == [[20, 20], [50, 20]]
    assert found.false.tolist() == [[50, 27.6]]
    assert (found.dice, found.recall, found.false_discovery) == pytest.approx((4 / 7, 1 / 2, 1 / 3))


def test_a_pair_with_one_member_in_the_border_is_dropped_whole():
    found = match(marks([[8, 20], [18, 20]]), np.array([[6.0, 20], [18, 20]]))
    assert (found.paired, found.dice, found.manual_count, found.detected_count) == (1, 1, 2, 1)


@given(positions, positions)
def test_without_a_border_every_point_is_accounted_for_once(manual, detected):
    found = match(marks(manual), detected, border=0)
    assert found.paired + len(found.missed) == len(manual)
    assert found.paired + len(found.false) == len(detected)


def test_agreement_worked_by_hand():
    # 100 × 100 px inside the border, at 1 µm: 0.01 mm². Counts 4, 2 and 3 found as 3, 3 and 3.
    scores = agreement([match(marks(ROW[:count], 1), ROW[:3]) for count in (4, 2, 3)])
    assert scores.count_rmse == pytest.approx((2 / 3) ** 0.5)
    assert scores.relative_mae_percent == pytest.approx(25)
    assert (scores.r_squared, scores.bias, scores.limits) == pytest.approx((0, 0, 196), abs=1e-9)
    assert scores.unit == "cones/mm²"


def test_undefined_scores_are_empty_and_unscaled_ones_are_counts():
    scores = agreement([match(marks([]), ROW)])
    assert (scores.recall, scores.r_squared, scores.limits, scores.position_error_px) == (None,) * 4
    assert (scores.dice, scores.bias, scores.unit) == (0, 4, "cones")


def test_wilcoxon_pairs_subjects_and_not_their_images():
    def counted(errors):
        return [Match(np.empty(0), np.empty((0, 2)), np.empty((0, 2)), 100, 100 + error, None) for error in errors]

    subjects = list("aabbccddeeff")
    test = compare_counts(counted([0] * 12), counted(range(1, 13)), subjects)
    # All six signs agree, which chance does twice in 2⁶.
    assert (test.pairs, test.first_better, test.p_value) == (6, 6, pytest.approx(2 / 64))
    assert compare_counts(counted([1, 2]), counted([1, 2]), ["", ""]) == PairedTest(2, 0, 0, 1)
