"""8-bit copies, against the float networks that they were taught by."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import aocones
from aocones.detection.model import BUNDLED
from aocones.detection.prepare import prepare
from aocones.detection.runtime import Network
from aocones.evaluation.matching import match
from aocones.io import cunefare
from aocones.io.points import read_points
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.training.export import read_weights, to_onnx
from aocones.training.int8 import Copy
from aocones.training.int8_graph import Graph
from aocones.training.networks.unet import STRIDE, ConeNet, Predictor


def in_floats(folder):
    return replace(aocones.load_model(folder), network=Network((folder / "model.onnx").read_bytes()))


def test_what_is_taught_is_what_is_stored(scene):
    read_weights(BUNDLED, network := ConeNet(), ["default"])
    channels = prepare(scene.image.pixels[:144, :208], np.ones((144, 208), bool))[0]
    image, copy = torch.from_numpy(channels)[None], Copy(Graph(to_onnx(Predictor(network), STRIDE)))
    with torch.no_grad():
        torch.testing.assert_close(torch.pixel_shuffle(copy(image)[0], 2), network(image)[0], atol=1e-3, rtol=1e-3)
        copy.choose_grids([image])
        taught = torch.pixel_shuffle(copy(image)[0], 2).sigmoid()[0, 0].numpy()
    assert np.abs(Network(copy.encode())(channels)[0] - taught).mean() < 0.006


def test_fine_tuning_can_end_in_a_copy_that_count_runs(run, tmp_path, scene):
    run("simulate", "-o", tmp_path, "--images", 2, "--width", 128, "--height", 96)
    options = "--from", "default", "--preset", "smoke", "--steps", 2, "--set", "int8_steps=10"
    assert run("train", tmp_path / "manifest.csv", "-o", tmp_path / "model", *options).status == 0
    copy, original = (
        aocones.detect(scene.image, model=model) for model in (tmp_path / "model", in_floats(tmp_path / "model"))
    )
    assert match(original.points, copy.points.xy).dice > 0.99
    assert not np.array_equal(copy.points.xy, original.points.xy)


@pytest.mark.parametrize("modality", ["confocal", "split", "flood"])
@pytest.mark.parametrize("disease", [{}, {"patchy_loss": 0.5}, {"diffuse_loss": 0.95, "enlargement": 2}], ids=str)
def test_the_bundled_copy_counts_simulated_disease_as_its_original_does(modality, disease):
    image = simulate(Retina(modality=modality, spacing_px=12, **disease), seed=7).image
    copy, original = aocones.detect(image), aocones.detect(image, model=in_floats(BUNDLED))
    assert copy.count == pytest.approx(original.count, rel=0.01, abs=2)
    assert copy.gradable_fraction == pytest.approx(original.gradable_fraction, abs=0.02)


@pytest.mark.parametrize("collection", cunefare.COLLECTIONS, ids=lambda each: each.name)
def test_the_bundled_copy_keeps_the_dice_of_its_original(data, collection):
    models, dice = (aocones.load_model(), in_floats(BUNDLED)), []
    for entry in collection.entries(data / "cunefare2017", "Training"):
        image = aocones.read_image(entry.image)
        marks = aocones.Points(read_points(entry.points, image.shape), image.shape)
        dice.append([match(marks, aocones.detect(image, model=model).points.xy).dice for model in models])
    assert np.ptp(np.mean(dice, axis=0)) < 0.001
