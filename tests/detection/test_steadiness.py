"""A count stays put when it should, and falls when cones are taken out."""

import json
import shutil

import fields
import numpy as np
import pytest
import robustness
import steadiness
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

import aocones
from aocones.core.points import inside, values_at
from aocones.detection.model import BUNDLED
from aocones.detection.ways_up import WAYS_UP
from aocones.manifest import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate


@given(st.integers(1, 9), st.integers(1, 9))
def test_the_ways_up_are_every_flip_and_turn_and_each_can_be_undone(height, width):
    plane = np.arange((height + 1) * (width + 1)).reshape(height + 1, -1)
    turned = [np.rot90(side, turns) for side in (plane, plane.T) for turns in range(4)]
    assert sorted(way.apply(plane).tolist() for way in WAYS_UP) == sorted(each.tolist() for each in turned)
    assert all(np.array_equal(way.undo(way.apply(plane)), plane) for way in WAYS_UP)


def test_a_noisy_crop_has_the_same_cones_whichever_way_up_it_is_saved():
    clean = simulate(Retina(modality="split", width=190, height=150, spacing_px=16), seed=4).image.pixels
    pixels = clean + np.random.default_rng(0).normal(0, 1.2 * clean.std(), clean.shape)
    xy = aocones.detect(pixels).points.xy
    assert len(xy) > 80
    for saved, moved in (
        (pixels[::-1], xy * (1, -1) + (0, 149)),
        (pixels[:, ::-1], xy * (-1, 1) + (189, 0)),
        (pixels.T, xy[:, ::-1]),
    ):
        found = aocones.detect(saved).points.xy
        assert len(found) == len(xy)
        assert KDTree(found).query(moved)[0].max() < 0.01


def test_padding_leaves_the_density_of_foveal_cones(data):
    assert steadiness.padding(aocones.load_model(), data)[2]["padding"] < 0.015


@pytest.mark.parametrize("side", [300, 600])
def test_speckle_from_cones_too_fine_to_resolve_gets_no_marks(side):
    rng = np.random.default_rng(side)
    field = np.exp(2j * np.pi * rng.random((side, side))) * (rng.random((side, side)) < 0.2)
    found = aocones.detect(np.abs(ndimage.gaussian_filter(field, 2.2)) ** 2)
    assert (found.status, found.count) == ("ungradable", 0)


def test_confocal_and_split_counts_agree_where_rods_show(data):
    confocal, split = (
        aocones.detect(next(data.glob(f"chen2016/aoslo/*_{name}_OS_0075_*"))) for name in ("confocal", "split_det")
    )
    both = confocal.areas.gradable & split.areas.gradable
    assert values_at(both, confocal.points.xy).sum() == pytest.approx(values_at(both, split.points.xy).sum(), rel=0.05)


@pytest.fixture(scope="module")
def marked(data):
    return robustness.load(cunefare.CONFOCAL, data / "cunefare2017", None)[::16]


def test_no_cone_of_a_poor_image_without_rods_is_taken_for_one(marked):
    model, rng = aocones.load_model(), np.random.default_rng(0)
    poor = [fields.flooded(case, rng).pixels for case in marked[::2]]
    counts = [
        sum(aocones.detect(pixels, model=each).count for pixels in poor)
        for each in (model, model.with_limits(rod_crowding=0))
    ]
    assert counts[0] == pytest.approx(counts[1], rel=0.01)


def test_the_count_falls_by_nearly_all_the_single_cones_that_are_taken_out(marked):
    rng, removed, fewer = np.random.default_rng(0), 0, 0
    for case in marked:
        lost = case.xy[(rng.random(len(case.xy)) < 1 / 12) & inside(case.xy, case.pixels.shape, 7)]
        removed += len(lost)
        fewer += aocones.detect(case.pixels).count - aocones.detect(fields.without(case, lost, rng)).count
    assert 0.85 < fewer / removed < 1.05


def test_a_model_of_the_first_release_takes_no_mark_for_a_rod(tmp_path):
    """Its user may have taught it to count rods."""
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    card = json.loads((folder / "card.json").read_text(encoding="utf-8"))
    del card["limits"]
    (folder / "card.json").write_text(json.dumps(card | {"format_version": 1}))
    limits = aocones.load_model(folder).card.limits
    assert (limits.rod_crowding, limits.unlike_score) == (0, 0)
