"""The order of a review whose corrections are for fine-tuning."""

import numpy as np
import pytest
import tifffile

import aocones
from aocones.review.worklist import Role, Worklist
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate


def test_the_first_images_are_of_every_kind_and_the_most_doubtful_of_theirs(tmp_path):
    kinds = {"coarse": (16, 0), "fine": (8, 0), "noisy": (16, 0.6)}
    for name, (spacing, noise) in kinds.items():
        for seed in range(3):
            retina = Retina(modality="split", width=160, height=160, spacing_px=spacing, noise=noise)
            tifffile.imwrite(tmp_path / f"{name}-{seed}.tif", simulate(retina, seed=seed).image.pixels)
    tifffile.imwrite(tmp_path / "blank-0.tif", np.random.default_rng(0).integers(9, size=(160, 160), dtype=np.uint8))
    results = aocones.count_study(tmp_path, tmp_path / "out", workers=1).folder

    def order(**role):
        return [each.stem.split("-")[0] for each in Worklist(results, Role("ana", **role)).records.values()]

    usual, teaching = order(), order(is_for_training=True)
    assert sorted(teaching) == sorted(usual)
    assert set(teaching[:2]) == {"noisy", "fine"} != set(usual[:2])


def test_a_masked_review_has_no_such_order(results):
    with pytest.raises(aocones.AOConesError, match="masked"):
        aocones.review_study(results, masked=True, for_training=True, browser=False)
