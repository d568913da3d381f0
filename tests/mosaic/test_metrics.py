import csv
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import ConvexHull, Voronoi

import aocones
from aocones import Points, Window, measure
from aocones.core.detection import Areas
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare
from aocones.mosaic.cells import find_cells
from aocones.mosaic.fourier import row_spacing_px
from aocones.mosaic.norms import Controls, expected_density

METRICKS_NAMES = {
    "Number_Unbound_Cells": "n_unbound",
    "Number_Bound_Cells": "n_bound",
    "Total_Area": "total_area_um2",
    "Total_Bound_Area": "bound_area_um2",
    "Bound_Density": "bound_density_per_mm2",
    "Bound_NN_Distance": "bound_nnd_um",
    "Bound_IC_Distance": "bound_icd_um",
    "Bound_Furthest_Distance": "bound_furthest_um",
    "Bound_Mean_Voronoi_Area": "bound_mean_voronoi_area_um2",
    "Bound_Percent_Six_Sided_Voronoi": "bound_percent_six_sided",
    "Bound_Voronoi_Area_RI": "bound_area_ri",
    "Bound_Voronoi_Sides_RI": "bound_sides_ri",
    "Bound_NN_RI": "nnd_ri",
    "Bound_IC_RI": "bound_icd_ri",
    "Unbound_Density": "unbound_density_per_mm2",
    "Unbound_NN_Distance": "unbound_nnd_um",
    "Unbound_IC_Distance": "unbound_icd_um",
    "Unbound_Furthest_Distance": "unbound_furthest_um",
}


def lattice(spacing=10.0, shape=(200, 300)):
    rows, columns = np.mgrid[: int(shape[0] / spacing / 0.866), : int(shape[1] / spacing)]
    return np.column_stack([((columns + rows % 2 / 2) * spacing).ravel(), (rows * spacing * 3**0.5 / 2).ravel()]) + 1


def test_all_46_rows_of_metricks_agree(data):
    entries = {entry.image.stem: entry for entry in cunefare.SPLIT.entries(data / "cunefare2017", "Training")}
    rows = list(csv.DictReader((data / "reference/metricks-split-training.csv").read_text().splitlines()))
    assert len(rows) == 46
    for row in rows:
        entry = entries[row.pop("image")]
        shape = aocones.read_image(entry.image).shape
        metrics = measure(Points(read_points(entry.points, shape), shape, entry.scale.um_per_px))
        ours = {name: getattr(metrics, METRICKS_NAMES[name]) for name in row}
        assert ours == pytest.approx({name: float(value) for name, value in row.items()}, rel=1e-5)


def test_a_hexagonal_lattice_gives_its_exact_values():
    metrics = measure(Points(lattice(), (200, 300), 0.5), Window(20, 20, 250, 150))
    assert metrics.bound_density_per_mm2 == pytest.approx(2e6 / (3**0.5 * 25), rel=1e-12)
    assert [metrics.bound_nnd_um, metrics.bound_icd_um, metrics.bound_furthest_um] == pytest.approx([5] * 3, rel=1e-12)
    assert (metrics.bound_percent_six_sided, metrics.bound_area_ri) == (100, None)
    assert "alike" in metrics.reasons["bound_area_ri"]


def test_a_square_lattice_has_square_cells():
    cells = find_cells(np.mgrid[0:90:9, 0:90:9].reshape(2, -1).T.astype(float), Window.of((90, 90)))
    assert cells.area[cells.bound] == pytest.approx([81] * 64)


@given(st.integers(0, 999), st.integers(4, 80))
def test_cells_are_those_of_scipys_voronoi_polygons(seed, count):
    window = Window.of((60, 100))
    cells = find_cells(np.random.default_rng(seed).uniform(0, (99, 59), (count, 2)), window)
    diagram = Voronoi(cells.xy)
    for index, corners in enumerate(diagram.regions[region] for region in diagram.point_region):
        assert cells.bound[index] == (-1 not in corners and window.holds(diagram.vertices[corners]).all())
        if cells.bound[index]:
            assert cells.area[index] == pytest.approx(ConvexHull(diagram.vertices[corners]).volume)
            assert cells.sides[index] == len(corners)


@given(st.integers(0, 999), st.floats(0, 350))
def test_blocks_give_the_cells_of_one_triangulation_round_any_lesion(seed, radius):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 1000, (3000, 2)) ** (1, 1.3) / (1, 1000**0.3)
    xy = xy[np.hypot(*(xy - rng.uniform(0, 1000, 2)).T) > radius]
    whole, blocks = (find_cells(xy, Window.of((1001, 1001)), block=side) for side in (999, 15))
    np.testing.assert_array_equal(blocks.bound, whole.bound)
    np.testing.assert_allclose(blocks.mean_distance, whole.mean_distance)
    np.testing.assert_allclose(blocks.area[whole.bound], whole.area[whole.bound])


@pytest.mark.parametrize(
    ("xy", "reason"),
    [
        ([], "fewer than 3"),
        ([(5, 5), (5, 5), (9, 9)], "fewer than 3"),
        ([(1, 1), (2, 2), (3, 3)], "one line"),
        ([(1, 1), (9, 2), (3, 8)], "no bound"),
    ],
)
def test_an_undefined_metric_is_empty_with_its_reason(xy, reason):
    metrics = measure(Points(xy, (10, 10), 1))
    assert (metrics.bound_icd_um, metrics.unbound_density_per_mm2) == (None, pytest.approx(len(set(xy)) * 1e4))
    assert reason in metrics.reasons["bound_icd_um"]
    assert {each.name for each in fields(metrics) if getattr(metrics, each.name) is None} == metrics.reasons.keys()


def test_without_a_scale_only_ratios_are_given():
    metrics = measure(Points(lattice(), (200, 300)))
    assert (metrics.bound_icd_um, metrics.reasons["bound_icd_um"]) == (None, "no scale")
    assert metrics.in_px["bound_nnd"] == pytest.approx(10)


def test_a_cell_that_reaches_ungradable_retina_is_not_bound_but_one_beside_a_lesion_is():
    xy, gradable = lattice(), np.ones((200, 300), bool)
    gradable[60:130, 100:190] = False
    xy = xy[gradable[tuple(np.rint(xy).astype(int).T[::-1])]]
    window = Window(10, 10, 280, 180)
    hidden, lost = find_cells(xy, window, Areas(np.ones_like(gradable), gradable)), find_cells(xy, window)
    assert hidden.area[hidden.bound] == pytest.approx([50 * 3**0.5] * hidden.bound.sum())
    assert lost.area[lost.bound].mean() > 1.15 * 50 * 3**0.5


def test_a_padded_image_has_the_metrics_of_the_plain_one(scene):
    plain, padded = (measure(aocones.detect(np.pad(scene.image.pixels, pad), um_per_px=0.5)) for pad in (0, 70))
    assert padded.bound_density_per_mm2 == pytest.approx(plain.bound_density_per_mm2, rel=0.01)
    assert padded.unbound_density_per_mm2 == pytest.approx(plain.unbound_density_per_mm2, rel=0.03)


@pytest.mark.parametrize("spacing", [5, 9, 21])
def test_fourier_spacing_is_the_distance_between_rows(spacing):
    y, x = np.indices((200, 260))
    turns = 0.3 + np.arange(3) * np.pi / 3
    pixels = sum(np.cos(2 * np.pi / spacing * (x * np.cos(turn) + y * np.sin(turn))) for turn in turns)
    noise = np.random.default_rng(0).normal(size=x.shape)
    assert row_spacing_px(pixels + noise + x / 20) == pytest.approx(spacing, rel=0.02)
    assert row_spacing_px(noise) is None


def test_the_norm_follows_the_table_that_it_was_fitted_to(data):
    table = np.genfromtxt(data / "reference/curcio1990.csv", delimiter=",", names=True)
    for meridian in table.dtype.names[1:]:
        rows = table[np.isfinite(table[meridian]) & (table["ecc_mm"] < 12)]
        assert expected_density(rows["ecc_mm"], meridian) == pytest.approx(rows[meridian], rel=0.065)


def test_a_z_score_leaves_out_its_own_subject_and_far_eccentricities_and_weighs_subjects_alike():
    percents = [90, 95, 100, 105, 110]
    controls = Controls([*"abcde", *"aaa", "f", "g"], [1] * 9 + [2], [*percents, 90, 90, 90, 500, 500])
    near, far = controls.near(1.1, but_for="f"), controls.near(2, but_for="x")
    assert (near.z_score(80), near.subjects) == (pytest.approx(-20 / np.std(percents, ddof=1)), 5)
    assert (far.z_score(80), far.subjects) == (None, 1)
