import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from scipy import ndimage

import aocones
from aocones.detection.baselines.density import density_map
from aocones.evaluation.matching import match
from aocones.manifest.entry import Entry
from aocones.mosaic.rasters import density_target
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.training.data import Item, fingerprint, read_inputs
from aocones.training.density import mtssl
from aocones.training.density.edges import repeat_edges
from aocones.training.density.models import can_choose_epoch, with_share_of_labels
from aocones.training.density.patches import ImagePatch, cut_patches, without_blurred
from aocones.training.density.pretext import TaskBatches, Tasks, dice_loss, nested_crops, ranking_loss
from aocones.training.density.settings import MTSSL_PRESETS
from aocones.training.density.vgg import DensityPath, MultiTaskNet
from aocones.training.density.xception import XceptionUNet


def item(seed, subject="", blur=0):
    scene = simulate(Retina(width=100, height=80), seed=seed)
    image = aocones.Image(ndimage.gaussian_filter(scene.image.pixels.astype(float), blur))
    return Item(Entry(Path(), "", columns={"subject": subject}), image, scene.points, None)


@pytest.fixture(scope="module")
def patches():
    return [patch for seed in range(3) for patch in cut_patches(item(seed), 64, 2, 7)]


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    """Six marked subjects and two unmarked."""
    folder = tmp_path_factory.mktemp("marked")
    command = ["simulate", "-o", folder, "--images", "8", "--width", "130", "--height", "110"]
    subprocess.run([sys.executable, "-m", "aocones", *command], check=True)
    lines = (folder / "manifest.csv").read_text().splitlines()
    column = lines[0].split(",").index("points")
    lines[-2:] = [line.replace(line.split(",")[column], "") for line in lines[-2:]]
    (folder / "manifest.csv").write_text("\n".join(lines))
    return folder / "manifest.csv"


@given(st.lists(st.tuples(st.floats(-1.9, 30.9), st.floats(-1.9, 20.9)), max_size=30), st.floats(0.5, 4))
def test_a_density_target_keeps_the_count_at_the_edge_too(points, sigma):
    assert density_target(np.reshape(points, (-1, 2)), (20, 30), sigma).sum() == pytest.approx(len(points), abs=1e-3)


def test_a_density_target_is_centred_on_its_point():
    assert ndimage.center_of_mass(density_target(np.array([[20.3, 9.6]]), (20, 40), 2)) == pytest.approx(
        (9.6, 20.3), 1e-3
    )


def test_blurred_patches_are_rejected_and_sharp_ones_kept(patches):
    sharp, blurred = (cut_patches(item(9, blur=blur), 64, 2, 7) for blur in (0, 6))
    assert without_blurred(sharp + blurred, patches) == sharp


def test_a_share_of_the_labels_keeps_every_image_and_draws_on_every_subject():
    items = with_share_of_labels([item(0, subject) for subject in "abcd" for _ in range(5)], 0.2, seed=1)
    assert (len(items), sorted(each.subject for each in items if each.marks)) == (20, list("abcd"))


def test_the_ranking_loss_is_zero_only_when_each_crop_exceeds_those_inside_it():
    assert ranking_loss(torch.tensor([[5.0, 4, 3, 2, 1]])) == 0
    assert ranking_loss(torch.tensor([[5.0, 4, 2, 3, 1]])) == pytest.approx((1 + 0.1) / 10)
    assert ranking_loss(torch.ones(1, 5)) == pytest.approx(0.1)


def test_nested_crops_share_their_centre_and_shrink_by_a_quarter():
    crops = nested_crops(np.tile(np.arange(150, dtype=np.float32), (2, 150, 1)))
    assert [crop.mean() for crop in crops] == pytest.approx([74.5] * 5)
    assert [np.ptp(crop) + 1 for crop in crops] == pytest.approx([150 * 0.75**depth for depth in range(5)], abs=1)


def test_dice_rewards_overlap_and_not_a_larger_count():
    wanted = torch.from_numpy(density_target(np.array([[10.0, 10], [30, 10]]), (20, 40), 1.5)) * 100
    assert dice_loss(1.5 * wanted, wanted) == pytest.approx(0, abs=0.002)
    assert dice_loss(wanted.roll(10, 1), wanted) == pytest.approx(1, abs=0.002)


def test_the_mask_hides_exactly_what_is_to_be_drawn(patches):
    images, _, corners, hidden = TaskBatches(Tasks(inpainting=1), [], patches, 4, 24, 0)(0)
    whole, *_ = TaskBatches(Tasks(inpainting=1), [], patches, 4, 0, 0)(0)
    for image, original, (top, left), hole in zip(images, whole, corners, hidden, strict=True):
        assert not image[:, top : top + 24, left : left + 24].any()
        image[1, top : top + 24, left : left + 24] = hole[0]
        assert torch.equal(image[1], original[1])


def test_the_generator_and_the_discriminator_each_learn_only_from_their_own_loss(patches):
    tasks = Tasks(inpainting=1, adversarial=0.2)
    network, batch = MultiTaskNet(1 / 8, True, adversarial=True), TaskBatches(tasks, [], patches, 2, 24, 0)(0)
    for term, moved in (("adversarial", {"encoder", "inpainting"}), ("discriminator", {"discriminator"})):
        network.zero_grad()
        tasks.loss(network, batch)[term].backward()
        assert {name.split(".")[0] for name, value in network.named_parameters() if value.grad is not None} == moved


def test_the_ranking_is_learnt(patches):
    torch.manual_seed(0)
    tasks, network = Tasks(ranking=1), MultiTaskNet(1 / 8, False)
    batches, optimizer = TaskBatches(tasks, [], patches, 10, 24, 0), torch.optim.Adam(network.parameters(), 5e-4)
    for step in range(100):
        optimizer.zero_grad()
        tasks.loss(network, batches(step))["ranking"].backward()
        optimizer.step()
    images, _, corners, hidden = TaskBatches(tasks, [], cut_patches(item(9), 64, 2, 7), 20, 24, 0)(0)
    assert (network(images, 0, corners, hidden)["amounts"].view(-1, 5).diff() < 0).float().mean() > 0.9


def test_the_schedules_and_weights_are_the_papers():
    def plan(method, **changes):
        return [
            (each.epochs, each.tasks, each.frozen_encoder)
            for each in mtssl.phases(method, mtssl.MtsslSettings(**changes))
        ]

    counting = Tasks(density=1, dice=0.4)
    assert plan("stssl-ip") == [(150, Tasks(inpainting=1, adversarial=0.2), False), (50, counting, False)]
    assert plan("stssl-l2r") == [(100, Tasks(ranking=1), False), (50, counting, False)]
    assert plan("mtssp") == [(150, Tasks(inpainting=0.5, ranking=0.5), False), (50, counting, True)]
    assert plan("mtssl") == [(50, Tasks(inpainting=0.5), False), (100, Tasks(1, 0.4, 0.5, 0, 0.5), False)]
    assert plan("mtssl", ablation="M1") == [(100, Tasks(density=1), False)]
    assert plan("mtssl", ablation="M4") == [(100, Tasks(1, 0.4, ranking=0.5), False)]


def test_the_cpu_presets_keep_the_papers_proportions():
    for method in mtssl.METHODS:
        settings = MTSSL_PRESETS[method]["cpu"]
        *first, counting = mtssl.phases(method, settings)
        assert settings.steps / counting.epochs == MTSSL_PRESETS["supervised"]["cpu"].steps / 50
        assert all(settings.pretext_ratio == each.epochs / counting.epochs for each in first)


@pytest.mark.parametrize("make", [lambda: DensityPath(MultiTaskNet(1 / 8, True)), lambda: XceptionUNet(1 / 4)])
def test_with_repeated_edges_a_network_cannot_tell_a_small_patch_from_a_large_image(make):
    repeat_edges(network := make().eval())
    with torch.no_grad():
        small, large = (network(torch.ones(1, 2, side, side))[0, 0].numpy() for side in (32, 256))
    assert small.shape == (32, 32)
    assert small[8:24, 8:24].mean() == pytest.approx(large[120:136, 120:136].mean(), rel=1e-3)


def test_a_run_that_the_first_release_began_goes_on_with_its_preset(tmp_path, manifest):
    first = {"width": 0.125, "batch_norm": False, "patch_px": 150, "mask_px": 64, "sigma_px": 2, "batch": 2, "steps": 4}
    first |= {"rate_factor": 2, "decay": True, "inpainting_weight": 0.5, "ranking_weight": 0.5, "dice_weight": 0.4}
    first |= {"adversarial_weight": 0.2, "ablation": None, "label_share": 1, "points": "transport", "seed": 0}
    as_checked = {name: float(first[name]) for name in ("sigma_px", "rate_factor", "label_share")}
    run = fingerprint(read_inputs([manifest], None), f"supervised {first | as_checked}") + "×1"
    weights = {f"network/{name}": value for name, value in MultiTaskNet(1 / 8, False).state_dict().items()}
    (tmp_path / "checkpoints").mkdir()
    save_file(weights, tmp_path / "checkpoints/density.safetensors", {"format_version": "1", "step": "3", "run": run})
    trained = aocones.train_model(manifest, tmp_path, method="supervised", steps=4)
    assert trained.card.settings.items() >= first.items()
    with safe_open(tmp_path / "checkpoints/density.safetensors", "pt") as file:
        assert (file.metadata()["step"], file.metadata()["run"]) == ("4", run)


def test_the_paper_size_network_takes_real_steps(patches):
    network, tasks = MultiTaskNet(1, True), Tasks(1, 0.4, 0.5, 0, 0.5)
    assert sum(value.numel() for value in network.parameters()) == pytest.approx(62e6, rel=0.01)
    before, batch = copy.deepcopy(network.state_dict()), TaskBatches(tasks, patches, patches, 2, 24, 0)(0)
    optimizer, losses = torch.optim.Adam(network.parameters(), 1e-4, fused=True), []
    for _ in range(3):
        optimizer.zero_grad()
        losses.append(sum(tasks.loss(network, batch).values()))
        losses[-1].backward()
        optimizer.step()
    assert losses[-1] < losses[0]
    assert all(not torch.equal(before[name], value) for name, value in network.named_parameters() if value.ndim == 4)


@pytest.fixture
def trained(run, manifest):
    """The folder of a method's model, which the first test to ask for it trains."""

    def train(method):
        if not (model := manifest.with_name(method)).exists():
            assert run("train", manifest, "-o", model, "--method", method, "--preset", "smoke").status == 0
        return model

    return train


@pytest.mark.parametrize("method", mtssl.METHODS)
def test_each_method_learns_and_its_model_counts(run, table, tmp_path, manifest, trained, scene, method):
    model = trained(method)
    found, scores = aocones.detect(scene.image, model=model), aocones.load_model(model).card.scores
    assert match(scene.points, found.points.xy, tolerance_px=3).dice > 0.75
    assert scores["dice"] > 0.9
    assert scores["count_rmse"] < 0.1 * len(np.loadtxt(manifest.with_name("simulated-confocal-0.csv"), str))
    assert found.count == pytest.approx(len(scene.points), rel=0.1)
    assert (model / "reconstructions.png").exists() == (method in ("stssl-ip", "mtssp", "mtssl"))
    assert {source.labels for source in aocones.load_model(model).card.training_data} == {"simulated", "unlabelled"}
    losses = [float(row["mse"]) for row in table(model / "curves.csv") if row["mse"]]
    assert losses[-1] < 0.8 * losses[0]

    if method == "mtssl":
        everywhere, loaded = np.ones(scene.image.shape, bool), aocones.load_model(model)
        tiled = density_map(np.tile(scene.image.pixels, 3), np.tile(everywhere, 3), loaded, tile_side=100)
        np.testing.assert_allclose(
            tiled, density_map(np.tile(scene.image.pixels, 3), np.tile(everywhere, 3), loaded), atol=1e-5
        )
        assert run("count", manifest, "-o", tmp_path / "out", "--model", model).status == 0
        assert len(list((tmp_path / "out/density").glob("*.png"))) == 8
        assert run("evaluate", manifest, "-o", tmp_path / "out", "--model", model, "--model", "default").status == 1
        assert table(tmp_path / "out/comparisons.csv")[0]["pairs"] == "6"


def test_a_frozen_encoder_stays_frozen_with_its_statistics(run, tmp_path, manifest):
    run(
        "train",
        manifest,
        "-o",
        tmp_path,
        "--method",
        "mtssp",
        "--preset",
        "smoke",
        "--steps",
        6,
        "--set",
        "batch_norm=true",
    )
    before, after = (load_file(tmp_path / f"checkpoints/{stage}.safetensors") for stage in ("pretext", "density"))
    changed = {
        name.split(".")[0] for name in before if name.startswith("network/") and not before[name].equal(after[name])
    }
    assert changed == {"network/density"}


def test_fine_tuning_carries_a_model_to_another_modality(run, table, tmp_path, trained):
    run("simulate", "-o", tmp_path / "split", "--images", 5, "--modality", "split", "--width", 130, "--height", 130)
    start = trained("stssl-l2r")
    tuning = run(
        "train", tmp_path / "split/manifest.csv", "-o", tmp_path / "tuned", "--from", start, "--preset", "smoke"
    )
    assert tuning.status == 0
    assert {row["stage"] for row in table(tmp_path / "tuned/curves.csv")} == {"density"}
    scene = simulate(Retina(modality="split", width=150, height=150), seed=77)
    first, tuned = (
        match(scene.points, aocones.detect(scene.image, model=model).points.xy, tolerance_px=2).dice
        for model in (start, tmp_path / "tuned")
    )
    assert first + 0.2 < tuned


def test_cross_validation_tests_each_subject_once_on_a_model_that_never_saw_it(run, table, tmp_path, manifest):
    run("train", manifest, "-o", tmp_path, "--method", "supervised", "--preset", "smoke", "--steps", 2, "--folds", 2)
    *folds, pooled = table(tmp_path / "cross-validation.csv")
    assert len({subject for fold in folds for subject in fold["subjects"].split()}) == int(pooled["images"]) == 6
    for fold in folds:
        seen = {
            name
            for source in aocones.load_model(tmp_path / fold["fold"]).card.training_data
            for name in source.subjects
        }
        assert seen.isdisjoint(fold["subjects"].split())


def test_two_processes_train_mtssl_together(tmp_path, manifest, scene):
    command = ["train", manifest, "-o", tmp_path, "--method", "mtssl", "--preset", "smoke", "--devices", "2"]
    done = subprocess.run([sys.executable, "-m", "aocones", *command], capture_output=True, text=True, timeout=400)
    assert (done.returncode, done.stdout.count("Use the model")) == (0, 1), done.stderr
    assert match(scene.points, aocones.detect(scene.image, model=tmp_path).points.xy, tolerance_px=3).dice > 0.75


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (("--set", "wdith=1"), "no setting 'wdith'"),
        (("--set", "mask_px=160"), "mask_px must be less"),
        (("--set", "ablation=M9"), "ablation"),
        (("--from", "default"), "is a default model"),
        (("--folds", 7), "at least 7 subjects"),
    ],
)
def test_a_wrong_call_is_refused_before_training(run, tmp_path, manifest, options, complaint):
    assert complaint in run("train", manifest, "-o", tmp_path / "model", "--method", "mtssl", *options).err
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("counts", "expected"), [([], False), ([50, 90], False), ([70] * 9, False), ([50, 90] * 4, True)]
)
def test_only_enough_patches_of_varied_density_choose_the_epoch(counts, expected):
    patches = [
        ImagePatch(np.stack([np.full((8, 8), value) for value in (0, 0, count, 1)]), 0, 0, 8) for count in counts
    ]
    assert can_choose_epoch(patches) is expected
