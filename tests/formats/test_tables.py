import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aocones import AOConesError
from aocones.formats.points.reading import encode_points, read_points
from aocones.formats.tables.writing import encode_table
from aocones.manifest.reading import read_manifest
from aocones.manifest.scales import read_scale_table


@pytest.fixture
def file(tmp_path):
    def write(text, name="table.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@given(xy=st.lists(st.tuples(st.floats(0, 899), st.floats(0, 19)), max_size=20))
def test_points_survive_a_round_trip_on_a_non_square_image(tmp_path_factory, xy):
    path, xy = tmp_path_factory.mktemp("points") / "points.csv", np.reshape(xy, (-1, 2))
    path.write_bytes(encode_points(xy, {"score": np.ones(len(xy))}))
    np.testing.assert_allclose(read_points(path, (20, 900)), xy, atol=6e-4)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "x,y\n30.5,2\n4,5\n"),
        ("a.csv", "Y (px),X (px)\n2,30.5\n5,4\n"),
        ("a.csv", "index,axis-0,axis-1\n0,2,30.5\n1,5,4\n"),
        ("a.csv", "y,x\n2,30.5\n5,4\n"),
        ("a.csv", "\ufeffMarks, left eye\r\n\r\n X ; Y \r\n30,5;2\r\n;\r\n4;5\r\n"),
        ("a.csv", "# origin\n30.5,2\n#del,9,9\n4,5\n"),
        ("a_coords.csv", "31.5,3\n5,6\n"),
        ("a_manualcoord.txt", "31.5\t3\n5\t6\n"),
        ("a_manualcoord.txt", "   3.15e+01   3.0e+00\n   5   6\n"),
    ],
)
def test_points_files_as_people_have_them(file, name, text):
    assert read_points(file(text, name), (10, 40)).tolist() == [[30.5, 2], [4, 5]]


@pytest.mark.parametrize("text", ["down,across\n3,4\n", "1,5,5\n2,6,6\n3,7,7\n"])
def test_unclear_columns_are_not_guessed(file, text):
    with pytest.raises(AOConesError, match="which columns"):
        read_points(file(text), (10, 10), origin=0)


def test_an_unclear_origin_is_not_guessed(file):
    with pytest.raises(AOConesError, match="`origin`"):
        read_points(file("3,4\n"), (10, 10))
    assert read_points(file("3,4\n"), (10, 10), origin=1).tolist() == [[2, 3]]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("x,y\n1,2\n3,oops\n", "line 3: .*oops"),
        ("x,y\n1,2\n2,30\n", "line 3: .*outside"),
        ("x,y\n1,nan\n", "line 2"),
        ("x,y\n#DIV/0!,2\n", "line 2"),
        ("x,y\n1,5,2,5\n", "line 2: .*more cells"),
    ],
)
def test_a_bad_point_is_named_by_its_line(file, text, complaint):
    with pytest.raises(AOConesError, match=complaint):
        read_points(file(text), (10, 40))


@pytest.mark.parametrize(
    "text",
    [
        "JC_101,0.5\nJC_1012,0.25\n",
        "JC_101,24,582\nJC_1012,24,1164\n",
        "Subject,pixels per micron\nJC_101,2\nJC_1012,4\nJC_10123,NA\n",
        "ID,Axial length,um per px,eccentricity\nJC_101,25,0.5,1\nJC_1012,23,0.25,2\n",
        ",JC_101,0.5\n,JC_1012,0.25\n",
        "\ufeffScales, 2026\nSubject;µm/px\n\n jc_101 ;0,5\nJC 1012;0,25\n",
        "JC_101\t0.5\t\nJC_1012\t0.25\t\n",
        "ID,Pixels per degree,Axial length (mm)\nJC_101,582,24\nJC_1012,1164,24\n",
    ],
)
def test_scale_tables_match_whole_identifiers(file, text):
    scales = read_scale_table(file(text))
    assert scales.lookup("JC_101_OD_3.tif").um_per_px == 0.5
    assert scales.lookup("2026_JC_1012.tif").um_per_px == 0.25
    assert scales.lookup("JC_10123.tif") is None


def test_the_more_specific_scale_wins_and_rivals_are_refused(file):
    scales = read_scale_table(file("A1,0.5\nA1_OS,0.6\nB2,0.7\n"))
    assert scales.lookup("A1_OS_1.tif").um_per_px == 0.6
    with pytest.raises(AOConesError, match="disagree"):
        scales.lookup("A1_B2.tif")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("A,0\n", "line 1"),
        ("A,n/a,582\nB,24,582\n", "line 1"),
        ("A,0.45um\nB,0.5\n", "line 1"),
        ("A,582,24\n", "axial length"),
        ("A,0.5\nB,wide\n", "line 2"),
        ("A,582\n", "pixels per degree"),
        ("", "no scales"),
    ],
)
def test_a_bad_scale_table_is_refused(file, text, complaint):
    with pytest.raises(AOConesError, match=complaint):
        read_scale_table(file(text))


@pytest.mark.parametrize(
    "text",
    [
        "image,subject,um_per_px,Note\nod/a.tif,007,0.5,fine\n",
        "\ufeffStudy 4;;;\r\n;;;\r\n Image ;SUBJECT;µm per px;Note\r\nod\\a.tif;007;0,5;fine\r\n",
        "image,subject,px_per_degree,axial_length_mm,Note\nod/a.tif,007,582,24,fine\n",
        "image,subject,Pixels per degree,Axial length (mm),Note\nod/a.tif,007,582,24,fine\n",
    ],
)
def test_manifests_as_people_have_them(file, tmp_path, text):
    (entry,) = read_manifest(file(text))
    assert (entry.image, entry.scale.um_per_px) == (tmp_path / "od/a.tif", 0.5)
    assert (entry.subject, entry.columns["Note"]) == ("007", "fine")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("a.tif\nb.tif\n", "column named 'image'"),
        ("image\n", "no images"),
        ("image,um_per_px\na.tif,0,5\n", "line 2: .*more cells"),
        ("image,px_per_degree\na.tif,600\n", "line 2: .*axial_length_mm"),
        ("image,um_per_px,px_per_degree,axial_length_mm\na.tif,0.9,582,24\n", "disagree"),
        ('image,px_per_degree,axial_length_mm\na.tif,"1,164",24\n', "thousands"),
    ],
)
def test_a_bad_manifest_is_refused(file, text, complaint):
    with pytest.raises(AOConesError, match=complaint):
        read_manifest(file(text))


def test_text_never_becomes_a_formula_and_numbers_stay_numbers():
    row = {"a": "=1+1", "b": "@x", "c": "-2.5", "d": -3.0, "e": None}
    written = list(csv.reader(encode_table([row]).decode().splitlines()))
    assert written[1] == ["'=1+1", "'@x", "-2.5", "-3", ""]


@pytest.mark.parametrize("heading", ["Subject ID", "PatientID", "participant", "Patient no."])
def test_the_subject_is_known_by_its_usual_headings(tmp_path, heading):
    (tmp_path / "study.csv").write_text(f"image,{heading}\na.tif,JC_101\n")
    assert read_manifest(tmp_path / "study.csv")[0].subject == "JC_101"
