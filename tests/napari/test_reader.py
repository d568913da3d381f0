"""The reader, through napari's own model of a viewer, which needs no display."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from scipy.spatial import KDTree

import aocones
from aocones.formats.images.banded import BandedImage
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

# napari's own models use this.
pytestmark = pytest.mark.filterwarnings("ignore:`json_encoders` is deprecated")
ROOT = Path(__file__).resolve().parents[2]
GRADABLE, UNSETTLED, HIDDEN, PADDING = range(4)


@pytest.fixture
def reader():
    from aocones.napari import reader

    return reader


@pytest.fixture
def said(reader, monkeypatch):
    monkeypatch.setattr(reader, "show_warning", (messages := []).append)
    return messages


@pytest.fixture
def opened(said):
    from napari.components import ViewerModel
    from npe2 import PluginManager

    PluginManager.instance().discover()
    return lambda path: ViewerModel().open(path, plugin="aocones")


def share_found(truth_yx, cones):
    return np.mean(KDTree(cones.data).query(truth_yx)[0] < 2)


def grade(folder, *edits):
    review = ImageReview(folder, read_records(folder)[0], "Ana")
    for edit in edits:
        review.edit(Edit(**edit), review.state()["revision"], None)


def test_the_manifest_is_valid_and_ships_in_the_wheel(tmp_path):
    from npe2 import PluginManifest
    from npe2.manifest.utils import import_python_name

    manifest = PluginManifest.from_distribution("aocones")
    assert callable(import_python_name(manifest.contributions.commands[0].python_name))
    assert [each.display_name for each in manifest.contributions.widgets] == ["Detect cones", "Browse results"]
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "aocones/napari/napari.yaml" in wheel.namelist()
        (entry_points,) = (name for name in wheel.namelist() if name.endswith("entry_points.txt"))
        assert b"[napari.manifest]\naocones = aocones.napari:napari.yaml" in wheel.read(entry_points)


def test_cones_lie_on_the_true_ones_in_micrometres_and_nothing_is_written(count, opened, said, scene, table):
    folder = count({"a.tif": scene.image.pixels})
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    image, areas, cones = layers = opened(folder)
    assert [layer.name for layer in layers] == ["a.tif", "a.tif areas", "a.tif cones (ok)"]
    assert np.array_equal(image.data, scene.image.pixels)
    assert areas.data.shape == (150, 230)
    assert share_found(scene.points.xy[:, ::-1], cones) > 0.95
    for layer in layers:
        assert list(layer.data_to_world((10, 30))) == [5, 15]
        assert str(layer.units[0]) == "micrometer"
    rows = table(folder / "points/a.csv")
    for column in ("score", "size_px"):
        assert list(cones.features[column]) == [float(row[column]) for row in rows]
    assert f"{float(table(folder / 'summary.csv')[0]['density_per_mm2']):,.0f} per mm² at" in cones.metadata["summary"]
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before
    assert not said


def test_without_a_scale_the_units_are_pixels(count, opened, scene):
    cones = opened(count({"a.tif": scene.image.pixels}, um_per_px=None))[-1]
    assert (str(cones.units[0]), cones.metadata["um_per_px"]) == ("pixel", None)
    assert "scale is unknown" in cones.metadata["summary"]


def test_areas_and_doubtful_cones_have_the_overlays_colours(count, opened, partly_blurred):
    folder = count({"a.tif": np.pad(partly_blurred.clip(1), [(0, 40), (0, 0)])})
    lines = (folder / "points/a.csv").read_text().splitlines()
    x, y, _, size = lines[1].split(",")
    (folder / "points/a.csv").write_text("\n".join([lines[0], f"{x},{y},0.4,{size}", *lines[2:]]))
    _, areas, cones = opened(folder)
    assert [areas.data[at] for at in ((70, 50), (70, 200), (180, 50))] == [GRADABLE, UNSETTLED, PADDING]
    colours = np.round(areas.colormap.map(np.arange(4, dtype=np.uint8)) * 255).tolist()
    assert colours == [[0, 0, 0, 0], [200, 0, 230, 64], [240, 210, 0, 64], [20, 35, 70, 255]]
    doubtful, clear = (cones.face_color[at] * 255 for at in (0, cones.features["score"].argmax()))
    assert (doubtful.round().tolist(), clear.round().tolist()) == ([255, 130, 0, 255], [0, 255, 120, 255])
    assert cones.name == "a.tif cones (loss_or_blur)"
    assert "ungradable" in cones.metadata["reason"]
    assert "if they are lost" in cones.metadata["summary"]


def test_a_graders_edits_show_before_any_report(count, opened, partly_blurred):
    folder = count({"a.tif": partly_blurred})
    counted = opened(folder)[-1].data
    added = (counted[40] + counted[KDTree(counted).query(counted[40], 2)[1][1]]) / 2
    delete, add = {"action": "delete", "cone": 7}, {"action": "add", "at": tuple(added[::-1])}
    grade(folder, delete, add, {"action": "accept", "answer": "hidden"})
    _, areas, cones = opened(folder / "records/a.json")
    assert KDTree(cones.data).query([added, counted[7]])[0].round(1).astype(bool).tolist() == [False, True]
    assert areas.data[70, 200] == HIDDEN
    assert (cones.name, cones.metadata["marked_by"]) == ("a.tif cones (ok)", "grader Ana")


def test_an_image_with_no_cones(count, opened, scene):
    folder = count({"a.tif": scene.image.pixels})
    grade(folder, {"action": "ungradable", "reason": "blur"})
    cones = opened(folder)[-1]
    assert (cones.data.shape, cones.name) == ((0, 2), "a.tif cones (ungradable)")


def test_it_takes_only_what_is_its_own(count, reader, opened, scene, tmp_path):
    folder = count({"a.tif": scene.image.pixels, "b.c.tif": scene.image.pixels[:100]})
    assert len(opened(folder / "run.json")) == 7
    assert [layer.metadata["image"] for layer in opened(folder / "records/b.c.json")] == ["b.c.tif"] * 3
    shutil.copytree(folder / "points", tmp_path / "points")
    (tmp_path / "run.json").write_text("{}")
    shutil.copy(folder / "points/a.csv", folder / "points/mine.csv")
    others = ["", "in", "in/a.tif", "run.json", "points/a.csv", "out/summary.csv", "out/points", "out/points/mine.csv"]
    assert [name for name in (*others, "gone") if reader.get_reader(str(tmp_path / name))] == []
    assert reader.get_reader([str(folder)] * 2) is None
    assert reader.get_reader("https://example.org/run.json") is None


def test_a_few_images_lie_side_by_side_and_any_left_out_are_named(count, opened, said, scene, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/broken.tif").write_bytes(b"II*\0")
    folder = count(dict.fromkeys(("a.tif", "b.tif", "c.tif"), scene.image.pixels))
    (folder / "points/c.csv").unlink()
    captions, *layers = opened(folder)
    assert captions.name == "Showing 2 of 4 images"
    assert [layer.metadata["image"] for layer in layers] == ["a.tif"] * 3 + ["b.tif"] * 3
    assert len({tuple(layer.translate) for layer in layers[3:]}) == 1
    assert layers[3].extent.world[0, 1] > layers[0].extent.world[1, 1]
    assert (captions.extent.world[1] >= layers[3].extent.world[1]).all()
    assert "c.tif is not shown" in said[0]
    assert "Not counted, and so not shown: broken.tif" in said[0]
    with pytest.raises(aocones.AOConesError, match=r"c\.csv is missing"):
        opened(folder / "records/c.json")


def test_a_study_opens_at_its_first_image_and_says_so(count, opened, said, scene):
    layers = opened(count({f"{number}.tif": scene.image.pixels for number in range(5)}))
    assert [layer.name for layer in layers][:2] == ["Showing 1 of 5 images", "1. 0.tif"]
    assert said == list(layers[-1].metadata["notes"])
    assert "Showing 1 of 5 images" in said[0]
    assert "Browse results" in said[0]


@pytest.mark.parametrize(("content", "why"), [(None, "is missing"), (np.eye(9), "has changed"), (b"II*\0", "a.tif")])
def test_without_its_image_the_cones_are_shown_alone(count, opened, said, scene, tmp_path, content, why):
    folder, path = count({"a.tif": scene.image.pixels}), tmp_path / "in/a.tif"
    path.unlink()
    if content is not None:
        path.write_bytes(content) if isinstance(content, bytes) else tifffile.imwrite(path, content)
    _, cones = opened(folder)
    assert cones.name == "a.tif [no image] cones (ok)"
    assert share_found(scene.points.xy[:, ::-1], cones) > 0.95
    assert why in said[0]


@pytest.mark.parametrize("kind", ["huge", "layers"])
def test_a_montage_is_read_only_where_it_is_seen_and_every_level_lines_up(kind, opened, said, tmp_path, monkeypatch):
    """Neither side is a multiple of the areas' cell."""
    scene = simulate(Retina(width=403, height=321), seed=2)
    pixels = np.pad(scene.image.pixels.clip(1), [(0, 0), (0, 120)])
    monkeypatch.setattr("aocones.napari.pyramids._SMALLEST_LEVEL", 40)
    monkeypatch.setattr("aocones.napari.pyramids._SAMPLE_CELLS", 32)
    (source := tmp_path / "eye").mkdir()
    if kind == "huge":
        monkeypatch.setattr("aocones.core.image.LARGEST_WHOLE", 100_000)
        monkeypatch.setattr("aocones.napari.pyramids.LARGEST_WHOLE", 100_000)
        tifffile.imwrite(source / "eye.tif", pixels, tile=(64, 64))
    else:
        for number, shown in enumerate((np.arange(523) < 280, np.arange(523) >= 120)):
            tifffile.imwrite(source / f"{number}.tif", pixels * shown)
    (tmp_path / "study.csv").write_text(f"image\n{'eye/eye.tif' if kind == 'huge' else 'eye'}\n")
    folder = aocones.count_study(tmp_path / "study.csv", tmp_path / "out", um_per_px=0.5, workers=1).folder

    read, crop = [], BandedImage.crop
    monkeypatch.setattr(BandedImage, "crop", lambda *given: read.append(part := crop(*given)) or part)
    image, areas, cones = opened(folder)
    assert kind == "layers" or 0 < sum(part.shape[0] for part in read) <= 128
    assert share_found(scene.points.xy[:, ::-1], cones) > 0.95
    assert np.array_equal(image.data[0][:321, :400], pixels[:, :400])
    assert np.array_equal(image.data[0][200:10:-3, 7], pixels[200:10:-3, 7])
    for layer in (image, areas):
        assert layer.downsample_factors.tolist() == [[times] * 2 for times in (1, 2, 4, 8, 16)]
        assert list(layer.data_to_world((10, 30))) == list(cones.data_to_world((10, 30)))
    means = cv2.resize(pixels.astype(np.float32), (131, 81), interpolation=cv2.INTER_AREA)[:80, :100]
    assert np.median(np.abs(image.data[2][:80, :100] - means)) < np.ptp(means) / 100
    for level, times in zip(areas.data, (1, 2, 4, 8, 16), strict=True):
        assert list(level[160 // times, :][[384 // times, 416 // times]]) == [GRADABLE, PADDING]

    shutil.rmtree(source)
    assert opened(folder)[0].name.endswith("[preview only]")
    assert "reduced preview" in said[0]


@pytest.mark.parametrize("stored", sorted(ROOT.glob("tests/formats/[12]/**/run.json")), ids=lambda path: path.parts[-3])
def test_a_folder_of_an_earlier_release_has_todays_counts_and_statuses(stored, opened):
    summary = aocones.open_results(stored.parent).summary.drop_duplicates("image").set_index("image")
    for record in read_records(stored.parent):
        about = opened(stored.parent / record.record_file)[-1].metadata
        assert [about["count"], about["status"]] == list(summary.loc[about["image"], ["count", "status"]])


def test_reading_needs_no_qt(count, scene):
    program = (
        "import sys; sys.modules.update(qtpy=None, PySide6=None)\n"
        "from aocones.napari.reader import read_layers\n"
        "assert len(read_layers(sys.argv[1])) == 3"
    )
    subprocess.run([sys.executable, "-c", program, count({"a.tif": scene.image.pixels})], check=True)


def test_the_cones_of_a_pair_carry_their_classes(opened, tmp_path):
    made = aocones.simulate_study(tmp_path / "in", modality="pair", width=200, height=200, dark_cones=0.3)
    (row, _) = aocones.count_study(made.manifest, tmp_path / "out").summary.itertuples()
    cones = next(layer for layer in opened(tmp_path / "out") if " cones " in layer.name)
    is_dark = (cones.features["class"] == "dark").to_numpy()
    assert is_dark.sum() == row.dark_count > 0
    assert np.all(cones.face_color[is_dark, 2] > cones.face_color[is_dark, 1])
    assert cones.features["diameter_um"].mean() == pytest.approx(row.diameter_um, abs=0.01)
