"""What the commands make of turned, oblong and very long images, and of tables that order visits."""

import json

import cv2
import numpy as np
import pytest
import roifile
import tifffile
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from aocones.mosaic.rasters import sample_around
from aocones.results.pixels import counted_image
from aocones.results.run import read_records

TURNED = {"extratags": [(274, "H", 1, 6, True)]}


def calibrated(width_um=0.5, height_um=0.5):
    return {"imagej": True, "resolution": (1 / width_um, 1 / height_um), "metadata": {"unit": "um"}}


def write_marks(path, header, xy):
    np.savetxt(path, xy, "%.4f", ",", header=header, comments="")


@pytest.fixture
def oblong(tmp_path, scene):
    """A turned file with pixels of 0.5 × 0.75 µm, and its cones among the stored pixels."""
    pixels = cv2.resize(scene.image.pixels, (230, 100), interpolation=cv2.INTER_AREA)
    tifffile.imwrite(tmp_path / "oblong.tif", pixels, **calibrated(0.5, 0.75), **TURNED)
    return tmp_path / "oblong.tif", (scene.points.xy + 0.5) / (1, 1.5) - 0.5


@pytest.mark.parametrize("shape", [(100, 230), (75, 230), (150, 115)])
def test_oblong_pixels_give_the_figures_of_square_ones(run, table, tmp_path, scene, shape):
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels, **calibrated())
    squeezed = cv2.resize(scene.image.pixels, shape[::-1], interpolation=cv2.INTER_AREA)
    tifffile.imwrite(tmp_path / "b.tif", squeezed, **calibrated(115 / shape[1], 75 / shape[0]))
    run("metrics", tmp_path / "a.tif", tmp_path / "b.tif", "-o", tmp_path / "out")
    square, oblong = table(tmp_path / "out/metrics.csv")
    for name, tolerance in (("n_unbound", 0.02), ("bound_icd_um", 0.01), ("bound_icd_ri", 0.08)):
        assert float(oblong[name]) == pytest.approx(float(square[name]), rel=tolerance), name


def test_marks_of_an_oblong_image_in_either_unit_give_the_true_metrics(run, table, tmp_path, scene, oblong):
    tifffile.imwrite(tmp_path / "square.tif", scene.image.pixels, **calibrated())
    write_marks(tmp_path / "square.csv", "x,y", scene.points.xy)
    write_marks(tmp_path / "px.csv", "x,y", oblong[1])
    write_marks(tmp_path / "um.csv", "Area,X,Y", np.insert(oblong[1] * (0.5, 0.75), 0, 0, axis=1))
    (tmp_path / "study.csv").write_text("image,points\nsquare.tif,square.csv\noblong.tif,px.csv\noblong.tif,um.csv\n")
    run("metrics", tmp_path / "study.csv", "-o", tmp_path / "out")
    square, *others = table(tmp_path / "out/metrics.csv")
    for name in ("bound_density_per_mm2", "bound_icd_um", "bound_icd_ri"):
        assert [float(row[name]) for row in others] == pytest.approx([float(square[name])] * 2, rel=0.005)


def test_an_export_for_imagej_lies_on_the_stored_pixels(run, tmp_path, oblong):
    run("count", oblong[0], "-o", tmp_path / "out")
    assert run("export", tmp_path / "out").status == 0
    exported = roifile.roiread(tmp_path / "out/imagej/oblong.roi").coordinates()
    assert np.median(KDTree(oblong[1]).query(exported)[0]) < 0.5


def test_marks_and_saved_detections_meet_on_a_turned_oblong_image(run, table, tmp_path, oblong):
    write_marks(tmp_path / "oblong.csv", "x,y", oblong[1])
    run("count", oblong[0], "-o", tmp_path / "out")
    run("evaluate", oblong[0], "--detections", tmp_path / "out", "-o", tmp_path / "scores")
    scores = [float(row["dice"]) for row in table(tmp_path / "scores/scores.csv")]
    assert scores
    assert min(scores) > 0.97


def test_pixels_are_square_where_the_metadata_is_ignored(run, tmp_path, oblong):
    run("count", oblong[0], "-o", tmp_path / "out", "--ignore-metadata-scale")
    (record,) = read_records(tmp_path / "out")
    np.testing.assert_array_equal(
        counted_image(tmp_path / "out", record).pixels, np.rot90(tifffile.imread(oblong[0]), -1)
    )


@pytest.mark.parametrize(
    ("stored", "options"),
    [(np.asarray, TURNED), (np.asarray, calibrated(0.5, 0.75)), (np.invert, {"photometric": "miniswhite"})],
)
def test_the_first_releases_points_stay_on_the_pixels_that_it_read(run, tmp_path, scene, stored, options):
    """That release read each of these files as the plain one that is counted here."""
    tifffile.imwrite(path := tmp_path / "a.tif", scene.image.pixels)
    run("count", path, "-o", tmp_path / "out")
    record = json.loads((record_file := tmp_path / "out/records/a.json").read_text())
    del record["aocones_version"], record["stored_grid"], record["entry"]["path_in_input"]
    record_file.write_text(json.dumps(record))
    assert "misread" not in run("report", tmp_path / "out").err

    description = {"description": "ImageJ=1.54f\n", "metadata": None}
    tifffile.imwrite(path, stored(scene.image.pixels), **(options if "imagej" in options else options | description))
    np.testing.assert_array_equal(
        counted_image(tmp_path / "out", read_records(tmp_path / "out")[0]).pixels, scene.image.pixels
    )
    assert "misread their pixels or scale: a.tif" in " ".join(run("report", tmp_path / "out").err.split())


@pytest.mark.parametrize(
    ("column", "later", "earlier"), [("visit", "Day 7", "Day -14"), ("date", "25-02-01", "24-03-25")]
)
def test_loss_is_not_read_backwards(run, table, tmp_path, column, later, earlier):
    for name, loss in (("before", 0), ("after", 0.2)):
        run("simulate", "-o", tmp_path / name, "--width", 300, "--height", 240, "--diffuse-loss", loss)
    rows = [f"{name}/simulated-confocal-0.tif,S1,{when}" for name, when in (("after", later), ("before", earlier))]
    (tmp_path / "study.csv").write_text("\n".join([f"image,subject,{column}", *rows]))
    run("compare", tmp_path / "study.csv", "-o", tmp_path / "out")
    assert table(tmp_path / "out/changes.csv")[-1]["verdict"] == "loss"


@pytest.mark.parametrize("shape", [(6, 70_000), (41_000, 6)])
def test_a_plane_longer_than_opencv_takes_is_sampled_whole(shape):
    rng = np.random.default_rng(0)
    plane = rng.random(shape, np.float32)
    xy = np.vstack([rng.uniform(-2, np.add(shape[::-1], 2), (3000, 2)), np.minimum([[19_999.5] * 2], shape[::-1])])
    offsets = np.array([0, 2.5, -2.5j, -3 + 1j])
    places = [xy[:, 1:] + offsets.imag, xy[:, :1] + offsets.real]
    expected = map_coordinates(plane, places, order=1, mode="nearest")
    np.testing.assert_allclose(sample_around(plane, xy, offsets), expected, atol=0.04)


def test_images_longer_than_opencv_takes_are_compared(run, table, tmp_path, scene):
    for name in ("a.tif", "b.tif"):
        tifffile.imwrite(tmp_path / name, np.pad(scene.image.pixels[:80], ((0, 0), (70_000, 0))), compression="zlib")
    run("compare", tmp_path / "a.tif", tmp_path / "b.tif", "-o", tmp_path / "out")
    assert table(tmp_path / "out/changes.csv")[-1]["verdict"] == "no_change"
