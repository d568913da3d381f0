"""The default network's symmetry, its 8-bit form, and the first release's network beside it."""

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import load_file

import aocones
from aocones.core.points import values_at
from aocones.detection.runtime import Network
from aocones.training.detector import method
from aocones.training.detector.eight_bit import to_eight_bit_onnx
from aocones.training.detector.first_unet import FirstConeNet
from aocones.training.detector.hard_cases import hard_example
from aocones.training.detector.lookalikes import rod_example, unresolved_example
from aocones.training.detector.targets import targets
from aocones.training.detector.unet import ConeNet

MOVES = [lambda x: x[..., ::-1], lambda x: x[..., ::-1, :], lambda x: np.swapaxes(x, -1, -2)]


@pytest.mark.parametrize("move", MOVES)
def test_any_weights_follow_flips_and_turns(move):
    torch.manual_seed(0)
    network, channels = ConeNet(), np.random.default_rng(0).normal(size=(2, 64, 96)).astype(np.float32)
    with torch.no_grad():
        for value in network.parameters():
            value += 0.05 * torch.randn_like(value)
    run = Network(to_eight_bit_onnx(network))
    for plain, moved in zip(run(channels), run(np.ascontiguousarray(move(channels))), strict=True):
        assert plain.std() > 1e-3
        np.testing.assert_allclose(move(plain), moved, atol=0.1 * plain.std())


def test_no_weight_can_overflow_a_processor_without_vnni():
    """It adds two products of a byte and a weight in 16 bits."""
    constants = onnx.load_from_string(to_eight_bit_onnx(ConeNet())).graph.initializer
    weights = [onnx.numpy_helper.to_array(each) for each in constants if each.data_type == onnx.TensorProto.INT8]
    assert 2 * 255 * 60 < 2 * 255 * max(int(np.abs(each).max()) for each in weights) < 2**15


def test_a_run_of_the_first_release_resumes_and_its_model_fine_tunes(tmp_path, monkeypatch):
    marked = aocones.simulate_study(tmp_path / "in", images=3, width=128, height=96).manifest

    def stop(task, done, total):
        if task == "Training, stage-2":
            raise KeyboardInterrupt

    with monkeypatch.context() as first_release:
        first_release.setattr(method, "network_for", lambda weights: FirstConeNet())
        with pytest.raises(KeyboardInterrupt):
            aocones.train_model(marked, tmp_path / "model", preset="smoke", steps=4, progress=stop)
    aocones.train_model(marked, tmp_path / "model", preset="smoke", steps=4)
    tuned = aocones.train_model(marked, tmp_path / "tuned", start=tmp_path / "model", preset="smoke", steps=2)
    assert load_file(tuned.folder / "weights.safetensors").keys() == FirstConeNet().state_dict().keys()
    assert not tuned.card.is_symmetric


@pytest.mark.parametrize("seed", range(5))
def test_rods_are_drawn_but_never_marked(seed):
    example = rod_example(np.random.default_rng(seed))
    assert len(example.xy) == pytest.approx(example.pixels.size / (3**0.5 / 2 * example.size**2), rel=0.1)
    assert values_at(example.pixels, example.xy).mean() > 1


@pytest.mark.parametrize("seed", range(5))
def test_no_cone_is_taught_where_it_cannot_be_seen(seed):
    rng = np.random.default_rng(seed)
    for example in (unresolved_example(rng), *(hard_example(rng, number, [rod_example(rng)]) for number in range(10))):
        heat, _, _, hidden = targets(example)[:4]
        assert np.isfinite(example.pixels).all()
        assert not heat[hidden > 0.95].any()
