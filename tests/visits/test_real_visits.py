"""Three healthy eyes, imaged days to months apart by Schmidt, Boehm, Foote and Roorda (2018)."""

from collections import Counter
from itertools import permutations

import fields
import numpy as np
import pytest
import series

import aocones

MOST_PAIRS = 60


@pytest.fixture(scope="module", params=["20053R", "20076R", "20092L"])
def healthy(data, request):
    found = [aocones.detect(path) for path in sorted((data / "schmidt2018").rglob(f"*_{request.param}_*.tif"))]
    pairs = list(permutations(found, 2))
    return [aocones.compare_visits(*pairs[at]) for at in np.random.default_rng(0).permutation(len(pairs))[:MOST_PAIRS]]


def verdicts_with_disc(changes, ground, count=20):
    rng, verdicts = np.random.default_rng(1), Counter()
    for change in rng.choice(changes, count):
        pixels, place = change.after.pixels, fields.place_for_disc(change, 100, rng)
        later = fields.with_disc(pixels, *place, ground(pixels, change.registration.spacing_px, rng), rng)
        verdicts[aocones.compare_visits(change.before.found, later).verdict] += 1
    return verdicts


def test_healthy_pairs_show_no_change(healthy):
    verdicts = Counter(change.verdict for change in healthy)
    assert verdicts["loss"] + verdicts["gain"] <= 0.05 * len(healthy)
    assert verdicts["no_change"] >= 0.75 * len(healthy)
    assert np.std([change.density_change_percent for change in healthy]) < 2.1


def test_an_erased_disc_is_loss(healthy):
    verdicts = verdicts_with_disc(healthy, fields.dark_ground)
    assert verdicts["no_change"] + verdicts["gain"] == 0
    assert verdicts["loss"] >= 0.85 * verdicts.total()


def test_a_blurred_disc_is_not(healthy):
    verdicts = verdicts_with_disc(healthy, fields.blurred_ground)
    assert verdicts["loss"] <= 0.1 * verdicts.total()


@pytest.mark.parametrize("number", [0, 12, 30])
def test_a_disc_that_grows_over_four_turned_and_shifted_visits_has_its_area_at_each(data, number):
    pixels = aocones.read_image(sorted((data / "schmidt2018").rglob("*.tif"))[number]).pixels
    images, areas = series.growing_lesion(pixels, (0, 60, 150, 300), np.random.default_rng(number))
    results = series.compared(images)
    assert list(results.changes["lost_area_mm2"]) == pytest.approx(areas[1:], rel=0.15)
    assert list(results.lesions["area_mm2"]) == pytest.approx(areas, rel=0.15)


def test_a_healthy_series_has_no_lesion(data):
    for days in series.schmidt_eyes(data).values():
        results = series.compared(series.healthy_series(days, np.random.default_rng(0)))
        assert (len(results.study.eyes), len(results.lesions)) == (1, 0)


@pytest.mark.parametrize("seed", range(2))
def test_the_growth_of_a_lesion_among_the_finest_cones_is_right_or_withheld(data, seed):
    fovea = aocones.read_image(next(data.glob("fovea/*.tif"))).pixels
    images, areas = series.growing_lesion(fovea, (100, 200), np.random.default_rng(seed))
    change = aocones.compare_visits(*(pixels for _, pixels in images), um_per_px=series.UM_PER_PX)
    assert change.verdict == "loss"
    assert bool(change.why_no_lost_area) == (change.lost_area_mm2 is None)
    assert change.lost_area_mm2 in (None, pytest.approx(areas[1] - areas[0], rel=0.15))
