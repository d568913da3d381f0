"""Where a window goes, on a lattice of cones whose areas are drawn here."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aocones.core.detection import Areas, Detection, Status
from aocones.core.points import Points
from aocones.mosaic.meridians import Frame
from aocones.mosaic.windows import place_window

SHAPE, PLACE, SIDE = (400, 500), (300, 200), 60
FRAME = Frame(-100, 200, "OD", 1)
Y, X = np.indices(SHAPE)
NOWHERE = np.zeros(SHAPE, bool)


def disc(x, y, radius):
    return np.hypot(X - PLACE[0] - x, Y - PLACE[1] - y) < radius


def placed(padding=NOWHERE, unsettled=NOWHERE, empty=NOWHERE):
    gradable = ~(padding | unsettled)
    xy = np.argwhere(gradable & ~empty & (X % 6 == 0) & (Y % 6 == 0))[:, ::-1]
    areas = Areas(~padding, gradable)
    found = Detection(Points(xy, SHAPE, 1), np.ones(len(xy)), np.full(len(xy), 6), None, areas, Status.OK, "")
    return place_window(found, FRAME, "nasal", 400, SIDE)


@given(st.integers(-40, 40), st.integers(-40, 40), st.integers(5, 90), st.sampled_from(["unsettled", "empty"]))
def test_no_lesion_moves_a_window(x, y, radius, kind):
    placement = placed(**{kind: disc(x, y, radius)})
    assert (placement.window.centre, placement.moved_um, placement.note) == (PLACE, 0, "")


def test_a_window_moves_just_clear_of_padding_and_says_so():
    placement = placed(padding=PLACE[0] + 10 < X)
    assert placement.window.right == pytest.approx(PLACE[0] + 10, abs=3)
    assert placement.moved_um == pytest.approx(20, abs=3)
    assert placement.note == "moved 20 µm off padding"


@pytest.mark.parametrize("kind", ["unsettled", "empty"])
def test_a_window_does_not_leave_a_lesion_to_get_off_a_gap_between_tiles(kind):
    gap = np.abs(Y - PLACE[1]) < 4
    assert placed(padding=gap).moved_um > SIDE / 2
    assert placed(padding=gap, **{kind: disc(0, 0, 28) & ~gap}).moved_um == 0


def test_a_window_does_not_move_onto_ungradable_retina():
    placement = placed(padding=PLACE[0] + 10 < X, unsettled=PLACE[0] - SIDE / 2 > X)
    assert (placement.moved_um, placement.note) == (0, "only 68% of the window was imaged")


def test_a_window_on_no_retina_has_no_place():
    assert placed(padding=X > 150) is None
