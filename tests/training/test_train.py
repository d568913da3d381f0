from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import aocones
from aocones.core.types import no_progress
from aocones.detection.model import BUNDLED, Model
from aocones.detection.prepare import prepare
from aocones.evaluation.matching import match
from aocones.manifest.entry import Entry
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.training.calibrate import calibrate
from aocones.training.data import Item
from aocones.training.detector import objective
from aocones.training.detector.batches import Batches, ExamplePool
from aocones.training.detector.first_unet import FirstConeNet, Predictor
from aocones.training.detector.networks import network_for
from aocones.training.detector.synthetic import simulated_example
from aocones.training.detector.unet import ConeNet
from aocones.training.hardware import Hardware
from aocones.training.loop import Stage, Trainer, constant, warm_then_decay
from aocones.training.muon import Muon


def assert_onnx_equals_torch(folder):
    """The first release's network runs in floats. Today's rounds every value to 8 bits."""
    network = network_for(folder / "weights.safetensors")
    network.load_state_dict(load_file(folder / "weights.safetensors"))
    for shape in ((16, 16), (48, 304), (208, 96)):
        channels = prepare(simulate(Retina()).image.pixels[: shape[0], : shape[1]], np.ones(shape, bool))[0]
        with torch.no_grad():
            expected = Predictor(network)(torch.from_numpy(channels)[None])
        for ours, theirs in zip(aocones.load_model(folder).network(channels), expected, strict=True):
            if isinstance(network, FirstConeNet):
                np.testing.assert_allclose(ours, theirs[0, 0], rtol=1e-3, atol=1e-4)
            else:
                errors = np.abs(ours - theirs[0, 0].numpy()) / max(1, theirs.max().item())
                assert errors.mean() < 0.01
                assert errors.max() < 0.1


def test_the_bundled_onnx_equals_its_torch_weights():
    assert_onnx_equals_torch(BUNDLED)


def test_the_command_trains_a_model_that_count_runs(run, table, tmp_path, scene):
    run("simulate", "-o", tmp_path / "in", "--images", 4, "--width", 128, "--height", 96)
    manifest, model = tmp_path / "in/manifest.csv", tmp_path / "model"
    assert run("train", manifest, "-o", model, "--method", "default", "--preset", "smoke").status == 0
    assert_onnx_equals_torch(model)
    card = aocones.load_model(model).card
    assert (card.left_out_subjects, card.interval) == (["simulated-confocal-0"], None)
    assert {source.labels for source in card.training_data} == {"simulated"}
    assert run("count", manifest, "-o", tmp_path / "out", "--model", model).status == 0
    assert [row["count_low"] for row in table(tmp_path / "out/summary.csv")] == [""] * 4
    found = aocones.detect(scene.image, model=model)
    assert found.count == pytest.approx(len(scene.points), rel=0.05)
    assert match(scene.points, found.points.xy).dice > 0.95

    refused = run("train", manifest, "-o", model, "--preset", "smoke", "--seed", 1)
    assert refused.status == 2
    assert "other data or settings" in refused.err


def test_muon_steps_as_torchs_own_does():
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(12, 40)) for _ in range(2))
    optimizers = Muon([ours], 0.1, 0.1), torch.optim.Muon([theirs], 0.1, 0.1, adjust_lr_fn="match_rms_adamw")
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(12, 40)
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - theirs.mean()).norm()


def test_a_resumed_run_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("aocones.training.loop._CHECKPOINT_SECONDS", 0)
    batches = Batches([ExamplePool([simulated_example(np.random.default_rng(0))], 1)], 96 * 96, seed=0)

    def train(folder, stop_after=None):
        steps = []

        def watch(task, done, total):
            steps.append(done)
            if done == stop_after:
                raise KeyboardInterrupt

        torch.manual_seed(0)
        network = ConeNet()
        optimizers = objective.optimizers(network, 2e-3)
        stage = Stage("only", network, optimizers, batches, objective.loss, 6, warm_then_decay)
        Trainer(folder, "run", Hardware(), watch).fit(stage)
        return network.state_dict(), steps

    unbroken, _ = train(tmp_path / "a")
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "b", stop_after=3)
    resumed, steps = train(tmp_path / "b")
    assert steps == [4, 5, 6]
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)


@pytest.mark.parametrize(("rate", "kept"), [(constant, 1), (warm_then_decay, 3)])
def test_an_early_epoch_is_kept_only_if_the_last_one_has_not_settled(rate, kept):
    network, seen, errors = torch.nn.Linear(1, 1), [], iter([5, 1, 4, 2])

    def check(network):
        seen.append(network.bias.item())
        return next(errors)

    def loss(network, batch):
        return {"sum": network(batch[0]).sum()}

    optimizers = [torch.optim.SGD(network.parameters(), 0.1)]
    stage = Stage("only", network, optimizers, lambda number: (torch.ones(1, 1),), loss, 4, rate, check, reports=4)
    Trainer(None, "", Hardware(), no_progress).fit(stage)
    assert (len(set(seen)), network.bias.item()) == (4, seen[kept])


def test_a_calibrated_interval_holds_for_new_images_from_the_same_careless_grader():
    rng, bundled = np.random.default_rng(0), aocones.load_model().with_limits(most_unsure=1)

    def marked(seed):
        scene = simulate(Retina(width=128, height=128), seed=seed)
        kept = scene.points.xy[rng.random(len(scene.points)) > rng.uniform(0, 0.2)]
        return Item(Entry(Path(), ""), scene.image, aocones.Points(kept, scene.image.shape), None)

    model = Model(calibrate(bundled, [marked(seed) for seed in range(60)]), bundled.network)

    def coverage(model, items):
        intervals = [aocones.detect(item.image, model=model).count_interval for item in items]
        return np.mean([low <= len(item.marks) <= high for item, (low, high) in zip(items, intervals, strict=True)])

    fresh = [marked(seed) for seed in range(60, 140)]
    assert coverage(bundled, fresh) < 0.6 < 0.85 < coverage(model, fresh)


@pytest.mark.parametrize(
    ("row", "complaint"),
    [("simulated-confocal-0.tif,", "no image has any marks"), ("simulated-confocal-0.tif,far.csv", "outside")],
)
def test_a_bad_manifest_is_refused_before_training(run, tmp_path, row, complaint):
    run("simulate", "-o", tmp_path, "--width", 64, "--height", 64)
    (tmp_path / "far.csv").write_text("x,y\n500,5\n")
    (tmp_path / "bad.csv").write_text(f"image,points\n{row}\n")
    assert complaint in run("train", tmp_path / "bad.csv", "-o", tmp_path / "model").err
    assert not (tmp_path / "model").exists()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_an_absent_gpu_is_an_error():
    with pytest.raises(aocones.AOConesError, match="no CUDA device"):
        Hardware("cuda")
