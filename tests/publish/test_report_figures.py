"""The plots and maps that are written as files."""

import io
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import font_manager
from PIL import Image

import aocones
from aocones.core.detection import Areas, Detection, Status
from aocones.core.points import Points
from aocones.publish.findings import BothCases
from aocones.publish.pictures.chart import Axis
from aocones.publish.pictures.chart_files import draw_plot, plot_files
from aocones.publish.pictures.colours import key_of_groups, styles_by_name
from aocones.publish.pictures.eccentricity import Sample, eccentricity_plot
from aocones.publish.pictures.fonts import fonts_for
from aocones.publish.pictures.gaps import gap_outlines
from aocones.publish.report.changes import lost_area_cell
from aocones.publish.report.tables import Cell
from aocones.visits.regions import RegionAtVisit

LONG_NAMES = [f"Retinitis pigmentosa, autosomal dominant, with mutations in {gene}" for gene in ("RHO", "PRPF31")]


def plot_of(*groups):
    """A profile for each group, and together they fill the plot."""
    bands = [
        Sample(name, x, True, BothCases(height, height), BothCases(height, height), "nasal", group=name)
        for at, name in enumerate(groups, 1)
        for x, height in ((0.1, 2e4 * at), (2, 9e4 / at))
    ]
    return eccentricity_plot([], bands, styles_by_name(groups))


def words_of(svg):
    return " ".join(each.text for each in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text"))


def test_the_key_lies_clear_of_the_plots_and_gives_every_name_whole():
    names = [*LONG_NAMES, "_hidden", "$5 or $6", "<b>", *"abcdefgh"]
    figure = draw_plot(plot := plot_of(*names))
    figure.draw_without_rendering()
    key = figure.legends[0].get_window_extent()
    assert not any(key.overlaps(axes.get_tightbbox()) for axes in figure.axes)
    assert all(figure.bbox.contains(*corner) for corner in key.corners())
    assert all(name in words_of(plot_files(plot)["svg"]) for name in names)


def test_japanese_names_are_drawn_in_a_font_that_has_them():
    if fonts_for("網膜") is None:
        pytest.skip("needs a font with Japanese")
    # A missing letter would raise a warning; and as boxes, the two names would look alike.
    style = styles_by_name(["a"])["a"]
    first, second = (plot_files(replace(plot_of("a"), key=[(style, name)])) for name in ("網膜色素", "黄斑変性"))
    assert (first["png"] != second["png"], "網膜色素" in words_of(first["svg"])) == (True, True)


def test_with_no_such_font_the_svg_keeps_the_name_and_the_png_draws_no_boxes(monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    fonts_for.cache_clear()
    files = plot_files(plot_of("網膜色素変性症"))
    fonts_for.cache_clear()
    assert ("網膜色素変性症" in words_of(files["svg"]), files["png"][:4]) == (True, b"\x89PNG")


@given(st.lists(st.text(min_size=1), max_size=14, unique=True), st.randoms())
def test_groups_look_unlike_each_other_and_the_same_in_any_order(names, random):
    styles = styles_by_name(names)
    assert len({styles[name] for name in names}) == len(names)
    assert styles_by_name(random.sample(names, len(names))) == styles


def test_a_group_keeps_its_colour_when_others_come_and_go():
    studies = ["patient"], ["patient", "healthy"], ["healthy", "Stargardt", "patient"]
    assert len({styles_by_name(names, {"healthy"} & set(names))["patient"] for names in studies}) == 1


@given(st.lists(st.floats(-1e6, 1e6).filter(lambda value: not 0 < abs(value) < 1e-6), max_size=5))
def test_an_axis_holds_zero_and_its_values_and_has_a_few_true_labels(values):
    axis = Axis.over(values)
    assert all(0 <= axis.share(value) <= 1 for value in (0, *values, *axis.ticks))
    assert 2 <= len(axis.ticks) <= 7
    assert [float(label.replace(",", "").replace("−", "-")) for label in axis.ticks.values()] == pytest.approx(
        list(axis.ticks)
    )


def test_a_colour_means_the_same_density_in_every_map(scene, tmp_path):
    """The same pixels at two scales differ ninefold in density. A map that fitted its own range would not show it."""
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    drawn = []
    for um_per_px in (0.3, 0.9):
        folder = aocones.map_study(tmp_path / "a.tif", tmp_path / str(um_per_px), um_per_px=um_per_px).folder
        with Image.open(io.BytesIO((folder / "maps/a-density.png").read_bytes())) as picture:
            lightness = picture.convert("L").getpixel((picture.width // 3, picture.height // 2))
        drawn.append((words_of((folder / "maps/a-density.svg").read_bytes()).partition("µm")[2], lightness))
    assert (drawn[0][0] == drawn[1][0], "250,000" in drawn[0][0], drawn[0][1] > drawn[1][1] + 60) == (True,) * 3


def test_a_small_lesion_in_a_large_montage_is_outlined_and_single_missing_cones_and_smeared_edges_are_not():
    rng, shape, lesion = np.random.default_rng(0), (2600, 3000), (2105.0, 730.0)
    rows, columns = np.indices((300, 300)).reshape(2, -1)
    xy = 10 * np.column_stack([columns + rows % 2 / 2, rows * 0.866]) + rng.uniform(0, 2, (len(rows), 2))
    xy = xy[(np.hypot(*(xy - lesion).T) > 26) & (rng.random(len(xy)) > 0.05) & (xy[:, 0] > 400)]
    imaged = np.broadcast_to(np.arange(shape[1]) > 300, shape)
    # A smeared edge lies between the padding and the cones.
    gradable = np.broadcast_to(np.arange(shape[1]) > 400, shape)
    found = Detection(
        Points(xy, shape, 0.5), np.ones(len(xy)), np.full(len(xy), 10.0), None, Areas(imaged, gradable), Status.OK, ""
    )
    (outline,) = gap_outlines(found)
    assert cv2.pointPolygonTest(outline.astype(np.float32), lesion, True) > 0.005 * shape[1]
    assert np.hypot(*(outline - lesion).T).max() < 50


def test_a_group_has_one_entry_in_the_key_however_it_is_spelt():
    styles = {"RP": "red", "rp ": "red", "": "grey"}
    assert key_of_groups(styles, styles) == [("grey", "No group"), ("red", "RP")]


def test_a_lost_area_beside_unsettled_retina_is_only_the_least():
    beside, alone = (RegionAtVisit(lost_area_mm2=0.0, lost_area_px=0.0, unsettled_fraction=share) for share in (0.2, 0))
    assert lost_area_cell(beside) == Cell("0.00000", "or more", 0.0) != lost_area_cell(alone)
