import csv

import numpy as np
import pytest
import roifile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from matplotlib.path import Path

from aocones.formats.points.area_rois import encode_area_roi
from aocones.publish.export import _metricks_names

LEFT_THIRD = [(-5, -5), (76, -5), (76, 160), (-5, 160)]


def selected(content, shape):
    """The pixels inside an ImageJ selection, by the even-odd rule that ImageJ uses."""
    centres = np.indices(shape)[::-1].reshape(2, -1).T + 0.5
    outlines = roifile.ImagejRoi.frombytes(content).coordinates(multi=True)
    return (sum(Path(outline).contains_points(centres).astype(int) for outline in outlines) % 2 == 1).reshape(shape)


def test_metricks_finds_one_scale_for_each_image_and_the_right_one(study, run, tmp_path):
    scales = {"1": 0.4, "11": 0.5, "a,1": 0.6, "=b": 0.7, "plain": 0.8}
    with (tmp_path / "study.csv").open("w", newline="") as file:
        rows = [(study.save(f"{stem}.tif", at), scale) for at, (stem, scale) in enumerate(scales.items())]
        csv.writer(file).writerows([("image", "um_per_px"), *rows])
    run("count", tmp_path / "study.csv", "-o", study.out)
    run("export", study.out)
    lookup = [line.split(",") for line in (study.out / "metricks/LUT.csv").read_text().splitlines()]
    for row, scale in zip(reversed(study.rows("exports.csv").values()), scales.values(), strict=True):
        name = row["metricks_file"].removeprefix("metricks/")
        ((_, length, per_degree),) = (each for each in lookup if each[0] in name)
        assert 291 * float(length) / 24 / float(per_degree) == pytest.approx(scale)
        assert (study.out / "metricks" / name.replace("_coords.csv", ".tif")).is_file()
    assert (study.out / "metricks/plain_coords.csv").is_file()


@given(st.sets(st.lists(st.sampled_from(["1", "a", "_", "_coords"]), min_size=1, max_size=4).map("".join), max_size=8))
def test_no_identifier_is_part_of_another_files_name(stems):
    names = _metricks_names(sorted(stems))
    for stem, (name, _) in names.items():
        assert [other for other, (_, identifier) in names.items() if identifier in f"{name}_coords.csv"] == [stem]


def test_a_rejected_image_has_no_files_and_is_named(study, run):
    study.save("a.tif"), study.save("b.tif", 1)
    study.count()
    run("export", study.out)
    study.grade("Ana", "a.tif", {"action": "ungradable", "reason": "a blink"})
    assert "a.tif is not exported: the grader marked it ungradable: a blink" in run("export", study.out).err
    files = sorted(path.name for tool in ("imagej", "metricks") for path in (study.out / tool).iterdir())
    assert files == ["LUT.csv", "b.roi", "b.tif", "b_coords.csv"]
    assert (study.out / "metricks/LUT.csv").read_text().count("\n") == 1


def test_the_gradable_area_is_exported_and_an_image_that_metricks_would_misread_is_named(study, run):
    study.save("a.tif"), study.save("b.tif", 1)
    study.count()
    study.grade("Ana", "a.tif", {"action": "ungradable", "outline": LEFT_THIRD, "reason": "a vessel"})
    study.report()
    told = run("export", study.out).err
    assert ("a.tif: Metricks will take the 33% that" in told, "b.tif" in told) == (True, False)
    row = study.rows("exports.csv")["a.tif"]
    area = selected((study.out / row["imagej_area_file"]).read_bytes(), (150, 230)).sum() * 0.0005**2
    count = len(roifile.roiread(study.out / row["imagej_file"]).coordinates())
    for density in (count / area, float(row["density_per_mm2"])):
        assert density == pytest.approx(float(study.rows()["a.tif"]["density_per_mm2"]))


@given(arrays(bool, (6, 7)).filter(np.any), st.sampled_from([1, 4]))
def test_a_selection_holds_exactly_its_cells_holes_and_all(mask, cell):
    pixels = mask.repeat(cell, 0).repeat(cell, 1)
    np.testing.assert_array_equal(selected(encode_area_roi(mask, cell, ""), pixels.shape), pixels)
