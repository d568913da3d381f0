"""No figure settles ungradable area by leaving it out, or takes faint marks for cones. All images are simulated."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import aocones
from aocones.core.detection import Areas, Coverage
from aocones.mosaic.norms import expected_density
from aocones.publish.findings import BothCases
from aocones.publish.pictures.chart_files import draw_plot
from aocones.publish.pictures.eccentricity import Sample, eccentricity_plot
from aocones.results.measurements.regions import measure_window
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

UM_PER_PX = 0.5
MAP = "--um-per-px", UM_PER_PX, "--eye", "OD"


def per_mm2(count, area_px):
    return 1e6 * count / (area_px * UM_PER_PX**2)


def wiped(scene, where):
    """The pixels with no cone showing `where`, and the true cones that are left."""
    pixels, (columns, rows) = scene.image.pixels, np.rint(scene.points.xy).astype(int).T
    left = scene.points.xy[~where[rows, columns]]
    return np.where(where, ndimage.gaussian_filter(pixels, 12), pixels), left


@pytest.fixture(scope="module")
def healthy():
    return simulate(Retina(width=640, height=260, spacing_growth=1), seed=1)


@pytest.fixture(scope="module")
def speckled():
    """Cones so dim that they are hard to tell from the speckle between them."""
    return simulate(Retina(width=2300, height=900, spacing_px=14))


@pytest.fixture(scope="module")
def part_speckled(speckled):
    """Clear cones 10 px apart, but for a stretch of speckle from x = 800."""
    clear = simulate(Retina(width=1000, height=200, spacing_growth=1), seed=1).image.pixels * 1.0
    speckle = speckled.image.pixels[640:840, 1080:1280] * 1.0
    clear[:, 800:] = (speckle - speckle.mean()) / speckle.std() * clear.std() + clear.mean()
    # A smaller image would be read every way up, which leaves no marks in the speckle.
    return np.pad(clear, ((0, 70), (0, 0)), "symmetric").astype(np.float32)


def test_a_window_stays_on_a_lesion_with_both_densities(run, table, tmp_path, healthy):
    y, x = np.indices(healthy.image.shape)
    pixels = wiped(healthy, np.hypot(x - 400, y - 130) < 42)[0]
    # A cone within 2 px of the lesion's rim still shows.
    left = healthy.points.xy[np.hypot(*(healthy.points.xy - (400, 130)).T) > 40]
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    options = "--fovea", "0,130", "--eccentricities", "0.2mm", "--window-um", 60
    run("map", tmp_path / "a.tif", "-o", tmp_path / "out", *MAP, *options)
    (row,) = (row for row in table(tmp_path / "out/summary.csv") if row["region"] == "nasal 0.2 mm")
    assert (row["moved_um"], row["window_x"], row["status"]) == ("0", "400", "loss_or_blur")
    if_lost = per_mm2(np.count_nonzero(np.abs(left - (400, 130)).max(axis=1) < 60), 120**2)
    if_hidden = if_lost / float(row["gradable_fraction"])
    assert float(row["imaged_density_per_mm2"]) == pytest.approx(if_lost, rel=0.04)
    assert float(row["density_per_mm2"]) == pytest.approx(if_hidden, rel=0.04)
    assert float(row["density_low_per_mm2"]) < if_lost < float(row["density_per_mm2"])


def test_a_wholly_ungradable_band_has_a_row(run, table, tmp_path, healthy):
    x = np.indices(healthy.image.shape)[1]
    tifffile.imwrite(tmp_path / "a.tif", wiped(healthy, (x > 160) & (x < 340))[0])
    run("map", tmp_path / "a.tif", "-o", tmp_path / "out", *MAP, "--fovea", "0,130")
    bands = [row for row in table(tmp_path / "out/profiles.csv") if row["meridian"] == "nasal"]
    assert [int(float(row["eccentricity_mm"]) / 0.05) for row in bands] == list(range(7))
    assert [row["status"] for row in bands[1:5]] == ["loss_or_blur", "ungradable", "loss_or_blur", "ok"]
    assert (bands[2]["density_per_mm2"], bands[2]["imaged_density_per_mm2"]) == ("", "0")


def test_speckle_gives_no_ok_figure_and_no_map(run, table, tmp_path, speckled):
    tifffile.imwrite(tmp_path / "a.tif", speckled.image.pixels)
    options = "--fovea", "1150,450", "--eccentricities", "0.1,0.2,0.4mm"
    run("map", tmp_path / "a.tif", "-o", out := tmp_path / "out", *MAP, *options)
    (image, *windows), bands = table(out / "summary.csv"), table(out / "profiles.csv")
    assert len(bands) > 30
    assert {(row["status"] == "ok", row.get("percent_of_norm") or "") for row in (image, *windows, *bands)} == {
        (False, "")
    }
    truth = per_mm2(len(speckled.points), 2300 * 900)
    assert float(image["density_low_per_mm2"]) < truth < float(image["density_high_per_mm2"])
    assert not (tifffile.imread(out / image["map_file"]) > 1.5 * truth).any()


def test_windows_and_bands_are_judged_by_their_own_marks(run, table, tmp_path, part_speckled):
    tifffile.imwrite(tmp_path / "a.tif", part_speckled)
    options = "--fovea", "0,100", "--eccentricities", "0.2,0.45mm", "--window-um", 60
    run("map", tmp_path / "a.tif", "-o", tmp_path / "out", *MAP, *options)
    rows = {row["region"]: row for row in table(tmp_path / "out/summary.csv")}
    statuses = [rows[region]["status"] for region in ("image", "nasal 0.2 mm", "nasal 0.45 mm")]
    assert statuses == ["loss_or_blur", "ok", "loss_or_blur"]
    bands = [row for row in table(tmp_path / "out/profiles.csv") if row["meridian"] == "nasal"]
    assert [row["status"] == "ok" for row in (*bands[1:7], *bands[8:])] == [True] * 6 + [False] * 2
    lattice = per_mm2(1, 3**0.5 / 2 * 10**2)
    assert [float(row["density_per_mm2"]) for row in bands[1:7]] == pytest.approx([lattice] * 6, rel=0.05)


def test_a_clear_window_is_free_of_its_images_doubt_and_a_half_empty_one_is_not(healthy):
    found = aocones.detect(healthy.image, um_per_px=UM_PER_PX)
    kept = found.points.xy[:, 0] < 400
    points = aocones.Points(found.points.xy[kept], found.points.shape, UM_PER_PX)
    areas = replace(found.areas, doubt=0.3)
    found = replace(found, points=points, scores=found.scores[kept], sizes=found.sizes[kept], areas=areas)
    windows = (aocones.Window.around((x, 130), 160) for x in (200, 400))
    assert [measure_window(found, each, None).status for each in windows] == ["ok", "loss_or_blur"]


def test_a_row_that_is_a_third_ungradable_gives_both_cases(run, table, tmp_path):
    lines, truths = ["image,subject,group,um_per_px,eccentricity_mm,meridian"], []
    for number in range(7):
        scene = simulate(Retina(width=240, height=160, spacing_px=9.7 + number % 6 / 8), seed=1)
        pixels, left = wiped(scene, np.indices((160, 240))[1] < (80 if number == 6 else 0))
        tifffile.imwrite(tmp_path / f"{number}.tif", pixels)
        lines.append(f"{number}.tif,s{number},{'patient' if number == 6 else 'control'},{UM_PER_PX},0.5,T")
        truths.append(100 * per_mm2(len(left), 160 * 240) / expected_density(0.5, "temporal"))
    (tmp_path / "study.csv").write_text("\n".join(lines))
    run("count", tmp_path / "study.csv", "-o", tmp_path / "out")
    *controls, patient = table(tmp_path / "out/summary.csv")
    hidden, lost = float(patient["percent_of_norm"]), float(patient["percent_of_norm_if_lost"])
    assert (hidden, lost) == pytest.approx((truths[0], truths[6]), rel=0.05)
    percents = [float(row["percent_of_norm"]) for row in controls]
    z_if_lost = (lost - np.mean(percents)) / np.std(percents, ddof=1)
    assert float(patient["z_score_if_lost"]) == pytest.approx(z_if_lost, rel=1e-4)
    assert all(row["percent_of_norm"] == row["percent_of_norm_if_lost"] for row in controls)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert f">{lost:.0f} to {hidden:.0f}<" in page
    assert f">−{-z_if_lost:.1f} to " in page
    assert "cones are lost" in (tmp_path / "out/figures/density-eccentricity.svg").read_text("utf-8")


def test_the_plot_spans_both_cases_and_does_not_bridge_an_ungradable_band():
    def band(eccentricity_mm, hidden, lost):
        cases = hidden and BothCases(hidden, lost)
        return Sample("a", eccentricity_mm, True, cases, cases, "nasal")

    axes = draw_plot(eccentricity_plot([], [band(0.1, 119, 83), band(0.2, None, None), band(0.3, 90, 90)])).axes[1]
    assert axes.collections[0].get_segments()[0].tolist() == [[0.1, 83], [0.1, 119]]
    (profile,) = (line for line in axes.lines if len(line.get_ydata()) == 3)
    np.testing.assert_array_equal(profile.get_ydata(), [119, np.nan, 90])


@pytest.mark.parametrize(("is_hidden", "low_area_px"), [(False, 640 * 260), (True, 600 * 260)])
def test_the_interval_spans_even_a_little_unsettled_area_but_not_hidden_area(healthy, is_hidden, low_area_px):
    gradable = np.indices(healthy.image.shape)[1] < 600
    areas = Areas(np.ones_like(gradable), gradable, hidden=~gradable if is_hidden else None)
    found = replace(aocones.detect(healthy.image, um_per_px=UM_PER_PX), areas=areas, count_interval=(1750, 1850))
    assert found.density_interval_per_mm2 == pytest.approx((per_mm2(1750, low_area_px), per_mm2(1850, 600 * 260)))


@given(st.integers(1, 10**6), st.integers(0, 10**6), st.integers(0, 10**6), st.integers(0, 10**4), st.floats(0, 1))
def test_the_interval_holds_whatever_share_of_the_unsettled_cones_is_lost(gradable, unsettled, hidden, count, lost):
    coverage = Coverage(gradable + unsettled + hidden, gradable, hidden)
    low, high = coverage.density_interval_per_mm2((count, count), UM_PER_PX)
    truth = per_mm2(count + (1 - lost) * unsettled * count / gradable, gradable + unsettled)
    assert low * (1 - 1e-9) <= truth <= high * (1 + 1e-9)


def as_format_1(row):
    """A row of today's table as the first release kept it in a record, when every row was `ok`."""
    newer = ("faint_fraction", "density_if_lost_per_mm2", "peak_note", *(() if row.get("window_x") else ("window_x",)))
    texts = ("message", "metrics_note")
    stored = {name: cell if name in texts else cell or None for name, cell in row.items() if name not in newer}
    numbers = {name: json.loads(cell) for name, cell in stored.items() if re.fullmatch(r"-?[\d.]+", cell or "")}
    return stored | numbers | {"status": "ok"}


def test_rows_stored_by_an_earlier_release_are_worked_out_again(run, table, tmp_path, part_speckled):
    tifffile.imwrite(tmp_path / "a.tif", part_speckled)
    command = "map", tmp_path / "a.tif", "-o", tmp_path / "out", *MAP, "--fovea", "0,100", "--eccentricities", "0.2mm"
    run(*command)
    fresh = [table(tmp_path / "out" / name) for name in ("summary.csv", "profiles.csv")]

    record = json.loads((path := tmp_path / "out/records/a.json").read_text())
    del record["measurements"], record["is_outdated"]
    record["rows"], record["profile"] = (list(map(as_format_1, rows)) for rows in fresh)
    record["rows"][0]["peak_density_per_mm2"], record["status"] = 150_000.0, "ok"
    path.write_text(json.dumps(record))
    for again in (("report", tmp_path / "out"), command):
        assert run(*again).status == 0
        for name, expected in zip(("summary.csv", "profiles.csv"), fresh, strict=True):
            columns = "status", "count", "density_low_per_mm2", "peak_density_per_mm2", "fourier_icd_um"
            rows = table(tmp_path / "out" / name)
            assert [[row.get(each) for each in columns] for row in rows] == [
                [row.get(each) for each in columns] for row in expected
            ]


def test_faint_marks_that_a_grader_has_accepted_cast_no_doubt_on_a_window(part_speckled):
    found, window = aocones.detect(part_speckled, um_per_px=UM_PER_PX), aocones.Window.around((900, 100), 120)
    found = replace(found, areas=Areas(found.areas.imaged, found.areas.imaged))
    regions = (measure_window(replace(found, accepted=is_so), window, None) for is_so in (False, True))
    assert [each.status for each in regions] == ["loss_or_blur", "ok"]
