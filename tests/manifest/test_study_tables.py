"""Manifests, scale tables, dates and visit names as people save and type them."""

import csv
from datetime import date
from pathlib import Path

import numpy as np
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from aocones import AOConesError
from aocones.manifest.dates import parse_dates, visit_numbers
from aocones.manifest.inputs import list_inputs
from aocones.manifest.reading import is_manifest, read_manifest
from aocones.manifest.scales import read_scale_table
from aocones.manifest.scaling import Scaling
from aocones.manifest.timeline import is_pair, timelines


@pytest.fixture
def file(tmp_path):
    def write(text, encoding="utf-8", name="table.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


def workbook(path, hidden=(), **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.hide() if name in hidden else sheet.activate()
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return path


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\r\n", "\n", "\r"])
@pytest.mark.parametrize("delimiter", ";\t")
def test_text_as_excel_saves_it(file, encoding, line_end, delimiter):
    text = "Filename;Subject;Resolution (µm/px)\na.tif;Søren;0,5\n".replace("\n", line_end).replace(";", delimiter)
    (entry,) = read_manifest(file(text, encoding))
    assert (entry.label, entry.subject, entry.scale.um_per_px) == ("a.tif", "Søren", 0.5)


@settings(max_examples=150)
@given(
    st.lists(st.text("aeLRø°µüéÅß±–_ 1北ЖλÑ", max_size=12), min_size=1, max_size=5),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_any_unicode_note_is_read_as_written(tmp_path_factory, notes, encoding):
    with (path := tmp_path_factory.getbasetemp() / "notes.csv").open("w", encoding=encoding, newline="") as out:
        csv.writer(out).writerows([("image", "note"), *(("a.tif", note) for note in notes)])
    assert [entry.columns["note"] for entry in read_manifest(path)] == [note.strip() for note in notes]


@pytest.mark.parametrize("heading", ["File", "Image name", "file_path", "ImageFile", "TIFF", "Bild", "Confocal scan"])
def test_any_heading_above_image_files(file, heading):
    path = file(f"Images\n\nNo.,{heading},paired\n1,a.tif,b.tif\n")
    assert [(entry.label, entry.paired.name) for entry in read_manifest(path)] == [("a.tif", "b.tif")]
    assert is_manifest(path)


def test_a_points_file_that_names_its_image_is_no_manifest(file):
    assert not is_manifest(file(" ,Label,X,Y\n1,a.tif,3,4\n"))


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        *((heading, 0.5) for heading in ("Microns per pixel", "Pixel size [µm]", "Image scale (um/pixel)", "umPerPx")),
        *(("Scale (px/µm)", 2), ("Resolution (nm/px)", 500), ("pixels/mm", 2000)),
        *(("Sampling at the retina (px/µm)", 2), ("um_per_px", "0.5 µm/px"), ("um_per_px", "\uff10.\uff15")),
    ],
)
def test_a_scale_under_an_everyday_heading(file, heading, value):
    assert read_manifest(file(f"image,{heading}\na.tif,{value}\n"))[0].scale.um_per_px == pytest.approx(0.5)


@pytest.mark.parametrize("number", ["1,164.0", "1.164,0", "1\u00a0164,0", "1'164.0"])
def test_thousands_beside_decimals_and_units_in_cells(file, number):
    (entry,) = read_manifest(file(f"image;ppd;AL\na.tif;{number};24 mm\n"))
    assert entry.scale.um_per_px == 0.25


def test_an_id_is_the_subject_only_if_it_repeats(file):
    assert read_manifest(file("ID,image\n7,a.tif\n7,b.tif\n"))[0].subject == "7"
    assert read_manifest(file("ID,image\n7,a.tif\n8,b.tif\n"))[0].subject == ""


def test_a_date_that_excel_left_as_a_number():
    assert parse_dates(["45376"]) == [date(2024, 3, 25)]


def test_two_scale_columns_must_agree(file):
    with pytest.raises(AOConesError, match="line 2: two columns"):
        read_manifest(file("image,um_per_px,Resolution (µm/px)\na.tif,0.5,0.6\n"))


def test_who_and_when_under_everyday_headings(file):
    text = "File,Note,Patient name,Laterality,Timepoint,Date of birth,Date of scan,Cohort\na.tif,1,A,R,V1,x,y,z\n"
    columns = read_manifest(file(text))[0].columns
    assert [columns[name] for name in ("subject", "eye", "visit", "date", "group")] == ["A", "R", "V1", "y", "z"]
    assert columns["Laterality"] == "R"


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.csv"])
def test_every_visible_sheet_of_images_is_read(tmp_path, name):
    sheets = {
        "Old": [["image"], ["old.tif"]],
        "Notes": [["File", "Meaning"], ["this one", "the study"]],
        "Controls": [["image"], ["a.tif"]],
        "Patients": [["Filename"], ["b.tif"]],
    }
    entries = read_manifest(workbook(tmp_path / name, ["Old"], **sheets))
    assert [(each.label, each.columns["sheet"]) for each in entries] == [("a.tif", "Controls"), ("b.tif", "Patients")]


def test_sheets_that_repeat_an_image_are_asked_about(tmp_path):
    with pytest.raises(AOConesError, match=r"'Draft' and 'Final'.*which sheet"):
        read_manifest(workbook(tmp_path / "a.xlsx", Draft=[["image"], ["a.tif"]], Final=[["image"], ["a.tif"]]))


def test_text_with_a_workbooks_ending(file):
    assert read_manifest(file("image\tsubject\na.tif\tS1\n", name="a.xls"))[0].subject == "S1"


@pytest.mark.parametrize(
    "text",
    [
        "pixels per degree,axial length,identifier\n582,24,S_07\n",
        "No.,Site,Subject,µm/px\n1,Oslo,S_07,0.5\n2,Oslo,S_08,0.6\n",
        "Scales,2024\nµm/px,who\n0.5,S_07\n",
        "Subject,Eye,µm/px\nS_07,Left,0.6\nS_07,Right,0.5\n",
        "Subject,Pixels in a micron (px/µm)\nS_07,2\n",
        "Scales in µm/px,of the study\nSubject,px/µm\nS_07,2\n",
        "Subject,µm/px\nS_07,0.5 µm/px\n",
        "Scales in µm/px, right eyes\nS_07,0.5\n",
        "0.5,S_07\n0.6,S_08\n",
        "24,582,S_07\n",
    ],
)
def test_a_scale_tables_columns_in_any_order(file, text):
    assert read_scale_table(file(text)).lookup("S_07_OD_visit_02.tif").um_per_px == 0.5


def test_a_scale_table_in_a_workbook(tmp_path):
    assert read_scale_table(workbook(tmp_path / "a.xlsx", Scales=[["S_07", 0.5]])).lookup("S_07.tif").um_per_px == 0.5


@pytest.mark.parametrize(
    ("path", "is_its_own"),
    [
        *((path, True) for path in ("02.tif", "02_OD.tif", "S_02_visit_03.tif", "02/visit_03/a.tif", "03/JC_02.tif")),
        *((path, True) for path in ("subject 02/03.tif", "2024-03-02_02.tif", "02/confocal_0003.tif")),
        *((path, False) for path in ("S_07_visit_02.tif", "visit_02/a.tif", "02/S_07.tif", "S07/02/a.tif", "V_02.tif")),
        *((path, False) for path in ("07_02.tif", "a_2024-02-03.tif", "smith_OD_02.tif", "Day 02/a.tif")),
    ],
)
def test_a_number_is_matched_only_where_it_is_a_subjects(file, path, is_its_own):
    scale = read_scale_table(file("subject,um_per_px\n02,0.6\n03,0.45\n")).lookup(path)
    assert (scale and scale.um_per_px) == (0.6 if is_its_own else None)


def test_a_number_that_could_be_a_visits_is_settled_by_the_manifests_subject(file):
    scales = read_scale_table(file("02,0.6\n3,0.45\n"))
    with pytest.raises(AOConesError, match="name the subject"):
        scales.lookup("07/02.tif")
    assert scales.lookup("07/02.tif", subject="07") is None
    assert scales.lookup("07/02.tif", subject="003").um_per_px == 0.45


@pytest.mark.parametrize("above", ["study", "JC_102", "1002"])
def test_a_scale_never_depends_on_the_folders_above_the_input(file, tmp_path, monkeypatch, above):
    scaling = Scaling(scale_table=file("JC_101,0.5\nJC_102,0.6\n1002,0.7\n"))
    (image := tmp_path / above / "JC_101/a.tif").parent.mkdir(parents=True)
    image.touch()
    manifest = file(f"image\nJC_101/a.tif\n{image}\n", name=f"{above}/study.csv")
    monkeypatch.chdir(image.parent)
    scales = [
        scaling.scale_of(entry, None) for path in (image.parent, Path(), manifest) for entry in list_inputs([path])
    ]
    assert [scale.um_per_px for scale in scales] == [0.5] * 4
    assert scaling.scale_of(list_inputs([image])[0], None) is None


@settings(max_examples=300)
@given(
    st.lists(st.dates(date(2012, 1, 1), date(2026, 12, 31)), min_size=1, max_size=4),
    st.sampled_from(
        [
            "%y-%m-%d",
            "%y/%m/%d",
            "%y.%m.%d",
            "%y%m%d",
            "%d%m%y",
            "%d/%m/%y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%a %d/%m/%Y %H:%M",
        ]
    ),
)
def test_dates_are_right_or_called_ambiguous(days, form):
    try:
        assert parse_dates([day.strftime(form) for day in days]) == days
    except AOConesError as error:
        assert "ambiguous" in str(error)  # noqa: PT017


def test_two_digit_years_are_read_where_one_order_alone_fits_a_study():
    assert parse_dates(["25-02-01", "24-03-25"]) == parse_dates(["01/02/25", "25/03/24"])
    assert parse_dates(["25-02-01", "24-03-25"]) == [date(2025, 2, 1), date(2024, 3, 25)]


@pytest.mark.parametrize("texts", [["25/03/2024", "03/25/2024"], ["2024-13-01"], ["24-03-25", "25-03-24"]])
def test_dates_with_no_one_order_are_refused(texts):
    with pytest.raises(AOConesError, match="2024-01-31"):
        parse_dates(texts)


@pytest.mark.parametrize(
    "names",
    [
        ("Day -14", "Day -1", "Baseline", "Day 0", "Day +7", "Day 30"),
        ("Day −14", "Day –7", "Day 1"),
        ("D-14", "D-7", "D1"),
        ("-14", "-2", "7"),
        ("-3 months", "+1 month"),
        ("Week -2", "Week -1.5", "Week 1"),
        ("day minus 14", "day 7"),
        ("14 days before", "7 days before", "3 days after"),
        ("Visit-1", "Visit-2", "Visit-10"),
        ("Day-0", "Day-7", "Day-14"),
        ("screening", "baseline", "Month-6", "Month-12", "follow-up"),
    ],
)
def test_visits_are_put_in_order(names):
    assert (np.diff(visit_numbers(names[::-1])) < 0).all()


@pytest.mark.parametrize(
    "names", [("Day-14", "Day-7"), ("Visit 1", "Visit-2"), ("screening", "Day -14"), ("11.2023", "03.2024")]
)
def test_visits_whose_order_is_unclear_are_refused(names):
    with pytest.raises(AOConesError, match="date column"):
        visit_numbers(names)


def test_two_images_with_no_subject_follow_their_visits():
    rows = [{"visit": "Day 7"}, {"visit": "Day -14"}]
    assert not is_pair(rows)
    assert [moment.row for moment in timelines(rows)[0]] == [1, 0]
    assert is_pair(rows[::-1])
    assert is_pair([{"visit": "this"}, {"visit": "that"}])


@pytest.mark.parametrize(
    "text",
    [
        "Subject,Axial length (mm),RMF (µm/deg)\nP10,24,291",
        "Subject,Scale (px µm-1)\nP10,2.2",
        "Subject,arcmin/px\nP10,0.3",
        "Subject,Magnification\nP10,1.0",
    ],
)
def test_a_scale_table_whose_heading_names_something_else_is_refused(tmp_path, text):
    (tmp_path / "scales.csv").write_text(text, "utf-8")
    with pytest.raises(AOConesError, match="unclear what the column"):
        read_scale_table(tmp_path / "scales.csv")


@pytest.mark.parametrize("heading", ["Scale", "Pixel size", "Resolution (µm)"])
def test_a_scale_under_a_heading_with_no_unit_is_read_by_its_place(tmp_path, heading):
    (tmp_path / "scales.csv").write_text(f"Subject,{heading}\nP10,0.45", "utf-8")
    assert read_scale_table(tmp_path / "scales.csv").lookup("P10_OD.tif").um_per_px == 0.45
