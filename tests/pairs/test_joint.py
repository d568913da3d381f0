"""A confocal and a split image as one detection."""

from contextlib import suppress

import cv2
import numpy as np
import pytest
from dark_cones import dimmed
from hypothesis import given, settings
from hypothesis import strategies as st
from pairs import real_pairs, shared
from scipy import ndimage
from scipy.spatial import KDTree

import aocones
from aocones.core.image import Image
from aocones.core.traits import ConeClass
from aocones.core.types import no_progress
from aocones.detection.detect import read_candidates
from aocones.detection.pairing.joint import join
from aocones.detection.traits import patches
from aocones.registration.register import register
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate_pair
from aocones.visits.visit import Visit


def truth_of(found, scene):
    return scene.traits[KDTree(scene.points.xy).query(found.points.xy)[1]]


def test_either_order_gives_the_true_cones_with_their_classes(pair):
    confocal, split = pair
    found, turned = (
        aocones.detect(confocal.image, paired=split.image),
        aocones.detect(split.image, paired=confocal.image),
    )
    np.testing.assert_array_equal(found.points.xy, turned.points.xy)
    np.testing.assert_array_equal(found.classes, turned.classes)
    assert (found.status, found.count) == ("ok", pytest.approx(len(split.points), rel=0.03))
    is_dark = truth_of(found, split).classes == ConeClass.DARK
    assert np.mean((found.classes == "dark") == is_dark) > 0.95
    assert found.dark_fraction == pytest.approx(is_dark.mean(), abs=0.03)
    assert np.median(found.reflectances[is_dark]) < 0.15
    assert np.median(found.reflectances[~is_dark]) == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("seed", [0, 1, 5])
def test_fine_cones_that_the_split_image_runs_together_all_count(seed):
    confocal, split = simulate_pair(Retina(width=240, height=240, spacing_px=7, dark_cones=0), seed=seed)
    assert aocones.detect(confocal.image, paired=split.image).count == pytest.approx(len(split.points), rel=0.01)


@settings(max_examples=6)
@given(st.floats(-4, 4), st.floats(-4, 4))
def test_a_small_shift_is_found(pair, right, down):
    model, moved = (
        aocones.load_model(),
        ndimage.shift(pair[0].image.pixels.astype(float), (down, right), mode="reflect"),
    )
    joint = join(
        *(read_candidates(model, each, no_progress) for each in (Image(moved), pair[1].image)), model.card.threshold
    )
    to_confocal = np.multiply(joint.shift, 1 if joint.lead == joint.split else -1)
    assert (joint.split, to_confocal) == (1, pytest.approx((right, down), abs=0.5))


@pytest.mark.parametrize("seed", range(3))
def test_dark_cones_among_bright_rods_are_counted_and_the_rods_are_not(seed):
    confocal, split = simulate_pair(Retina(spacing_px=16, rods=True, dark_cones=1), seed=seed)
    found = aocones.detect(confocal.image, paired=split.image)
    assert found.count == pytest.approx(len(split.points), rel=0.05)
    assert found.dark_fraction > 0.95


def test_many_doubtful_dark_cones_are_right_or_not_ok():
    confocal, split = simulate_pair(Retina(spacing_px=16, rods=True, dark_cones=1, diffuse_loss=0.5), seed=4)
    found = aocones.detect(confocal.image, paired=split.image)
    assert found.status != "ok" or found.count == pytest.approx(len(split.points), rel=0.05)


def blurred_on_the_right(scene):
    return np.where(np.arange(330) < 180, scene.image.pixels, cv2.GaussianBlur(scene.image.pixels, (0, 0), 12))


@pytest.mark.parametrize("poor", [0, 1])
def test_each_image_covers_for_the_other_and_leaves_the_class_unknown(poor):
    scenes = simulate_pair(Retina(width=330, height=260, spacing_px=12, dark_cones=0), seed=5)
    spoilt = blurred_on_the_right(scenes[poor])
    assert aocones.detect(spoilt).status != "ok"
    found = aocones.detect(spoilt, paired=scenes[1 - poor].image)
    assert (found.status, found.count) == ("ok", pytest.approx(len(scenes[0].points), rel=0.03))
    assert np.mean(found.classes[found.points.xy[:, 0] > 230] == "unknown") > 0.95
    assert found.dark_fraction < 0.05


def test_a_count_that_must_miss_dark_cones_is_not_ok(pair):
    found = aocones.detect(pair[0].image, paired=blurred_on_the_right(pair[1]))
    assert found.status == "loss_or_blur"


@pytest.mark.parametrize(("pattern", "radius"), [("*_0010_ref_87_*", 90), ("*_0071_*", 80), ("*_0071_*", 25)])
def test_a_patch_of_dark_cones_is_dark(data, pattern, radius):
    ((confocal, split),) = real_pairs(data, pattern).values()
    distance = np.hypot(*(np.indices(confocal.shape).T - (180, 250)).T)
    ground = np.full(confocal.shape, np.quantile(confocal, 0.03))
    found = aocones.detect(
        np.where(distance < radius, ground + np.random.default_rng(0).normal(size=ground.shape), confocal), paired=split
    )
    inside = np.hypot(*(found.points.xy - (250, 180)).T) < radius - 6
    assert np.mean(found.classes[inside] == "dark") > 0.9


def test_weak_marks_on_debris_in_a_lesion_are_not_taken_for_dark_cones():
    confocal, split = simulate_pair(Retina(spacing_px=13, patchy_loss=0.3, dark_cones=0), seed=5)
    found = aocones.detect(confocal.image, paired=split.image)
    alone, true = aocones.detect(split.image), KDTree(split.points.xy)
    joint_weak, split_weak = (
        np.sum((true.query(each.points.xy)[0] > 5) & (each.scores < 0.5)) for each in (found, alone)
    )
    assert joint_weak < split_weak / 3


@pytest.mark.parametrize(("dark_cones", "seed"), [(0, 5), (0.3, 5), (0, 200)])
def test_a_pair_with_a_lesion_counts_within_a_twentieth(dark_cones, seed):
    confocal, split = simulate_pair(Retina(spacing_px=13, patchy_loss=0.3, dark_cones=dark_cones), seed=seed)
    assert aocones.detect(confocal.image, paired=split.image).count == pytest.approx(len(split.points), rel=0.05)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (lambda confocal, split: split[::-1], "do not meet"),
        (lambda confocal, split: np.roll(split, 30, axis=1), "do not meet"),
        (lambda confocal, split: split[:, :-1], "differ in size"),
        (lambda confocal, split: split * (np.arange(330) < 200), "padding differs"),
        (lambda confocal, split: confocal, "neither is a split"),
    ],
)
def test_images_of_other_pixels_are_refused_by_name(pair, tmp_path, other, cause):
    cv2.imwrite(tmp_path / "one.png", pair[0].image.pixels)
    cv2.imwrite(tmp_path / "two.png", other(*(each.image.pixels for each in pair)))
    with pytest.raises(aocones.AOConesError, match=rf"one\.png and .*two\.png are not a pair.*{cause}"):
        aocones.detect(tmp_path / "one.png", paired=tmp_path / "two.png")


def test_two_empty_fields_have_no_cones_and_no_dark_share():
    found = aocones.detect(np.full((80, 90), 7), paired=np.random.default_rng(0).normal(size=(80, 90)))
    assert (found.status, found.count, found.dark_fraction, len(found.classes)) == ("ungradable", 0, None, 0)


def discs(diameter, spacing, angle):
    """Split-detector cones with sharp edges, drawn without the simulator."""
    rng = np.random.default_rng(0)
    rows, columns = np.mgrid[:18, :16]
    xy = np.column_stack([(columns + rows % 2 / 2).ravel(), 0.866 * rows.ravel()]) * spacing
    xy += rng.normal(0, 0.02 * spacing, xy.shape)
    places = np.dstack(np.mgrid[: int(14 * spacing), : int(15 * spacing)][::-1])
    distance, nearest = KDTree(xy).query(places)
    slope = (places - xy[nearest]) @ (np.cos(angle), np.sin(angle)) * np.clip(diameter / 2 - distance + 0.5, 0, 1)
    return ndimage.gaussian_filter(slope / diameter, 1) + rng.normal(0, 0.02, slope.shape)


@pytest.mark.parametrize(("diameter", "spacing", "angle"), [(10, 11, 0), (12, 18, 1), (16, 18, 3), (24, 27, 0)])
def test_the_diameter_is_the_cones_own_and_not_their_spacing(diameter, spacing, angle):
    found = aocones.detect(discs(diameter, spacing, angle), um_per_px=0.5)
    assert np.nanmean(found.diameters_um) == pytest.approx(diameter / 2, rel=0.05)
    assert (found.classes, found.dark_fraction, found.reflectances) == (None, None, None)


def test_reading_in_bands_gives_the_same_traits(pair, monkeypatch):
    whole = aocones.detect(pair[0].image, paired=pair[1].image).traits
    monkeypatch.setattr(patches, "_BAND_ROWS", 100)
    banded = aocones.detect(pair[0].image, paired=pair[1].image).traits
    assert np.mean(whole.classes == banded.classes) > 0.99
    assert np.nanmean(banded.diameters_px) == pytest.approx(np.nanmean(whole.diameters_px), rel=0.02)


@pytest.mark.parametrize("pattern", ["*_0075_*", "*_0010_ref_87_*"])
def test_real_cones_that_are_dimmed_turn_dark_and_stay_counted(data, pattern):
    ((confocal, split),) = real_pairs(data, pattern).values()
    clean, rng = aocones.detect(confocal, paired=split), np.random.default_rng(0)
    for share in (0.1, 0.2, 0.5):
        chosen = rng.permutation(clean.count) < share * clean.count
        found = aocones.detect(dimmed(confocal, clean.points.xy, clean.sizes, chosen, "by a Gaussian"), paired=split)
        assert found.dark_fraction - clean.dark_fraction == pytest.approx(share, abs=0.05)
        assert found.count == pytest.approx(clean.count, rel=0.02)


def test_real_repeats_agree_in_count_and_diameter(data):
    pairs = real_pairs(data, "*_0011_ref_13*").values()
    first, second = (aocones.detect(confocal, paired=split) for confocal, split in pairs)
    own, theirs = shared(first, second, register(Visit(first), Visit(second)).warp)
    assert own.sum() == pytest.approx(theirs.sum(), rel=0.03)
    means = np.nanmean(first.traits.diameters_px[own]), np.nanmean(second.traits.diameters_px[theirs])
    assert means[0] == pytest.approx(means[1], rel=0.03)


@pytest.mark.parametrize("zoom", [0.7, 2])
def test_resizing_a_real_image_leaves_the_diameter(data, zoom):
    ((_, split),) = real_pairs(data, "*_0075_*").values()
    resized = cv2.resize(split, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    plain, other = aocones.detect(split, um_per_px=0.5), aocones.detect(resized, um_per_px=0.5 / zoom)
    assert np.nanmean(other.diameters_um) == pytest.approx(np.nanmean(plain.diameters_um), rel=0.04)


def test_a_real_dark_field_image_and_a_neighbouring_tile_are_no_partners(data):
    tiles = data / "chen2016"
    split, dark_field = next(tiles.glob("aoslo/*split*_0070_*")), next(tiles.glob("darkfield/*_0070_*"))
    with pytest.raises(aocones.AOConesError, match="dark-field"):
        aocones.detect(split, paired=dark_field)
    pairs = real_pairs(data, "*_007[01]_*")
    with pytest.raises(aocones.AOConesError, match="do not meet"):
        aocones.detect(pairs["Chen 0070"][0][:600, :700], paired=pairs["Chen 0071"][1][:600, :700])


def test_small_crops_of_other_tiles_are_never_ok(data):
    pairs, part = real_pairs(data, "*_007[02]_*"), np.s_[150:260, 150:260]
    assert aocones.detect(pairs["Chen 0072"][0][part], paired=pairs["Chen 0072"][1][part]).status == "ok"
    with suppress(aocones.AOConesError):
        assert aocones.detect(pairs["Chen 0070"][0][part], paired=pairs["Chen 0072"][1][part]).status != "ok"
