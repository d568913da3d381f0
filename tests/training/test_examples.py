from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import aocones
from aocones.core.points import inside, values_at
from aocones.manifest.entry import Entry
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.training.calibrate import choose_left_out
from aocones.training.data import Item, manual_examples, model_labelled_examples
from aocones.training.detector.augment import random_view
from aocones.training.detector.objective import unreadable
from aocones.training.detector.synthetic import lose_cones
from aocones.training.detector.targets import targets
from aocones.training.examples import pieces
from aocones.training.marks import centre_marks, marked_example


def example_of(shift=(0, 0), directional=None, **settings):
    scene = simulate(Retina(**{"width": 200, "height": 160} | settings), seed=1)
    everywhere = np.ones(scene.image.shape, bool)
    return marked_example(scene.image.pixels, scene.points.xy + shift, everywhere, everywhere, directional)


def test_modality_direction_and_size_are_read_from_the_marks():
    assert not example_of().directional
    split = example_of(modality="split", split_angle=90, spacing_px=14, spacing_growth=1)
    assert split.direction == pytest.approx([0, 1], abs=0.1)
    assert split.size == pytest.approx(14, rel=0.1)


def test_marks_on_the_bright_side_are_moved_back_to_the_centre():
    true, leaning = (example_of(shift, True, modality="split", spacing_px=14) for shift in ((0, 0), (2.5, 0)))
    assert np.abs(centre_marks([true, leaning])[1].xy - true.xy).max() < 0.8


@given(st.integers(0, 10_000))
def test_marks_and_direction_follow_their_pixels_through_any_view(seed):
    base = example_of(modality="split")
    # In a ramp along the split direction, a pixel's value says where it came from.
    ramp = np.indices(base.shape)[1].astype(np.float32)
    view = random_view(np.random.default_rng(seed), replace(base, pixels=ramp, direction=np.array([1.0, 0])), 96)
    kept = inside(view.xy, view.shape, 2) & inside(base.xy, base.shape, 12)
    if kept.any():
        at, ahead = (
            ndimage.map_coordinates(view.pixels, xy[kept].T[::-1], order=1)
            for xy in (view.xy, view.xy + view.direction)
        )
        assert np.median(abs(abs(at) - base.xy[kept, 0])) < 0.6
        assert np.mean(ahead - at) >= 0


def test_targets_peak_on_cones_and_ignore_the_unmarked_border():
    example = example_of()
    heat, weight, *_ = targets(example)
    assert values_at(heat, example.xy).min() > 0.9
    assert weight[7:-7, 7:-7].all()
    assert weight.sum() == (200 - 14) * (160 - 14)


@pytest.mark.parametrize("seed", range(4))
def test_a_lost_cone_loses_both_its_mark_and_its_light(seed):
    before = example_of()
    after = lose_cones(np.random.default_rng(seed), before)
    lost = ~np.isin(before.xy[:, 0], after.xy[:, 0])
    change = abs(values_at(after.pixels - before.pixels, before.xy))
    assert np.median(change[lost]) > 1 > 0.1 > np.median(change[~lost])


def test_pieces_of_a_large_image_keep_every_mark_on_its_pixel():
    whole = example_of(width=700, height=300)
    seen = np.concatenate([values_at(piece.pixels, piece.xy) for piece in pieces(whole)])
    assert set(seen) == set(values_at(whole.pixels, whole.xy))


def test_a_mosaic_is_unreadable_where_the_network_cannot_follow_it_and_an_empty_field_is_not():
    mosaic = torch.from_numpy(targets(example_of())[:1])
    flat, weight = torch.full_like(mosaic, 0.2), torch.ones_like(mosaic)
    assert unreadable(mosaic, mosaic, weight).max() == 0
    assert unreadable(flat, mosaic, weight).mean() > 0.95
    assert unreadable(flat, 0 * mosaic, weight).max() == 0


def test_a_paired_image_labels_one_that_shows_nothing(scene):
    blank = aocones.Image(np.random.default_rng(0).random(scene.image.shape))
    alone, paired = (Item(Entry(Path(), ""), blank, None, other) for other in (None, scene.image))
    assert model_labelled_examples([alone], aocones.load_model()) == []
    (example,) = model_labelled_examples([paired], aocones.load_model())
    assert len(example.xy) == pytest.approx(len(scene.points), rel=0.04)


@pytest.mark.parametrize(
    ("subjects", "expected"), [("aaaaaaaabc", {"b", "c"}), ("aaabb", {"b"}), ("aAa", set()), (["a", "b", ""], set())]
)
def test_whole_subjects_are_left_out(scene, subjects, expected):
    items = [Item(Entry(Path(), "", columns={"subject": name}), scene.image, scene.points, None) for name in subjects]
    assert choose_left_out(items) == expected


def test_what_a_grader_left_ungradable_is_taught_as_ungradable(scene):
    gradable = np.indices(scene.image.shape)[1] < 120
    marks = aocones.Points(scene.points.xy[values_at(gradable, scene.points.xy)], scene.image.shape)
    (example,) = manual_examples([Item(Entry(Path(), ""), scene.image, marks, None, gradable)])
    heat, heat_weight, _, hidden, hidden_weight, *_ = targets(example)
    np.testing.assert_array_equal(hidden, ~gradable)
    assert (heat[~gradable].max(), heat_weight[~gradable].min(), hidden_weight[~gradable].min()) == (0, 1, 1)
