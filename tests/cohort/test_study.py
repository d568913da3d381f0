"""A cohort's figures from simulated images, as a user gets them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import stats
from scipy.spatial import KDTree

import aocones
from aocones.formats.points.reading import encode_points
from aocones.formats.tables.workbooks import read_workbook
from aocones.formats.tables.writing import encode_table
from aocones.mosaic.meridians import MERIDIANS
from aocones.mosaic.norms import expected_between_meridians, expected_density
from aocones.publish.cohort.text import describe_cohort
from aocones.results.saved_norm import read_norm
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

SIDE = 200
HEALTHY_SHARES = {f"Healthy-{number}": share for number, share in enumerate((0.9, 0.95, 1, 1.05, 1.1, 0.98))}


def write_marked(folder, subject, share, keep=lambda xy: np.ones(len(xy), bool)):
    """A field 2 mm nasal, at 1 µm a pixel, whose marks have this share of histology's density."""
    random = np.random.default_rng(list(subject.encode()))
    spacing = (2e6 / 3**0.5 / (share * expected_density(2, "nasal"))) ** 0.5
    rows, columns = np.mgrid[:40, :40]
    xy = spacing * np.dstack([columns + rows % 2 / 2, rows * 3**0.5 / 2]).reshape(-1, 2)
    xy += random.normal(0, 0.3, xy.shape)
    xy = xy[((xy > 0) & (xy < SIDE - 1)).all(axis=1)]
    distances = KDTree(xy).query(np.dstack(np.meshgrid(*2 * [np.arange(SIDE)])))[0]
    tifffile.imwrite(folder / f"{subject}.tif", (40 + 200 * np.exp(-(distances**2) / 8)).astype(np.uint8))
    (folder / f"{subject}.csv").write_bytes(encode_points(xy[keep(xy)]))
    row = {"image": f"{subject}.tif", "points": f"{subject}.csv", "subject": subject, "eye": "OD", "um_per_px": 1}
    return row | {"group": "control" if subject in HEALTHY_SHARES else "patient"}


def manifest(path, rows, **columns):
    path.write_bytes(encode_table([row | columns for row in rows]))
    return path


@pytest.fixture(scope="module", autouse=True)
def no_density_figures():
    """They take most of the time of a small map, and nothing here looks at them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("aocones.publish.pictures.maps.to_png_and_svg", lambda *_: (b"", b""))
        yield


@pytest.fixture(scope="module")
def fields(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fields")
    rows = [write_marked(folder, subject, share) for subject, share in HEALTHY_SHARES.items()]
    rows.append(write_marked(folder, "Lesion", 1, lambda xy: np.hypot(*(xy - 60).T) > 30))
    rows += [write_marked(folder, f"Thin-{number}", number / 10) for number in (5, 6)]
    rows.append(write_marked(folder, "Half", 0.8, lambda xy: xy[:, 0] < SIDE / 2))
    return folder, rows


@pytest.fixture(scope="module")
def counted(fields):
    folder, rows = fields
    listed = manifest(folder / "crops.csv", rows, eccentricity="2 mm N")
    return aocones.count_study(listed, folder / "counted", use_points=True)


@pytest.fixture(scope="module")
def mapped(fields):
    folder, rows = fields
    listed = manifest(folder / "montages.csv", rows[:5] + rows[6:7], fovea_x=-1900, fovea_y=100)
    return aocones.map_study(listed, folder / "mapped", use_points=True)


def test_the_groups_densities_are_those_of_the_summary_in_both_cases(counted, table):
    control, patient, difference = counted.cohort.itertuples()
    groups = dict(list(counted.summary.groupby("group")))
    healthy = stats.ttest_1samp(groups["control"].density_per_mm2, 0).confidence_interval()
    assert (control.place, control.low, control.high) == ("2 mm", *map(pytest.approx, healthy))
    assert patient.estimate == pytest.approx(groups["patient"].density_per_mm2.mean())
    assert patient.estimate_if_lost == pytest.approx(groups["patient"].density_if_lost_per_mm2.mean())
    assert patient.estimate_if_lost < 0.95 * patient.estimate
    assert patient.unsettled_rows == 1
    assert (difference.versus, difference.estimate) == ("control", pytest.approx(patient.estimate - control.estimate))
    assert float(table(counted.folder / "cohort.csv")[2]["low"]) == pytest.approx(difference.low)
    assert "Cohort" in read_workbook(counted.folder / "summary.xlsx")


def test_a_norm_names_nobody_and_gives_another_study_the_same_z_scores(counted, fields, run, tmp_path, table):
    folder, rows = fields
    norm = Path(shutil.copy(counted.folder / "norm.json", tmp_path / "lab.json"))
    assert "healthy" not in norm.read_text().casefold()
    listed = manifest(folder / "patients.csv", rows[6:], eccentricity="2 mm N")
    assert run("count", listed, "-o", tmp_path / "other", "--use-points", "--norm", norm).status == 0
    norm.unlink()
    other = aocones.open_results(tmp_path / "other")
    assert list(other.summary.z_score) == pytest.approx(list(counted.summary.z_score[6:]), abs=0.02)
    assert run("report", other.folder, "--no-norm").status == 0
    assert "z_score" not in table(other.folder / "summary.csv")[0]


def test_a_norm_of_the_first_format_opens_and_says_who_counted_it(counted, tmp_path):
    example = Path(__file__).with_name("norm-1.json")
    assert read_norm(example).samples.near(2).z_score(80) == -2
    assert read_norm(example).samples.near(3).z_score(80) is None
    results = aocones.report_study(shutil.copytree(counted.folder, tmp_path / "copy"), norm=example)
    assert list(results.summary.z_score) == pytest.approx(list(results.summary.percent_of_norm / 10 - 10))
    assert any("counted by model example, and images of this study by existing marks" in each for each in results.notes)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 2}, "newer"), ({"bands": {"steps": [[1, 5, 100, -1]]}}, "damaged"), (None, "holds no norm")],
)
def test_a_norm_that_cannot_be_used_is_refused_by_name(change, message, counted, tmp_path):
    if change:
        (tmp_path / "norm.json").write_text(json.dumps(read_norm(counted.folder).model_dump() | change))
    with pytest.raises(aocones.AOConesError, match=f"{tmp_path.name}.*{message}"):
        aocones.report_study(counted.folder, norm=tmp_path)


def test_a_z_score_map_shows_a_lesion_and_not_the_retina_round_it(mapped):
    lesion = mapped.study.z_maps[-1]
    z = tifffile.imread(mapped.folder / lesion.file("tif"))
    near, far = (z[round(at * len(z) / SIDE), round(at * len(z) / SIDE)] for at in (60, 160))
    assert near < -8
    assert abs(far) < 2
    # The others' range, which five controls leave wider than two SDs.
    assert lesion.share_below.hidden == pytest.approx(np.mean(z[np.isfinite(z)] < stats.t.ppf(0.025, 4) * 1.2**0.5))
    assert (mapped.folder / lesion.file("png")).read_bytes().startswith(b"\x89PNG")


def test_a_control_is_scored_only_against_the_others(mapped):
    *controls, lesion = mapped.study.z_maps
    assert {each.withheld for each in controls} == {"needs 5 other control subjects at its eccentricities"}
    assert lesion.control_subjects == (5, 5)


def test_a_saved_norm_gives_the_same_map_and_the_map_follows_the_norm(mapped, fields, tmp_path):
    folder, rows = fields
    listed = manifest(folder / "one.csv", rows[6:7], fovea_x=-1900, fovea_y=100)
    other = aocones.map_study(listed, tmp_path, use_points=True, norm=mapped.folder)
    name = other.study.z_maps[0].file("tif")
    np.testing.assert_allclose(tifffile.imread(tmp_path / name), tifffile.imread(mapped.folder / name), atol=0.03)
    picture = tmp_path / other.study.z_maps[0].file("png")
    drawn = picture.read_bytes()
    aocones.report_study(tmp_path, norm=Path(__file__).with_name("norm-1.json"))
    assert picture.read_bytes() != drawn
    aocones.report_study(tmp_path, no_norm=True)
    assert not (tmp_path / name).exists()


def test_the_norm_between_meridians_meets_each_meridians_own():
    found = expected_between_meridians(np.full(4, 3.0), np.array([1, -1, 0, 0]), np.array([0, 0, 1, -1]))
    assert found == pytest.approx([float(expected_density(3, each)) for each in MERIDIANS])


@pytest.fixture(scope="module")
def followed(tmp_path_factory):
    """Four patients with a repeat at the first visit. Three lose a patch, and the last is later only noise."""
    folder, rows, lost = tmp_path_factory.mktemp("visits"), [], []
    for number, radius in enumerate((26, 32, 38, None)):
        scene, random = simulate(Retina(width=170, height=170), seed=number), np.random.default_rng(number)
        first = scene.image.pixels.astype(np.float32)
        later = random.normal(first.mean(), 500, first.shape)
        if radius:
            later = np.where(np.hypot(*(np.indices(first.shape) - 85)) < radius, np.quantile(first, 0.05), first)
            # The cones within 0.8 spacings of the edge are not compared.
            compared = scene.points.xy[(np.abs(scene.points.xy - 84.5) < 85 - 8).all(axis=1)]
            lost.append(100 * np.mean(np.hypot(*(compared - 85).T) < radius))
        images = [(2024, first)] * (3 if number == 0 else 2) + [(2026, later)]
        for copy, (year, pixels) in enumerate(images):
            name, noisy = f"{number}-{copy}.tif", pixels + random.normal(0, 900, first.shape)
            tifffile.imwrite(folder / name, noisy.clip(1, 65535).astype(np.uint16))
            rows.append({"image": name, "subject": f"P{number}", "date": f"{year}-01-01", "um_per_px": 0.5})
    return aocones.compare_study(manifest(folder / "study.csv", rows), folder / "results"), lost


def test_the_rate_follows_the_paired_changes_and_spans_an_eye_that_shows_nothing(followed):
    results, lost = followed
    [rate] = results.cohort.itertuples()
    assert rate.estimate == pytest.approx(results.changes.density_change_percent.mean() / 2, rel=0.01)
    assert rate.estimate == pytest.approx(-np.mean(lost) / 2, rel=0.08)
    assert rate.estimate_if_lost == pytest.approx((3 * rate.estimate - 50) / 4, abs=0.5)
    assert (rate.subjects, rate.unreadable_rows) == (4, 1)
    assert "spans both fits" in " ".join(describe_cohort(results.study.cohort))


def test_same_day_repeats_give_the_repeatability_and_a_trials_size(followed, table):
    results, _ = followed
    density, change = results.repeatability.itertuples()
    assert (density.subjects, density.pairs, change.measure) == (4, 5, "paired change")
    assert density.within_sd_percent < 2
    assert density.icc > 0.8
    sizes = table(results.folder / "trial-sizes.csv")
    assert sizes
    assert all(int(row["subjects_per_arm"]) < int(row["subjects_per_arm_if_lost"]) for row in sizes)
    assert aocones.open_results(results.folder).trial_sizes.equals(results.trial_sizes)


def test_the_report_shows_a_z_score_map_and_its_share_below_the_controls(mapped):
    page, lesion = (mapped.folder / "report.html").read_text("utf-8"), mapped.study.z_maps[-1]
    assert (lesion.label, page.count('alt="Against the controls"')) == ("Lesion.tif", 1)
    assert all(f'href="{lesion.file(ending)}"' in page for ending in ("png", "svg", "tif"))
    assert f"range</dt><dd>{lesion.share_below.hidden:.0%}" in page
