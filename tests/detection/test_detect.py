"""The bundled model, on images whose answer is known."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

import aocones
from aocones.core.points import inside, values_at
from aocones.core.threads import limit_threads
from aocones.detection.framing import Framing
from aocones.detection.prepare import resize
from aocones.detection.pyramid import scan_pyramid
from aocones.detection.scan import Scanner
from aocones.evaluation.matching import match
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate


def dice(scene, found):
    return match(scene.points, found.points.xy).dice


def test_spots_drawn_here_are_found_on_their_pixels():
    rows, columns = np.mgrid[-1:10, -1:41]
    lattice = np.column_stack([(2.25 + 11 * columns + 5.5 * (rows % 2)).ravel(), (4.25 + 9.5 * rows).ravel()])
    y, x = np.indices((86, 440))
    pixels = sum(np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 10) for cx, cy in lattice)
    xy = lattice[((lattice > 0) & (lattice < (440, 86))).all(axis=1)]
    found = aocones.detect(pixels + np.random.default_rng(0).normal(0, 0.03, x.shape), um_per_px=0.5)
    assert (found.count, found.status) == (360, "ok")
    assert np.abs((found.points.xy[KDTree(found.points.xy).query(xy)[1]] - xy).mean(axis=0)).max() < 0.2
    assert found.density_per_mm2 == pytest.approx(360 / (0.043 * 0.22), rel=0.01)
    assert found.count_interval[0] < 360 < found.count_interval[1]


def test_cutting_an_image_into_crops_keeps_its_count():
    pixels = simulate(Retina(width=600, height=600, spacing_px=9)).image.pixels
    crops = [crop for strip in np.vsplit(pixels, 6) for crop in np.hsplit(strip, 6)]
    assert sum(aocones.detect(crop).count for crop in crops) == pytest.approx(aocones.detect(pixels).count, rel=0.015)


def test_scattered_dead_pixels_leave_the_density(scene):
    dead = np.random.default_rng(0).random(scene.image.shape) < 0.01
    damaged, whole = (
        aocones.detect(np.where(mask, np.nan, scene.image.pixels), um_per_px=0.5) for mask in (dead, False)
    )
    assert damaged.density_per_mm2 == pytest.approx(whole.density_per_mm2, rel=0.02)


def test_without_a_scale_there_are_the_same_cones_and_no_density(scene):
    bare, scaled = aocones.detect(scene.image.pixels), aocones.detect(scene.image.pixels, um_per_px=0.4)
    np.testing.assert_array_equal(bare.points.xy, scaled.points.xy)
    assert bare.density_per_mm2 is bare.density_interval_per_mm2 is None


@pytest.mark.parametrize("um_per_px", [0.0005, 0.05, 600])
def test_a_scale_in_the_wrong_unit_is_not_ok(scene, um_per_px):
    assert aocones.detect(scene.image, um_per_px=um_per_px).status == "implausible_scale"


@pytest.mark.parametrize(
    "convert",
    [
        lambda a: a.astype("u2") * 16,
        lambda a: a / 255,
        lambda a: a.astype(">i4") + 30000,
        lambda a: np.dstack([a] * 3),
        np.asfortranarray,
    ],
)
def test_bit_depth_and_layout_move_no_cone(scene, convert):
    pixels = (scene.image.pixels >> 8).astype(np.uint8)
    np.testing.assert_allclose(aocones.detect(convert(pixels)).points.xy, aocones.detect(pixels).points.xy, atol=0.02)


@pytest.mark.parametrize("spacing", [4.5, 10, 40])
def test_tiled_equals_whole(spacing):
    side = int(90 * spacing**0.85)
    pixels = simulate(Retina(width=side + 101, height=side, spacing_px=spacing, vessels=1)).image.pixels
    imaged, model = np.ones(pixels.shape, bool), aocones.load_model()
    whole, tiled = (scan_pyramid(Scanner(pixels, imaged, model, tile_side)) for tile_side in (10_000, 300))
    ours, theirs = (scan.peaks.xy[scan.peaks.scores > model.card.threshold] for scan in (whole, tiled))
    assert len(ours) == len(theirs) > 1000
    assert KDTree(ours).query(theirs)[0].max() < 0.01
    np.testing.assert_allclose(whole.ungradable, tiled.ungradable, atol=1e-3)


@pytest.mark.parametrize("fill", [0, np.nan])
def test_padding_holds_no_cones_and_is_not_area(scene, fill):
    plain = aocones.detect(scene.image, um_per_px=0.5)
    padded = aocones.detect(np.pad(scene.image.pixels * 1.0, ((70, 20), (33, 90)), constant_values=fill), um_per_px=0.5)
    xy = padded.points.xy - (33, 70)
    assert ((xy > -0.5) & (xy < (229.5, 149.5))).all()
    assert padded.status == "ok"
    assert padded.density_per_mm2 == pytest.approx(plain.density_per_mm2, rel=0.03)


@pytest.mark.parametrize("shape", [(1, 1), (3, 500), (500, 7), (47, 49), (300, 300)])
@pytest.mark.parametrize("value", [0, 77, np.nan])
def test_a_blank_of_any_shape_has_no_cones(shape, value):
    found = aocones.detect(np.full(shape, value), um_per_px=0.5)
    assert found.points.xy.shape == (0, 2)
    assert found.status != "ok"


@pytest.mark.parametrize("sigma", [0, 1, 1.5, 2, 3, 5, 8])
def test_noise_has_no_cones(sigma):
    found = aocones.detect(ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(200, 200)), sigma))
    assert (found.count, found.status) == (0, "ungradable")


@pytest.mark.parametrize("noise", [0.03, 0])
def test_a_few_objects_in_a_large_field_are_only_those_few(noise):
    xy = np.array([[60.0, 50], [300, 80], [180, 200], [90, 260], [350, 240]])
    y, x = np.indices((300, 400))
    pixels = sum(np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 14) for cx, cy in xy)
    found = aocones.detect(np.rint(200 * (pixels + np.random.default_rng(0).normal(0, noise, x.shape))))
    np.testing.assert_allclose(found.points.xy, xy[np.argsort(xy[:, 1])], atol=1)
    assert found.areas.imaged.all()


@pytest.mark.parametrize(
    "settings",
    [
        {"spacing_px": 4, "width": 200, "height": 200},
        {"spacing_px": 55, "width": 800, "height": 800},
        {"spacing_px": 4, "spacing_growth": 12, "fovea": True, "width": 900, "height": 900},
        {"spacing_px": 16, "rods": True},
        {"modality": "flood"},
        {"modality": "split", "spacing_px": 14, "split_angle": 115},
        {"modality": "split", "spacing_px": 14, "split_angle": 180},
        {"modality": "split", "enlargement": 2.5, "diffuse_loss": 0.97},
        {"enlargement": 2.5, "diffuse_loss": 0.97},
    ],
    ids=str,
)
def test_simulated_sizes_instruments_and_disease(settings):
    scene = simulate(Retina(**settings), seed=2)
    assert dice(scene, aocones.detect(scene.image)) > 0.93


@pytest.mark.parametrize("modality", ["confocal", "split"])
def test_atrophy_is_area_so_it_lowers_the_density(modality):
    scene = simulate(Retina(modality=modality, spacing_px=12, patchy_loss=0.4), seed=2, um_per_px=0.5)
    found = aocones.detect(scene.image)
    assert found.density_per_mm2 == pytest.approx(len(scene.points) / 0.2**2, rel=0.08)


def test_blur_is_not_area_so_it_leaves_the_density():
    scene = simulate(Retina(spacing_growth=1), seed=2, um_per_px=0.5)
    pixels = scene.image.pixels.copy()
    pixels[:, 200:] = ndimage.gaussian_filter(pixels, 7)[:, 200:]
    found = aocones.detect(pixels, um_per_px=0.5)
    assert found.status == "loss_or_blur"
    assert found.density_per_mm2 == pytest.approx(len(scene.points) / 0.2**2, rel=0.1)
    assert found.imaged_density_per_mm2 == pytest.approx(len(scene.points) / 0.2**2 / 2, rel=0.1)


def test_a_vessel_shadow_is_ungradable():
    scene = simulate(Retina(vessels=1), seed=2)
    gradable = aocones.detect(scene.image).areas.gradable
    assert gradable[scene.hidden > 0.99].mean() < 0.3
    assert gradable[scene.hidden == 0].mean() > 0.95


def test_cones_cut_from_real_mosaics_lower_the_count(data):
    rng, removed, fewer = np.random.default_rng(0), 0, 0
    for entry in cunefare.CONFOCAL.entries(data / "cunefare2017", "Training")[::10]:
        pixels = aocones.read_image(entry.image).pixels.astype(float)
        marks = read_points(entry.points, pixels.shape)
        lost = marks[(rng.random(len(marks)) < 0.08) & inside(marks, pixels.shape, 7)]
        spacing = np.median(KDTree(marks).query(marks, k=[2])[0])
        ground = ndimage.gaussian_filter(ndimage.minimum_filter(pixels, int(spacing) | 1), 2)
        distance = KDTree(lost).query(np.dstack(np.indices(pixels.shape)[::-1]))[0] / spacing
        thinned = pixels + np.clip((0.7 - distance) / 0.25, 0, 1) * (ground - pixels)
        removed, fewer = removed + len(lost), fewer + aocones.detect(pixels).count - aocones.detect(thinned).count
    assert fewer > 0.7 * removed


@pytest.mark.parametrize("spacing", [7, 11, 16])
def test_at_most_one_empty_site_of_a_perfect_lattice_or_its_edge_is_marked(spacing):
    rng, (rows, columns) = np.random.default_rng(0), np.mgrid[1:12, 1:20]
    xy = spacing * np.column_stack([(columns + rows % 2 / 2).ravel(), 0.866 * rows.ravel()])
    xy = xy[rng.random(len(xy)) > 0.06]
    y, x = np.indices((int(10.5 * spacing), 21 * spacing))
    pixels = sum(np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / (0.08 * spacing**2)) for cx, cy in xy)
    assert aocones.detect(pixels + rng.normal(0, 0.03, x.shape)).count - len(xy) in (0, 1)


def test_an_unresolved_real_fovea_is_never_ok(data):
    found = aocones.detect(next((data / "chen2016/canon").glob("*-063063-*")))
    assert found.status != "ok"
    assert found.areas.gradable[380:580, 340:540].mean() < 0.05


def test_a_resolved_real_fovea_is_densest_at_its_centre(data):
    found = aocones.detect(next((data / "fovea").glob("*.tif")))
    near_centre, further_out = (
        KDTree(found.points.xy).query_ball_point((x, 400), 40, return_length=True) for x in (340, 100)
    )
    assert near_centre > 1.2 * further_out > 100


def test_confocal_and_split_agree_on_a_tile_that_was_not_trained_on(data):
    both = [aocones.detect(path) for path in sorted((data / "chen2016/aoslo").glob("*_0071_*"))]
    gradable = both[0].areas.gradable & both[1].areas.gradable
    confocal, split = (each.points.xy[values_at(gradable, each.points.xy)] for each in both)
    assert gradable.mean() > 0.8
    assert match(aocones.Points(confocal, gradable.shape), split).dice >= 0.93


def test_the_number_of_threads_moves_no_cone(monkeypatch):
    pixels, usual, found = (
        simulate(Retina(width=700, height=900, diffuse_loss=0.1)).image.pixels,
        cv2.getNumThreads(),
        [],
    )
    monkeypatch.setattr("aocones.core.threads._thread_limit", None)
    try:
        for threads in (1, 5):
            limit_threads(threads)
            found.append(aocones.detect(pixels).points.xy)
    finally:
        cv2.setNumThreads(usual)
    np.testing.assert_allclose(*found, atol=1e-4)


def test_enlarging_beside_padding_keeps_the_imaged_area():
    imaged = np.pad(np.ones((30, 40), bool), 9)
    enlarged, shown = resize(np.where(imaged, 7.0, 0), imaged, Fraction(2))
    assert shown.sum() == 4 * imaged.sum()
    np.testing.assert_allclose(enlarged[shown], 7, rtol=1e-3)


@pytest.mark.parametrize("turns", range(4))
def test_every_flip_of_an_image_is_read_from_one_corner(turns):
    pixels = simulate(Retina(width=131, height=97), seed=3).image.pixels
    everywhere, flipped = np.ones(pixels.shape, bool), pixels[:: 1 - turns % 2 * 2, :: 1 - turns // 2 * 2]
    framing = Framing.of(flipped, everywhere)
    assert np.array_equal(read := framing.cut(flipped), Framing.of(pixels, everywhere).cut(pixels))
    ((x, y),) = framing.restore_xy(np.array([(5, 9)]))
    assert flipped[y, x] == read[9, 5]
    assert flipped[framing.restore_mask(read == read.max(), pixels.shape)].min() == pixels.max()


def test_large_cones_that_break_into_speckle_are_not_each_counted_several_times():
    scene = simulate(Retina(width=2300, height=900, spacing_px=14))
    found = aocones.detect(scene.image)
    assert found.gradable_fraction > 0.5
    assert found.count == pytest.approx(np.count_nonzero(found.areas.gradable_at(scene.points.xy)), rel=0.1)


@pytest.mark.parametrize("seed", [6, 13, 26])
def test_marks_on_the_debris_in_a_lesion_are_right_or_not_ok(seed):
    scene = simulate(Retina(modality="split", width=500, height=500, patchy_loss=0.4), seed=seed)
    found = aocones.detect(scene.image)
    assert found.status != "ok" or found.count == pytest.approx(len(scene.points), rel=0.05)
