"""The default network's 8-bit form, and the first release's network beside it."""

import numpy as np
import onnx
import pytest
import torch
from first_weights import bounded_copy
from safetensors.torch import load_file

import aocones
from aocones.core.points import values_at
from aocones.detection.model import BUNDLED
from aocones.detection.prepare import prepare
from aocones.detection.runtime import Network
from aocones.training.detector import method
from aocones.training.detector.eight_bit import to_eight_bit_onnx
from aocones.training.detector.first_unet import FirstConeNet, Predictor
from aocones.training.detector.hard_cases import hard_example, streaked_example
from aocones.training.detector.lookalikes import rod_example, unresolved_example
from aocones.training.detector.targets import targets
from aocones.training.detector.unet import ConeNet


@pytest.mark.parametrize("shape", [(64, 96), (112, 32)])
def test_any_weights_give_the_same_in_8_bits(shape):
    torch.manual_seed(0)
    network, channels = ConeNet(), np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    with torch.no_grad():
        for name, value in network.named_parameters():
            value += (0.5 if name.endswith("head.bias") else 0.01) * torch.randn_like(value)
        expected = Predictor(network)(torch.from_numpy(channels)[None])
    for ours, theirs in zip(Network(to_eight_bit_onnx(network))(channels), expected, strict=True):
        assert np.abs(ours - theirs[0, 0].numpy()).mean() < 0.1 * theirs.std().item()


def test_no_weight_can_overflow_a_processor_without_vnni():
    """It adds two products of a byte and a weight in 16 bits."""
    constants = onnx.load_from_string(to_eight_bit_onnx(ConeNet())).graph.initializer
    weights = [onnx.numpy_helper.to_array(each) for each in constants if each.data_type == onnx.TensorProto.INT8]
    assert 2 * 255 * 60 < 2 * 255 * max(int(np.abs(each).max()) for each in weights) < 2**15


def test_a_run_of_the_first_release_resumes_with_its_own_network(tmp_path, monkeypatch):
    marked = aocones.simulate_study(tmp_path / "in", images=3, width=128, height=96).manifest

    def stop(task, done, total):
        if task == "Training, stage-1":
            raise KeyboardInterrupt

    with monkeypatch.context() as first_release:
        first_release.setattr(method, "network_for", lambda weights: FirstConeNet())
        with pytest.raises(KeyboardInterrupt):
            aocones.train_model(marked, tmp_path / "model", preset="smoke", steps=4, progress=stop)
    trained = aocones.train_model(marked, tmp_path / "model", preset="smoke", steps=4)
    assert load_file(trained.folder / "weights.safetensors").keys() == FirstConeNet().state_dict().keys()


def test_a_rebuild_starts_from_a_network_that_marks_what_the_first_one_does(scene):
    first, everywhere = FirstConeNet(), np.ones(scene.image.shape, bool)
    first.load_state_dict(load_file(BUNDLED / "weights.safetensors"))
    channels = torch.from_numpy(prepare(scene.image.pixels, everywhere, stride=16)[0])[None]
    heat = Network(to_eight_bit_onnx(bounded_copy(first, [channels])))(channels[0].numpy())[0]
    assert np.corrcoef(heat.ravel(), aocones.load_model().run(channels[0].numpy())[0].ravel())[0, 1] > 0.95


@pytest.mark.parametrize("seed", range(5))
def test_rods_are_drawn_but_never_marked(seed):
    example = rod_example(np.random.default_rng(seed))
    assert len(example.xy) == pytest.approx(example.pixels.size / (3**0.5 / 2 * example.size**2), rel=0.1)
    assert values_at(example.pixels, example.xy).mean() > 1


@pytest.mark.parametrize("seed", range(5))
def test_no_cone_is_taught_where_it_cannot_be_seen(seed):
    rng = np.random.default_rng(seed)
    hard = [hard_example(rng, number, [rod_example(rng)]) for number in range(10)]
    for example in (unresolved_example(rng), streaked_example(rng, seed, [rod_example(rng)]), *hard):
        heat, _, _, hidden = targets(example)[:4]
        assert np.isfinite(example.pixels).all()
        assert not heat[hidden > 0.95].any()
