"""A manifest's tables and report, `aocones metrics` and `aocones export`."""

import datetime
import re
import zipfile

import numpy as np
import pytest
import roifile
import tifffile
import xlsxwriter
from python_calamine import CalamineWorkbook
from scipy.io import savemat

import aocones
from aocones.formats.points.reading import read_points
from aocones.manifest.locations import eccentricity_in
from aocones.mosaic.norms import expected_density
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

HOSTILE = ["=1+1", "<b>", "$x^$", "_a", "007", "@SUM(A1)"]


@pytest.fixture
def study(tmp_path):
    """Six controls, a patient who has lost 40% of the cones, and a missing file; as Excel with a title."""
    with xlsxwriter.Workbook(tmp_path / "study.xlsx", {"strings_to_formulas": False}) as book:
        book.add_worksheet("Notes").write(0, 0, "nothing here")
        sheet, date = book.add_worksheet(), book.add_format({"num_format": "dd/mm/yyyy"})
        sheet.write(0, 1, "Cohort")
        sheet.write_row(2, 1, ["Image", "Subject ", "Group", "µm/px", "Eccentricity (mm)", "Meridian", "Age", "Date"])
        for number, subject in enumerate([*HOSTILE, "patient", "absent"]):
            retina = Retina(
                width=150, height=130, spacing_px=9.7 + number % 6 / 8, diffuse_loss=0.4 * (subject == "patient")
            )
            if subject != "absent":
                tifffile.imwrite(tmp_path / f"{number}.tif", simulate(retina, seed=number).image.pixels)
            sheet.write_row(
                3 + number, 1, [f"{number}.tif", subject, "Control" if number < 6 else "RP", 0.5, 0.5, "T", 34]
            )
            sheet.write_datetime(3 + number, 8, datetime.date(2025, 3, 1), date)
    return tmp_path / "study.xlsx"


def test_a_study_gives_one_table_with_norms_and_reasons(run, table, tmp_path, study):
    assert run("count", study, "-o", tmp_path / "out").status == 1
    *controls, patient, absent = table(tmp_path / "out/summary.csv")
    expected = 100 * float(patient["density_per_mm2"]) / expected_density(0.5, "temporal")
    assert float(patient["percent_of_norm"]) == pytest.approx(expected, rel=1e-5)
    densities = [float(row["density_per_mm2"]) for row in controls]
    z_score = (float(patient["density_per_mm2"]) - np.mean(densities)) / np.std(densities, ddof=1)
    assert float(patient["z_score"]) == pytest.approx(z_score, rel=1e-4)
    assert z_score < -4
    assert (patient["Age"], patient["date"], controls[0]["control_subjects"]) == ("34", "2025-03-01", "5")
    assert float(controls[0]["bound_icd_um"]) == pytest.approx(float(controls[0]["fourier_icd_um"]), rel=0.08)
    assert (absent["status"], absent["subject"], "7.tif" in absent["message"]) == ("error", "absent", True)

    before = (tmp_path / "out/summary.csv").read_bytes()
    (tmp_path / "out/summary.csv").unlink()
    assert run("report", tmp_path / "out").status == 1
    assert (tmp_path / "out/summary.csv").read_bytes() == before


def test_names_stay_text_in_the_csv_the_workbook_and_the_report(run, table, tmp_path, study):
    run("count", study, "-o", tmp_path / "out")
    assert [row["subject"] for row in table(tmp_path / "out/summary.csv")][:2] == ["'=1+1", "<b>"]
    header, *rows = (
        CalamineWorkbook.from_path(tmp_path / "out/summary.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    assert [row[header.index("subject")] for row in rows[:6]] == HOSTILE
    assert rows[0][header.index("Age")] == 34
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "out/summary.xlsx").read("xl/worksheets/sheet1.xml")
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert ("&lt;b&gt;" in page, "<b>" in page) == (True, False)
    assert {source[:5] for source in re.findall(r'src="([^"]*)"', page)} == {"data:"}
    assert "0.5 µm per pixel" in page
    assert "Curcio" in (tmp_path / "out/figures/density-eccentricity.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("columns", "um", "meridian"),
    [
        ({"eccentricity_mm": "0,5"}, 500, None),
        ({"Ecc (µm)": "500", "meridian": "Sup"}, 500, "superior"),
        ({"Eccentricity (°)": "2T"}, 582, "temporal"),
        ({"eccentricity": "2° nasal"}, 582, "nasal"),
        ({"eccentricity": "1.5mm", "meridian": "NS"}, 1500, None),
    ],
)
def test_eccentricity_as_people_write_it(columns, um, meridian):
    distance, named = eccentricity_in(columns)
    assert (distance.um(None), named) == (um, meridian)


def test_an_eccentricity_without_a_unit_is_not_guessed():
    with pytest.raises(aocones.AOConesError, match="no unit"):
        eccentricity_in({"eccentricity": "2"})


def write_as(tool, folder, xy):
    def text(name, table, **options):
        np.savetxt(folder / name, table, delimiter=",", comments="", **options)
        return folder / name

    if tool == "mat":
        savemat(path := folder / "a_annotated.mat", {"conelocs": np.column_stack([xy + 1, np.ones(len(xy))])})
    elif tool == "xml":
        markers = "".join(f"<Marker><MarkerX>{x}</MarkerX><MarkerY>{y}</MarkerY></Marker>" for x, y in xy)
        kinds = f"<Marker_Type><Type>1</Type>{markers}</Marker_Type><Marker_Type><Type>2</Type></Marker_Type>"
        (path := folder / "CellCounter_a.xml").write_text(f"<File><Marker_Data>{kinds}</Marker_Data></File>")
    elif tool in ("roi", "zip"):
        rois = [
            roifile.ImagejRoi.frompoints(part, name=str(at))
            for at, part in enumerate(np.array_split(xy, 1 + (tool == "zip")))
        ]
        for roi in rois:
            roi.roitype = roifile.ROI_TYPE.POINT
        roifile.roiwrite(path := folder / f"a.{tool}", rois if tool == "zip" else rois[0])
    else:
        path = {
            "metricks": lambda: text("a_coords.csv", xy + 1),
            "spotiflow": lambda: text("a.csv", xy[:, ::-1], header="y,x"),
            "nih": lambda: text("a.csv", xy, footer="#del,3,3"),
        }[tool]()
    return path


@pytest.mark.parametrize("tool", ["metricks", "spotiflow", "nih", "mat", "xml", "roi", "zip"])
def test_metrics_takes_each_tools_points(run, table, tmp_path, scene, tool):
    xy = np.rint(scene.points.xy).astype(int)
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    path = write_as(tool, tmp_path, xy)
    np.testing.assert_array_equal(read_points(path, scene.image.shape), xy)
    assert run("metrics", path, "-o", tmp_path / "out", "--um-per-px", 0.5).status == 0
    (row,) = table(tmp_path / "out/metrics.csv")
    expected = aocones.measure(aocones.Points(xy, scene.image.shape, 0.5))
    assert float(row["bound_density_per_mm2"]) == pytest.approx(expected.bound_density_per_mm2)
    assert float(row["total_area_um2"]) == 115 * 75


def test_metrics_in_angles_and_in_a_window(run, table, tmp_path):
    np.savetxt(tmp_path / "a_coords.csv", np.mgrid[5:200:10, 5:100:10].reshape(2, -1).T + 1, delimiter=",")
    command = "metrics", tmp_path / "a_coords.csv", "-o", tmp_path / "out"
    run(*command, "--size", "200x100", "--unit", "arcmin", "--px-per-degree", 600, "--window-size", 6)
    (row,) = table(tmp_path / "out/metrics.csv")
    assert [row[name] for name in ("n_unbound", "bound_nnd_arcmin", "unbound_density_per_deg2")] == ["36", "1", "3600"]
    assert "all cells are alike, so regularity is infinite: bound_area_ri" in row["undefined"]
    run(*command, "--window", "0,0,50,30")
    assert table(tmp_path / "out/metrics.csv")[0]["n_unbound"] == "15"
    assert "axial length" in run(*command, "--unit", "deg", "--um-per-px", 0.5).err
    assert "reaches beyond" in run(*command, "--size", "200,100", "--window", "0,0,500,30").err


def test_exports_hold_the_points_and_scale_of_the_results(run, table, tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", scene.image.pixels)
    run("count", tmp_path / "a.tif", "-o", out := tmp_path / "out", "--um-per-px", 0.4)
    assert run("export", out).status == 0
    xy = aocones.detect(scene.image).points.xy
    roi = roifile.roiread(out / "imagej/a.roi")
    assert roi.roitype == roifile.ROI_TYPE.POINT
    np.testing.assert_allclose(roi.coordinates(), xy, atol=1e-3)
    np.testing.assert_allclose(np.loadtxt(out / "metricks/a_coords.csv", delimiter=","), xy + 1, atol=1e-3)
    run("metrics", out, "-o", tmp_path / "ours")
    run(
        "metrics",
        out / "metricks",
        "-o",
        tmp_path / "theirs",
        "--scale-table",
        out / "metricks/LUT.csv",
        "--ignore-metadata-scale",
    )
    figures = [
        float(table(path)[0]["bound_icd_um"])
        for path in (out / "summary.csv", tmp_path / "ours/metrics.csv", tmp_path / "theirs/metrics.csv")
    ]
    assert figures == pytest.approx([figures[0]] * 3, rel=1e-4)
