"""The same regions at every visit, against counts of the cones that were drawn."""

import numpy as np
import pytest
import roifile
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path as Polygon

import aocones
from aocones.core.detection import Areas
from aocones.detection.marked import cones_from_marks, judged
from aocones.publish.changes import following, matching
from aocones.simulation.packing import Topography, pack
from aocones.visits.places import squares_in_outlines
from aocones.visits.zones import Zones

SHIFT = np.array([14, -9])


def rectangle(name, left, top, right, bottom):
    return roifile.ImagejRoi(roitype=roifile.ROI_TYPE.RECT, name=name, left=left, top=top, right=right, bottom=bottom)


def last_visit(results):
    return results.regions.groupby("region", sort=False).nth(-1).set_index("region")


@pytest.fixture(scope="module")
def survivors(mosaic):
    """A fifth of the cones right of x = 140 have gone."""
    return mosaic.cones[(mosaic.cones[:, 0] < 140) | (np.random.default_rng(0).random(len(mosaic.cones)) > 0.2)]


@pytest.fixture(scope="module")
def sampled(follow, mosaic, first, survivors):
    later = mosaic.picture(survivors + SHIFT, 1)
    return follow(first, later, fovea=(140, 110), eccentricities="0.035mm", window_um=40)


@pytest.mark.parametrize(
    ("region", "depths"),
    [
        ("nasal 0.035 mm", lambda x, y: (40 - abs(x - 70), 40 - abs(y))),
        ("temporal 0.035 mm", lambda x, y: (40 - abs(x + 70), 40 - abs(y))),
        ("nasal", lambda x, y: (np.tan(np.pi / 8) * x - abs(y), 118 - x)),
        ("ring 0 to 0.1 mm", lambda x, y: (x + 132, 118 - x, y + 93, 102 - y)),
    ],
)
def test_a_region_follows_the_cones_that_lie_in_it(sampled, mosaic, survivors, region, depths):
    """`depths` says how far a place is inside each side of the region. Its edge is drawn in squares of 2 px."""
    before, after = (np.min(depths(*(xy - (140, 110)).T), axis=0) for xy in (mosaic.cones, survivors))
    row = last_visit(sampled).loc[region]
    assert np.sum(before > 1.5) <= row["cones_at_first_visit"] <= np.sum(before > -1.5)
    before, after = np.sum(before > 0), np.sum(after > 0)
    assert row["density_change_percent"] == pytest.approx(100 * (after / before - 1), abs=4)
    now = row["cones_at_first_visit"] * (1 + row["density_change_percent"] / 100)
    assert row["density_per_mm2"] == pytest.approx(now / (row["area_px"] * 0.0005**2))
    assert row["verdict"] == ("loss" if after < before else "no_change")


def test_the_table_has_a_row_for_each_region_and_visit(sampled, table):
    rows = table(sampled.folder / "regions.csv")
    assert [row["date"] for row in rows] == ["2021-01-15", "2022-01-15"] * len({row["region"] for row in rows})
    assert list(aocones.open_results(sampled.folder).regions["region"]) == [row["region"] for row in rows]


def test_a_region_drawn_on_a_later_image_is_measured_on_the_same_retina(sampled, run, mosaic, survivors, tmp_path):
    # In the first image these lie either side of x = 140.
    rois = [rectangle("=spared", 54, 20, 154, 180), rectangle("thinned", 154, 20, 254, 180)]
    roifile.roiwrite(tmp_path / "YEAR1a RoiSet.zip", rois)
    assert run("compare", sampled.folder, "--regions", tmp_path).status == 0
    (tmp_path / "YEAR1a RoiSet.zip").unlink()
    rows = last_visit(aocones.compare_study(sampled.folder))
    before, after = (np.sum((abs(xy - (190, 109)) < (50, 80)).all(axis=1)) for xy in (mosaic.cones, survivors))
    assert list(rows.loc[["=spared", "thinned"], "verdict"]) == ["no_change", "loss"]
    assert rows.loc["thinned", "density_change_percent"] == pytest.approx(100 * (after / before - 1), abs=3)
    assert rows.loc["thinned", "area_px"] == pytest.approx(100 * 160, rel=0.03)
    assert "nasal 0.035 mm" in rows.index
    assert "'=spared" in (sampled.folder / "regions.csv").read_text("utf-8")


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"not a selection", "damaged"), (roifile.ImagejRoi(roitype=roifile.ROI_TYPE.LINE, x2=9).tobytes(), "a line")],
)
def test_a_file_without_areas_is_refused_by_name(sampled, tmp_path, content, cause):
    (tmp_path / "mine.roi").write_bytes(content)
    with pytest.raises(aocones.AOConesError, match=rf"mine\.roi.*{cause}"):
        aocones.compare_study(sampled.folder, regions=tmp_path / "mine.roi")


def test_what_could_belong_to_several_images_is_refused(follow, first, tmp_path):
    rectangle("a", 0, 0, 50, 50).tofile(tmp_path / "mine.roi")
    with pytest.raises(aocones.AOConesError, match=r"mine\.roi.*name it after the image"):
        follow([first, first], first, regions=tmp_path / "mine.roi")
    with pytest.raises(aocones.AOConesError, match="fovea_x"):
        follow([first, first], first, fovea=(5, 5))


@given(st.lists(st.tuples(st.floats(-20, 120), st.floats(-20, 120)), min_size=3, max_size=7), st.integers(1, 5))
def test_an_outline_holds_the_squares_whose_centres_it_holds(corners, cell):
    zones, outline = Zones(np.zeros((25, 30), np.uint8), cell), np.array(corners) + np.pi / 10
    wanted = Polygon(outline).contains_points(zones.centres).reshape(zones.shape)
    assert np.count_nonzero(squares_in_outlines(zones, [outline]) != wanted) <= 2


def test_a_visit_that_misses_the_lesion_is_left_out_and_not_the_lesion(follow, mosaic, first):
    results = follow(first, mosaic.picture(mosaic.cones, 1)[:, :190], mosaic.picture(mosaic.outside((225, 110), 35), 2))
    _, middle, last = results.regions.itertuples()
    assert (middle.verdict, np.isnan(middle.density_per_mm2)) == ("cannot_tell", True)
    assert last.density_change_percent == pytest.approx(-100 * np.pi * 35**2 / (206 * 266), rel=0.2)


def test_a_visit_that_is_left_out_still_tells_of_the_loss_that_it_shows(follow, mosaic, first):
    left = mosaic.outside((60, 110), 30)
    both = left[np.hypot(*(left - (225, 110)).T) > 35]
    results = follow(first, mosaic.picture(left, 1)[:, :170], mosaic.picture(both, 2))
    _, middle, _ = results.regions.itertuples()
    assert list(results.changes["verdict"]) == ["loss", "loss"]
    assert (middle.verdict, np.isnan(middle.density_per_mm2)) == ("loss", True)


@pytest.mark.parametrize("in_pieces", ["first", "later"])
def test_a_visit_in_two_pieces_loses_neither(follow, mosaic, first, in_pieces):
    later = mosaic.picture(mosaic.cones[np.hypot(abs(mosaic.cones[:, 0] - 140) - 72, mosaic.cones[:, 1] - 110) > 36], 1)
    visits = {"first": first, "later": later}
    visits[in_pieces] = [visits[in_pieces][:, :140], visits[in_pieces][:, 140:]]
    results = follow(*visits.values())
    assert list(results.changes["verdict"]) == ["loss", "loss"]
    assert results.lesions["area_px"].sum() == pytest.approx(2 * np.pi * 36**2, rel=0.12)
    assert results.changes["map_file"].nunique() == 2


def test_the_foveal_centre_is_borrowed_from_the_visit_that_shows_it(follow, mosaic):
    shape, centre = (420, 420), np.array([200, 215])
    cones = pack(np.random.default_rng(0), Topography(shape, tuple(centre), 5.5, 9.5), 0.2)
    first, later = (mosaic.picture(cones + shift, 0, shape, width=1.2) for shift in (0, SHIFT))
    results = follow(first[:, :190], later)
    (eye,) = results.study.eyes
    assert (eye.fovea_from, [eye.fovea.x, eye.fovea.y]) == ("year1a.tif", pytest.approx(centre, abs=12))
    assert "temporal" in set(results.regions["region"])


def test_a_centre_given_at_any_visit_is_moved_to_the_first(follow, mosaic, first):
    columns = {"fovea_x": ["", 100 + SHIFT[0]], "fovea_y": ["", 80 + SHIFT[1]]}
    row = follow(first, mosaic.picture(mosaic.cones + SHIFT, 1), columns=columns).regions.iloc[0]
    assert (row["fovea_source"], [row["fovea_x"], row["fovea_y"]]) == ("given", pytest.approx([100, 80], abs=0.5))


def test_only_an_eye_that_something_has_touched_is_compared_again(mosaic, first, tmp_path, monkeypatch):
    for name, pixels in {"a0": first, "a1": mosaic.picture(mosaic.cones, 1), "b0": first.T, "b1": first.T}.items():
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels)
    rows = [f"{eye}{visit}.tif,{eye},{visit}" for eye in "ab" for visit in (0, 1)]
    (tmp_path / "study.csv").write_text("\n".join(["image,subject,visit", *rows]))
    results, measure, shapes = (
        aocones.compare_study(tmp_path / "study.csv", tmp_path / "out"),
        following.measure_aligned,
        [],
    )
    monkeypatch.setattr(
        following, "measure_aligned", lambda *pair: shapes.append(pair[0].pixels.shape) or measure(*pair)
    )
    files = sorted(results.folder.rglob("*"))
    assert (aocones.report_study(results.folder).changes.equals(results.changes), shapes) == (True, [])
    (results.folder / results.changes["map_file"][1]).unlink()
    aocones.report_study(results.folder)
    assert (shapes, sorted(results.folder.rglob("*"))) == ([first.T.shape], files)


def test_an_eye_of_many_places_registers_each_image_with_few_others(follow, mosaic, monkeypatch):
    shape, align, tries = (100, 100), matching.align, []
    monkeypatch.setattr(matching, "align", lambda *pair: tries.append(1) or align(*pair))
    places = [pack(np.random.default_rng(at), Topography(shape, (-900, 0), 9, 10), 0.35) for at in range(12)]
    results = follow(*([mosaic.picture(xy + 6 * at, at, shape) for xy in places] for at in (0, 1)))
    assert [name[5] for name in results.changes["before"]] == [name[5] for name in results.changes["after"]]
    # Each against every other would be 342.
    assert len(tries) < 120


def test_montages_that_stitching_has_bent_by_many_cones_are_paired_throughout():
    rng, shape = np.random.default_rng(0), (400, 6000)
    columns, rows = np.mgrid[1:499, 6:32].reshape(2, -1)
    cones = 12 * np.column_stack([columns + rows % 2 / 2, 0.866 * rows]) + rng.normal(0, 1.3, (len(rows), 2))
    bent = cones + rng.normal(0, 0.4, cones.shape) + np.outer(60 * np.sin(cones[:, 0] / 600), (0, 1))
    everywhere = Areas(*[np.ones((100, 1500), bool)] * 2, cell=4)
    visits = (judged(cones_from_marks(xy), everywhere, shape, None, accepted=True) for xy in (cones, bent))
    error = aocones.compare_visits(*visits).registration.warp.forward(cones) - bent
    assert np.quantile(np.hypot(*error.T), 0.99) < 3


def test_a_further_visit_keeps_the_regions_until_their_image_changes(follow, mosaic, first, tmp_path):
    rectangle("mine", 20, 20, 120, 120).tofile(tmp_path / "mine.roi")
    results = follow(
        first, first, regions=tmp_path / "mine.roi", fovea=(140, 110), eccentricities="0.03mm", window_um=30
    )
    manifest = results.folder.with_name("study.csv")
    tifffile.imwrite(manifest.with_name("more.tif"), mosaic.picture(mosaic.cones, 2))
    manifest.write_text(manifest.read_text() + "\nmore.tif,S1,OD,2023-01-15")
    again = aocones.compare_study(manifest, results.folder, um_per_px=0.5)
    assert list(again.regions["region"][::3]) == list(results.regions["region"][::2])
    assert {"mine", "nasal 0.03 mm"} < set(again.regions["region"])
    tifffile.imwrite(manifest.with_name("year0a.tif"), first[10:, 10:])
    moved = aocones.compare_study(manifest, results.folder, um_per_px=0.5)
    assert (set(moved.regions["region"]), sum("dropped" in note for note in moved.notes)) == ({"whole", "windows"}, 2)


def test_an_image_that_is_compared_with_nothing_and_a_centre_off_the_image_are_named(follow, first):
    columns = {"site": ["A", "A", "B"], "fovea_x": [5000, "", ""], "fovea_y": [50, "", ""]}
    notes = " ".join(follow(first, first, first, columns=columns).notes)
    assert ("modality as year2a.tif" in notes, "outside year0a.tif" in notes) == (True, True)
