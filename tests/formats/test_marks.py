"""Points files that hold more than cones, or other units than pixels."""

import numpy as np
import pytest
import roifile
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from aocones import AOConesError
from aocones.formats.points.reading import read_points

SHAPE = 150, 230
CONES, RODS = (np.random.default_rng(count).uniform(0, (229, 149), (count, 2)).round(2) for count in (200, 60))


def written(path, header, *blocks):
    """Each block is points, and the form of a row with their number, x and y."""
    rows = [form.format(n=n, x=x, y=y) for xy, form in blocks for n, (x, y) in enumerate(xy, 1)]
    path.write_text("\n".join([header, *rows, ""]), "utf-8")
    return path


def measured(path, xy):
    return written(path, " ,Area,Mean,X,Y", (xy, "{n},0,90,{x:.4f},{y:.4f}"))


def selection(xy, name="marks", counters=None, group=0):
    roi = roifile.ImagejRoi.frompoints(xy.astype(np.float32), name=name)
    roi.roitype, roi.group = roifile.ROI_TYPE.POINT, group
    if counters is not None:
        roi.counters, roi.counter_positions = np.array(counters, np.uint8), np.zeros(len(xy), np.uint32)
    return roi


@given(st.floats(0.1, 3), st.booleans(), st.floats(0.2, 1))
def test_imagejs_table_gives_the_true_points_or_asks_for_the_unit(tmp_path_factory, scale, calibrated, part):
    cones = CONES * part
    path = measured(tmp_path_factory.getbasetemp() / "measured.csv", cones * (scale if calibrated else 1))
    try:
        found = read_points(path, SHAPE, um_per_px=scale)
    except AOConesError as error:
        assert "which unit" in str(error)  # noqa: PT017
    else:
        # Marks of one corner, in proportion to the scale, are the very same file as marks of the whole image.
        is_twin = 0.88 < (part * scale if calibrated else part / scale) < 1.03 and part < 0.91
        assert is_twin or np.allclose(found, cones, atol=0.5)


@pytest.mark.parametrize("scale", [0.3, 0.5, 0.77, 2])
@pytest.mark.parametrize("calibrated", [True, False])
def test_imagejs_table_of_a_whole_image_is_read_in_either_unit(tmp_path, scale, calibrated):
    path = measured(tmp_path / "a.csv", CONES * (scale if calibrated else 1))
    np.testing.assert_allclose(read_points(path, SHAPE, um_per_px=scale), CONES, atol=1e-3)


@pytest.mark.parametrize(("shape", "scale"), [(SHAPE, None), (None, 0.5)])
def test_imagejs_table_is_not_taken_for_pixels_where_nothing_shows_its_unit(tmp_path, shape, scale):
    with pytest.raises(AOConesError, match=r"a.csv: .*which unit.*X \(um\)"):
        read_points(measured(tmp_path / "a.csv", CONES / 2), shape, um_per_px=scale)


@pytest.mark.parametrize(
    ("header", "factor"),
    [("X (µm),Y (µm)", 0.5), ("x_um,y_um", 0.5), ("Position X [nm],Position Y [nm]", 500), ("X (px),Y (px)", 1)],
)
def test_a_heading_gives_the_unit(tmp_path, header, factor):
    path = written(tmp_path / "a.csv", header, (CONES[:3] * factor, "{x},{y}"))
    np.testing.assert_allclose(read_points(path, SHAPE, um_per_px=0.5), CONES[:3])


def test_an_empty_file_is_not_taken_for_a_retina_with_no_cones(tmp_path):
    (tmp_path / "a.csv").touch()
    with pytest.raises(AOConesError, match="empty"):
        read_points(tmp_path / "a.csv", SHAPE)


def test_micrometres_need_a_scale(tmp_path):
    with pytest.raises(AOConesError, match="no scale"):
        read_points(written(tmp_path / "a.csv", "x (um),y (um)", (CONES, "{x},{y}")), SHAPE)


@pytest.mark.parametrize(
    ("heading", "cone", "other"),
    [
        ("class", "\uff23one", "Rod"),
        ("class", "Cone", "Rod"),
        ("Cell type", "cones", "RPE"),
        ("label", "cone", "not cone"),
        ("what", "S-cone", "rod"),
    ],
)
@pytest.mark.parametrize("copies", [1, 80])
def test_the_cones_alone_are_read(tmp_path, heading, cone, other, copies):
    cones = np.tile(CONES, (copies, 1))
    path = written(tmp_path / "a.csv", f"x\ty\t{heading}", (cones, "{x}\t{y}\t" + cone), (RODS, "{x}\t{y}\t" + other))
    np.testing.assert_array_equal(read_points(path, SHAPE), cones)


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [("class", "1", "1"), ("type", "auto", "manual"), ("note", "", "faint cone"), ("Label", "a:{n}", "b:{n}")],
)
def test_a_column_that_is_no_class_drops_nothing(tmp_path, heading, first, second):
    path = written(tmp_path / "a.csv", f"x,y,{heading}", (CONES, "{x},{y}," + first), (RODS, "{x},{y}," + second))
    assert len(read_points(path, SHAPE)) == len(CONES) + len(RODS)


@pytest.mark.parametrize("header", ["x,y,class", "x,y,Counter", "x,y,label", ""])
@pytest.mark.parametrize("copies", [1, 80])
def test_numbered_classes_are_asked_about(tmp_path, header, copies):
    path = written(tmp_path / "a.csv", header, (np.tile(CONES, (copies, 1)), "{x},{y},1"), (RODS, "{x},{y},0"))
    with pytest.raises(AOConesError, match=r"a.csv: .*class.*cones alone"):
        read_points(path, SHAPE, 0)


def test_imagej_counters_and_groups_are_asked_about(tmp_path):
    selection(np.vstack([CONES, RODS]), counters=[0] * 200 + [1] * 60).tofile(tmp_path / "a.roi")
    roifile.roiwrite(tmp_path / "a.zip", [selection(CONES, "a", group=1), selection(RODS, "b", group=2)])
    for name in ("a.roi", "a.zip"):
        with pytest.raises(AOConesError, match=r"which class.*\(200\).*\(60\)"):
            read_points(tmp_path / name, SHAPE)


def test_imagej_marks_that_name_the_cones(tmp_path):
    roifile.roiwrite(tmp_path / "a.zip", [selection(RODS, "rods"), selection(CONES, "Cones", [2] * 200)])
    np.testing.assert_allclose(read_points(tmp_path / "a.zip", SHAPE), CONES, atol=1e-4)
    kinds = "".join(
        f"<Marker_Type><Type>{at}</Type><Name>{name}</Name><Marker><MarkerX>{at}</MarkerX><MarkerY>9</MarkerY></Marker>"
        "</Marker_Type>"
        for at, name in enumerate(("rods", "cones"), 1)
    )
    (tmp_path / "a.xml").write_text(f"<File><Marker_Data>{kinds}</Marker_Data></File>")
    assert read_points(tmp_path / "a.xml", SHAPE).tolist() == [[2, 9]]


def test_marks_that_conemapper_deleted_are_left_out(tmp_path):
    flags = [0] * 60 + [1, 2] * 100
    savemat(tmp_path / "a_annotated.mat", {"conelocs": np.column_stack([np.vstack([RODS, CONES]) + 1, flags])})
    np.testing.assert_allclose(read_points(tmp_path / "a_annotated.mat", SHAPE), CONES)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,unit\n5,10,µm\n20,4,µm",
        "# units: microns\nx,y\n5,10\n20,4",
        "Coordinates in um\nx,y\n5,10\n20,4",
        "unit,x,y\num,5,10\num,20,4",
    ],
)
def test_a_unit_in_a_column_or_a_note_is_used(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    np.testing.assert_allclose(read_points(tmp_path / "a.csv", (100, 100), None, 0.5), [(10, 20), (40, 8)])


@pytest.mark.parametrize("text", ["x,y,unit\n5,10,deg", "x,y\n" + "0.1,0.2\n0.9,0.7\n0.4,0.5\n" * 2])
def test_points_in_degrees_or_as_shares_are_refused(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(AOConesError, match="pixels"):
        read_points(tmp_path / "a.csv", (100, 100), None, 0.5)
