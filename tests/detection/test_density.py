"""Points from density maps, and the Delaunay baseline."""

import re

import numpy as np
import ot
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

import aocones
from aocones.detection.baselines.density import place_points
from aocones.detection.baselines.recount import checked_against
from aocones.detection.baselines.transport import pooled, sinkhorn, transport_points
from aocones.detection.card import Correction, DensityReading
from aocones.detection.peaks import Peaks
from aocones.evaluation.matching import match
from aocones.publish.pictures.buckets import bucket_patches
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate


def blobs(xy, shape, sigma=1.5):
    y, x = np.indices(shape)
    spots = [np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (2 * sigma**2)) for cx, cy in xy]
    return sum(spot / spot.sum() for spot in spots).astype(np.float32)


def small_case(seed):
    rng = np.random.default_rng(seed)
    xy = np.mgrid[6:40:9, 6:30:9].reshape(2, -1).T + rng.uniform(-1.5, 1.5, (12, 2))
    return xy, *pooled(blobs(xy, (31, 40), 2))


@pytest.mark.parametrize("seed", range(3))
def test_the_plan_is_that_of_pot(seed):
    xy, places, masses = small_case(seed)
    expected = ot.sinkhorn(
        masses, np.full(12, masses.sum() / 12), cdist(places, xy + 1, "sqeuclidean"), 8, numItermax=30_000
    )
    np.testing.assert_allclose(sinkhorn(places, masses, xy + 1, 8, 12, 30_000).toarray(), expected, atol=1e-7)
    # Local and cut short, as it is used, it still sends all but 5% of the mass the same way.
    assert abs(sinkhorn(places, masses, xy + 1, 8).toarray() - expected).sum() / 2 < 0.05 * 12


@pytest.mark.parametrize("seed", range(3))
def test_points_end_where_dense_transport_minimisation_ends(seed):
    xy, places, masses = small_case(seed)
    expected = xy + 1.5
    for _ in range(10):
        plan = ot.sinkhorn(
            masses, np.full(12, masses.sum() / 12), cdist(places, expected, "sqeuclidean"), 5, warn=False
        )
        expected = plan.T @ places / plan.sum(axis=0)[:, None]
    found = transport_points(blobs(xy, (31, 40), 2), xy + 1.5)
    assert KDTree(found).query(expected)[0].max() < 0.15


def test_transport_parts_two_cones_that_give_one_maximum():
    xy = np.array([[20.0, 12], [23.4, 12], [40, 25], [8, 28]])
    density = blobs(xy, (36, 50), 2)
    by_maxima, by_transport = (
        place_points(density, DensityReading(sigma_px=2, points=how), 0.2)[0] for how in ("maxima", "transport")
    )
    assert (len(by_maxima), len(by_transport)) == (3, 4)
    assert KDTree(by_transport).query(xy)[0].max() < 0.7


@given(st.integers(0, 999), st.floats(0, 0.05), st.integers(1, 40), st.integers(1, 40))
def test_any_map_gives_as_many_points_as_it_sums_to(seed, level, height, width):
    density = np.random.default_rng(seed).normal(level, 0.02, (height, width)).astype(np.float32)
    xy, _ = place_points(density, DensityReading(sigma_px=2), 0.2)
    assert len(xy) == max(0, round(float(density.sum(dtype=float))))
    assert ((xy >= -0.5) & (xy <= (width - 0.5, height - 0.5))).all()


def test_the_correction_is_the_line_for_one_crop_and_adds_no_cones_to_empty_retina():
    correction = Correction(slope=0.9, intercept=20, crop_px=40_000, lowest=80, highest=400)
    assert 150 * correction.factor(150 / 40_000) == pytest.approx(0.9 * 150 + 20)
    assert 2 * correction.factor(2 / 40_000) < 2.5


def test_each_fifth_of_the_patches_gets_its_bucket_whatever_their_size():
    density = np.tile(np.repeat(np.arange(1.0, 6), 150)[:700], (300, 1)) / 150**2
    gradable = np.ones(density.shape, bool)
    buckets, edges = bucket_patches(density, gradable)
    assert buckets.tolist() == [[0, 1, 2, 3, 4]] * 2
    assert edges[[0, -1]] == pytest.approx([1, 5])


def test_the_delaunay_baseline_counts_through_the_command(run, table, tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", np.pad(scene.image.pixels, 40))
    assert run("count", tmp_path / "a.tif", "-o", tmp_path / "out", "--model", "delaunay").status == 0
    xy = np.loadtxt(tmp_path / "out/points/a.csv", delimiter=",", skiprows=1)[:, :2]
    assert table(tmp_path / "out/summary.csv")[0]["status"] == "ok"
    assert match(scene.points, xy - 40).dice > 0.95


def test_a_method_that_invents_cones_is_not_ok():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), 1.5)
    assert aocones.detect(noise, model="delaunay").count == 0
    lesion = simulate(Retina(width=250, height=250, patchy_loss=0.5), seed=2)
    found = aocones.detect(lesion.image, model="delaunay")
    assert found.count > 1.2 * len(lesion.points)
    assert found.status == "disputed"


def recounted(default, xy):
    return checked_against(default, Peaks(xy, np.ones(len(xy)), np.zeros(len(xy))))


@pytest.mark.parametrize(("kept_share", "status"), [(0.97, "ok"), (0.92, "disputed")])
def test_a_count_that_is_over_a_twentieth_from_the_default_is_not_ok(scene, kept_share, status):
    default = aocones.detect(scene.image)
    kept = np.random.default_rng(0).permutation(default.points.xy)[: round(kept_share * default.count)]
    assert recounted(default, kept).status == status


def test_a_filled_lesion_is_disputed_though_the_totals_agree(without_marks):
    whole = aocones.detect(simulate(Retina(width=600, height=450), seed=0).image)
    default = without_marks(whole, (450, 170), 45)
    found = recounted(default, whole.points.xy)
    assert (found.count < 1.04 * default.count, found.status) == (True, "disputed")
    assert np.array(re.findall(r"\d+", found.reason)[:2], float) == pytest.approx((450, 170), abs=60)
