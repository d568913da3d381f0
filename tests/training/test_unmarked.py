"""Fine-tuning on images without marks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from scipy.spatial import KDTree

import aocones
from aocones.core.points import inside, values_at
from aocones.core.types import no_progress
from aocones.detection.card import Limits
from aocones.evaluation.matching import match
from aocones.manifest.entry import Entry
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.training.data import Item
from aocones.training.detector import teacher, tuning
from aocones.training.detector.filling import filled_share, lesions_in
from aocones.training.detector.thresholds import threshold_for_counts
from aocones.training.marks import marked_example

SHORT = "--from", "default", "--preset", "smoke"


def labels_of(pixels, model=None):
    """A `model` stands for one that has learnt from a few marks."""
    item = Item(Entry(Path(), ""), aocones.Image(pixels), None, None)
    return teacher.label(model or aocones.load_model(), [item], no_progress, is_tuned=model is not None)


def with_heat(change):
    """The bundled model with an altered heat map, and the threshold that fine-tuning starts from."""
    bundled = aocones.load_model()

    def network(channels):
        heat, *others = bundled.network(channels)
        return change(heat).astype(np.float32), *others

    card = bundled.card.model_copy(update={"threshold": 0.35, "limits": Limits(gap_score=0, most_unsure=1)})
    return replace(bundled, card=card, network=network)


def example_of(scene):
    everywhere = np.ones(scene.image.shape, bool)
    return marked_example(scene.image.pixels, scene.points.xy, everywhere, everywhere, None)


@pytest.mark.parametrize("modality", ["confocal", "split"])
def test_the_views_put_each_cone_back_where_it_is(modality):
    scene = simulate(Retina(modality=modality, width=171, height=120), seed=3)
    (labelled,) = labels_of(scene.image.pixels)
    xy = labelled.item.marks.xy
    assert match(scene.points, xy).dice > 0.97
    offsets = (xy - scene.points.xy[KDTree(scene.points.xy).query(xy)[1]])[inside(xy, scene.image.shape, 7)]
    assert np.median(offsets, axis=0) == pytest.approx((0, 0), abs=0.25)


def test_cones_that_score_low_in_every_view_are_taught():
    scene = simulate(Retina(width=150, height=120), seed=3)
    timid = with_heat(lambda heat: 0.3 * heat)
    assert aocones.detect(scene.image, model=timid).count < 0.2 * len(scene.points)
    (labelled,) = labels_of(scene.image.pixels, timid)
    assert match(scene.points, labelled.item.marks.xy).dice > 0.95


def test_peaks_that_differ_in_every_view_are_not_taught_however_they_score():
    scene, rng = simulate(Retina(width=200, height=160, patchy_loss=0.5), seed=3), np.random.default_rng(0)
    jumpy = with_heat(lambda heat: np.maximum(heat, 0.45 * (rng.random(heat.shape) < 0.004)))
    plain = aocones.detect(scene.image, model=jumpy)
    (labelled,) = labels_of(scene.image.pixels, jumpy)
    assert match(scene.points, plain.points.xy).dice < 0.92 < 0.95 < match(scene.points, labelled.item.marks.xy).dice


def test_the_new_threshold_gives_as_many_cones_as_were_taught():
    scene = simulate(Retina(width=150, height=120), seed=3)
    (labelled,) = labels_of(scene.image.pixels)
    timid = with_heat(lambda heat: 0.35 * heat)
    card = timid.card.model_copy(update={"threshold": threshold_for_counts(timid, [labelled.item], [])})
    before, after = (aocones.detect(scene.image, model=each).count for each in (timid, replace(timid, card=card)))
    assert before < 0.5 * after
    assert after == pytest.approx(len(scene.points), rel=0.05)


def test_the_more_images_are_marked_the_more_the_threshold_follows_their_marks():
    scene, model = simulate(Retina(width=100, height=100), seed=3), with_heat(lambda heat: 0.5 * heat)
    complete = Item(Entry(Path(), ""), scene.image, scene.points, None)
    half = replace(complete, marks=replace(scene.points, xy=scene.points.xy[::2]))
    none, one, five = (threshold_for_counts(model, [half], [complete] * marked) for marked in (0, 1, 5))
    assert none > one > five >= 0.2


def test_blurred_retina_is_taught_as_hidden_and_not_as_empty(scene):
    pixels = scene.image.pixels.astype(float)
    pixels[:90, 140:] = ndimage.gaussian_filter(pixels, 7)[:90, 140:]
    (labelled,) = labels_of(pixels)
    assert labelled.hidden[:60, 170:].mean() > 0.9
    assert not labelled.item.gradable[:60, 170:].any()
    assert labelled.item.gradable[:, :110].mean() > 0.9


def test_only_so_much_of_a_large_study_is_labelled(scene, monkeypatch):
    monkeypatch.setattr(teacher, "_WINDOW_PX", 64)
    monkeypatch.setattr(teacher, "_MOST_PIXELS", 3 * 64**2)
    assert len(labels_of(scene.image.pixels)) == 3


def test_a_model_that_marks_every_faint_peak_is_seen_to_fill_lesions():
    lesions = lesions_in([example_of(simulate(Retina(width=128, height=128), seed=seed)) for seed in range(3)])
    bundled = aocones.load_model()

    def everywhere(channels):
        heat, size, ungradable = bundled.network(channels)
        rows, columns = np.indices(heat.shape)
        return (0.5 + 0.2 * (np.cos(rows * 0.6) + np.cos(columns * 0.6))).astype(np.float32), size, 0 * ungradable

    assert filled_share(bundled, lesions) < 0.05
    assert filled_share(replace(bundled, network=everywhere), lesions) > 0.5


def test_an_image_with_no_cones_at_all_is_a_lesion_to_check():
    pixels, everywhere = np.random.default_rng(0).normal(size=(128, 128)), np.ones((128, 128), bool)
    [[lesion]] = lesions_in([marked_example(pixels, np.empty((0, 2)), everywhere, everywhere, False)])
    assert lesion.empty[7:-7, 7:-7].all()


def test_a_folder_of_images_adapts_the_model_which_still_leaves_a_lesion_empty(run, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for seed in range(4):
        tifffile.imwrite(folder / f"{seed}.tif", simulate(Retina(width=110, height=110), seed=seed).image.pixels)
    outcome = run("train", folder, "-o", tmp_path / "model", *SHORT)
    assert ("reading of eight views" in outcome.out, "no better" in outcome.out) == (True, True), outcome
    assert "learnt from 3 of the 4 unmarked images" in outcome.out
    model = aocones.load_model(tmp_path / "model")
    assert [(each.labels, each.images) for each in model.card.training_data[3:]] == [
        ("model-labelled", 3),
        ("simulated", 4),
    ]
    lesion = simulate(Retina(patchy_loss=0.4), seed=9)
    found = aocones.detect(lesion.image, model=model)
    assert found.count == pytest.approx(values_at(found.areas.gradable, lesion.points.xy).sum(), rel=0.05)


def test_a_model_that_has_learnt_to_fill_lesions_is_not_written(run, tmp_path, scene, monkeypatch):
    monkeypatch.setattr(tuning, "filled_share", lambda model, lesions: 0.02 if model.card.name == "default" else 0.3)
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    outcome = run("train", tmp_path / "a.tif", "-o", tmp_path / "model", *SHORT, "--steps", 2)
    assert (outcome.status, "fills 30% of a lesion" in outcome.err) == (2, True)
    assert not (tmp_path / "model/card.json").exists()


def test_a_low_threshold_is_raised_until_faint_peaks_no_longer_fill_lesions():
    def with_lattice(heat):
        rows, columns = np.indices(heat.shape)
        return np.maximum(heat, 0.14 + 0.07 * (np.cos(rows * 0.6) + np.cos(columns * 0.6)))

    examples = [example_of(simulate(Retina(width=128, height=128), seed=seed)) for seed in range(3)]
    earlier, model = with_heat(lambda heat: heat), with_heat(with_lattice)
    model = replace(model, card=model.card.model_copy(update={"threshold": 0.2}))
    assert tuning._sparing_lesions(model, earlier, examples, may_raise_threshold=True).card.threshold == 0.3
    with pytest.raises(aocones.AOConesError, match="fills"):
        tuning._sparing_lesions(model, earlier, examples, may_raise_threshold=False)


def test_a_model_that_has_not_learnt_its_marks_is_not_recommended(run, tmp_path):
    rng = np.random.default_rng(0)
    for name in "ab":
        tifffile.imwrite(tmp_path / f"{name}.tif", rng.integers(255, size=(100, 100), dtype=np.uint8))
    np.savetxt(tmp_path / "a.csv", rng.uniform(5, 95, (60, 2)), delimiter=",", header="x,y", comments="")
    (tmp_path / "study.csv").write_text("image,points\na.tif,a.csv\nb.tif,\n")
    said = run("train", tmp_path / "study.csv", "-o", tmp_path / "model", *SHORT, "--steps", 2).out
    assert ("learnt from 0 of the 1" in said, "Do not use" in said, "Use the model" in said) == (True, True, False)
    assert tuning.is_better(aocones.load_model(tmp_path / "model").card) is False


def test_images_that_the_model_cannot_read_ask_for_marks(run, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.random.default_rng(0).integers(255, size=(100, 100), dtype=np.uint8))
    assert "mark the cones" in run("train", tmp_path / "a.tif", "-o", tmp_path / "model", *SHORT).err
    assert not (tmp_path / "model").exists()
