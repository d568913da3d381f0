import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree

from aocones.core.points import inside, values_at
from aocones.simulation.course import Course
from aocones.simulation.retina import Modality, Retina
from aocones.simulation.scene import simulate, simulate_visits


def test_the_seed_decides_everything():
    first, again, other = (simulate(Retina(rods=True, vessels=1, patchy_loss=0.2), seed=seed) for seed in (3, 3, 4))
    np.testing.assert_array_equal(first.image.pixels, again.image.pixels)
    assert not np.array_equal(first.image.pixels, other.image.pixels)


@pytest.mark.parametrize(
    ("disease", "left"),
    [
        ({}, 1),
        ({"diffuse_loss": 0.4}, 0.6),
        ({"patchy_loss": 0.3}, 0.7),
        ({"enlargement": 2}, 0.25),
        ({"patchy_loss": 1}, 0),
    ],
)
def test_density_is_that_of_a_hexagonal_lattice_less_the_loss(disease, left):
    scene = simulate(Retina(width=600, height=500, spacing_px=10, spacing_growth=1, **disease))
    assert len(scene.points) / (600 * 500 * 2 / (3**0.5 * 10**2)) == pytest.approx(left, abs=0.03)


def test_spacing_grows_away_from_the_fovea():
    xy = simulate(Retina(fovea=True, spacing_px=5, spacing_growth=3)).points.xy
    distances, eccentricity = KDTree(xy).query(xy, k=7)[0][:, 1:4].mean(axis=1), np.hypot(*(xy - 200).T)
    for radius in (30, 170):
        expected = 5 + 10 * radius / np.hypot(200, 200)
        assert np.median(distances[abs(eccentricity - radius) < 10]) == pytest.approx(expected, rel=0.12)


@pytest.mark.parametrize(("angle", "bright_side"), [(0, (2, 0)), (90, (0, 2)), (180, (-2, 0))])
def test_split_cones_are_bright_on_the_side_asked_for(angle, bright_side):
    scene = simulate(Retina(modality="split", split_angle=angle))
    bright, dark = (values_at(scene.image.pixels, scene.points.xy + sign * np.array(bright_side)) for sign in (1, -1))
    assert np.mean(bright > dark) > 0.9


@pytest.mark.parametrize("modality", list(Modality))
def test_the_spectrum_has_its_ring_at_the_row_spacing(modality):
    pixels = simulate(Retina(modality=modality, spacing_px=10, spacing_growth=1)).image.pixels
    radius = np.rint(400 * np.hypot(*np.meshgrid(np.fft.fftfreq(400), np.fft.fftfreq(400)))).astype(int).ravel()
    power = np.bincount(radius, abs(np.fft.fft2(pixels)).ravel() ** 2)
    assert 400 / (20 + power[20:].argmax()) == pytest.approx(10 * 3**0.5 / 2, rel=0.08)


@settings(max_examples=25)
@given(
    st.builds(
        Retina,
        modality=st.sampled_from(Modality),
        width=st.integers(32, 90),
        height=st.integers(32, 90),
        spacing_px=st.floats(3, 100),
        fovea=st.booleans(),
        rods=st.booleans(),
        diffuse_loss=st.floats(0, 1),
        patchy_loss=st.floats(0, 1),
        enlargement=st.floats(1, 3),
        vessels=st.integers(0, 2),
        defocus=st.floats(0, 0.5),
    )
)
def test_any_settings_give_an_image_that_holds_its_points(retina):
    scene = simulate(retina)
    assert scene.image.shape == scene.hidden.shape == retina.shape
    assert inside(scene.points.xy, retina.shape).all()


def test_a_cone_that_is_lost_at_one_visit_is_gone_at_the_next():
    course = Course(visits=3, yearly_loss=0.1, lesion_growth_px=30)
    years = [{*map(tuple, scene.points.xy)} for (scene,) in simulate_visits(Retina(), course)]
    assert years[2] < years[1] < years[0]
    assert len(years[2]) / len(years[0]) == pytest.approx(0.8 * (1 - np.pi * 60**2 / 400**2), abs=0.03)
