"""The cells of an edited region. They are part of the edit log's format, so no library's version may change them."""

import hashlib

import numpy as np
import pytest
from matplotlib.path import Path

from aocones.results.grading.outlines import cells_covered


def random_outlines(beyond, count):
    """Many cross themselves, and their corners lie up to `beyond` cells off the grid."""
    # Unlike numpy's newer generators, this one is promised to give the same numbers in every version.
    random = np.random.RandomState(0)
    for _ in range(count):
        shape = tuple(random.randint(1, 120, 2).tolist())
        yield random.randint(-32 * beyond, 32 * (max(shape) + beyond), (random.randint(3, 9), 2)) / 32, shape


@pytest.mark.parametrize(
    ("beyond", "digest"), [(0, "ac0ee4fe78c0a281"), (5, "59a5ec282261793d"), (2000, "6c1294aee0eab64f")]
)
def test_the_cells_are_those_that_the_first_logs_were_made_with(beyond, digest):
    """The digests are of what OpenCV 5.1.0's `fillPoly` drew. They are never made again."""
    drawn = b"".join(cells_covered(*each).tobytes() for each in random_outlines(beyond, 300))
    assert hashlib.sha256(drawn).hexdigest()[:16] == digest


def test_a_rectangle_holds_its_edges_and_may_leave_the_grid():
    expected = np.zeros((6, 9), bool)
    expected[1:4, 2:] = True
    np.testing.assert_array_equal(cells_covered(np.array([(2, 1), (1e6, 1), (1e6, 3), (2, 3)]), (6, 9)), expected)


def test_a_triangle_is_right_but_for_the_cells_beside_its_edges():
    random = np.random.default_rng(0)
    centres = np.indices((50, 70))[::-1].reshape(2, -1).T
    for corners in random.uniform(0, (69, 49), (60, 3, 2)):
        wrong = centres[cells_covered(corners, (50, 70)).ravel() != Path(corners).contains_points(centres)]
        edges = np.linspace(corners, np.roll(corners, 1, axis=0), 300).reshape(-1, 2)
        assert (np.linalg.norm(wrong[:, None] - edges, axis=2).min(axis=1) < 1.3).all()
