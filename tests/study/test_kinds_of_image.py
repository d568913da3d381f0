"""Each feature, on the same pixels as a small image, as a huge one and in layers."""

import shutil

import cv2
import numpy as np
import pytest
import tifffile

import aocones
from aocones.core.points import inside
from aocones.formats.points.reading import encode_points
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.review.pictures.gallery import Gallery
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.training.data import read_inputs

PADDING = 80
MAPPING = {"eye": "OD", "fovea": (300, 140), "eccentricities": "0.08mm", "window_um": 60}


@pytest.fixture(scope="module")
def retina():
    return simulate(Retina(width=600, height=280), seed=2)


@pytest.fixture(params=["small", "huge", "layers"])
def manifest(request, retina, tmp_path, monkeypatch):
    """Of one image with padding below it, and its true marks."""
    pixels = np.pad(retina.image.pixels.clip(1), [(0, PADDING), (0, 0)])
    (folder := tmp_path / "study").mkdir()
    if request.param == "layers":
        (folder / (name := "eye")).mkdir()
        for number, shown in enumerate((np.arange(600) < 400, np.arange(600) >= 200)):
            tifffile.imwrite(folder / f"eye/{number}.tif", pixels * shown)
    else:
        tifffile.imwrite(folder / (name := "eye.tif"), pixels)
    if request.param == "huge":
        monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 200_000)
    (folder / "marks.csv").write_bytes(encode_points(retina.points.xy))
    (folder / "study.csv").write_text(f"image,points,subject,um_per_px\n{name},marks.csv,S,0.5\n")
    return folder / "study.csv"


def true_density(retina):
    return len(retina.points) / (600 * 280 * 0.0005**2)


@pytest.mark.parametrize("cones_from", [{}, {"model": "delaunay"}, {"use_points": True}], ids=str)
def test_mapping_with_the_spectrum_of_each_window(manifest, retina, tmp_path, cones_from):
    summary = aocones.map_study(manifest, tmp_path / "out", **MAPPING, **cones_from).summary.set_index("region")
    assert summary["density_per_mm2"]["image"] == pytest.approx(true_density(retina), rel=0.04)
    nasal = summary.loc["nasal 0.08 mm"]
    assert nasal["fourier_icd_um"] == pytest.approx(nasal["bound_icd_um"], rel=0.08)


def test_metrics_leave_out_the_padding(manifest, retina, tmp_path):
    table = aocones.measure_study(manifest, tmp_path / "out").table
    assert table["unbound_density_per_mm2"][0] == pytest.approx(true_density(retina), rel=0.02)


def test_evaluating(manifest, tmp_path):
    assert aocones.evaluate_study(manifest, tmp_path / "out").scores["dice"][0] > 0.97


def test_reviewing_in_full_detail_after_a_move_and_training_on_the_result(manifest, retina, tmp_path):
    aocones.count_study(manifest, manifest.parent / "out")
    results = shutil.move(manifest.parent, tmp_path / "moved") / "out"
    review = ImageReview(results, read_records(results)[0], "Ana")
    square = Gallery(results, review.record).square("own", 0, 0, 0)
    tile = cv2.imdecode(np.frombuffer(square, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.corrcoef(tile[:270].ravel(), retina.image.pixels[:270, :512].ravel())[0, 1] > 0.98
    review.edit(Edit(action="accept"), 0, None)
    (item,) = read_inputs([results], None)
    np.testing.assert_array_equal(item.image.pixels[:270], retina.image.pixels.clip(1)[:270])
    assert len(item.marks) == pytest.approx(np.count_nonzero(inside(retina.points.xy, (280, 600), 1)), rel=0.03)


def test_a_stored_detection_has_its_picture(manifest, tmp_path):
    found = aocones.count_study(manifest, tmp_path / "out").detection(0)
    assert found.pixels.shape == found.areas.imaged.shape
    assert found._repr_png_().startswith(b"\x89PNG")
