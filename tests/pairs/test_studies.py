"""Pairs in a results folder: their rows, files, corrections, maps and visits."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import roifile
import tifffile
from dark_cones import dimmed
from hypothesis import given
from hypothesis import strategies as st

import aocones
from aocones.core import image as image_module
from aocones.manifest.entry import Entry
from aocones.manifest.pairs import find_dark_fields, find_partners
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.review.worklist import Role, Worklist
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate_pair

CONFOCAL, SPLIT = "S1_Confocal_7.tif", "S1_split_det_7.tif"
FIGURES = ["status", "count", "density_per_mm2", "dark_fraction", "dark_count", "diameter_um", "covered_fraction"]


def edit(results, record, *edits):
    review = ImageReview(results, record, "ana")
    for each in edits:
        review.edit(Edit(**each), review.state()["revision"], None)
    return review


def test_each_image_keeps_its_row_and_both_hold_the_pairs_figures(run, pair, images, tmp_path):
    tifffile.imwrite(images / "S1_avg_7.tif", np.random.default_rng(0).integers(90, 99, (260, 330), np.uint8))
    done = run("count", images, "-o", out := tmp_path / "out", "--um-per-px", 0.5)
    assert (done.status, done.out.count("% dark")) == (0, 1)
    rows = pd.read_csv(out / "summary.csv", index_col="image")
    assert list(rows.loc[CONFOCAL, FIGURES]) == list(rows.loc[SPLIT, FIGURES])
    assert (rows.paired_with[CONFOCAL], sorted(rows.pair_role.dropna())) == (SPLIT, ["duplicate", "lead"])
    truth, row = pair[1], rows.loc[SPLIT]
    assert row["count"] == pytest.approx(len(truth.points), rel=0.03)
    assert row.dark_fraction == pytest.approx(truth.traits.dark_fraction, abs=0.03)
    assert row.diameter_um == pytest.approx(0.5 * truth.traits.diameters_px.mean(), rel=0.05)
    assert row.covered_fraction == pytest.approx(np.sum(np.pi / 4 * truth.traits.diameters_px**2) / 330 / 260, rel=0.1)
    assert rows.status["S1_avg_7.tif"] == "ungradable"
    assert rows.loc["S1_avg_7.tif", ["count", "imaged_density_per_mm2", "density_if_lost_per_mm2"]].isna().all()

    for name in (CONFOCAL, SPLIT):
        cones = pd.read_csv(out / rows.traits_file[name])
        assert np.loadtxt(out / rows.points_file[name], delimiter=",", skiprows=1).shape == (row["count"], 4)
        assert (len(cones), sum(cones["class"] == "dark")) == (row["count"], row.dark_count)
        pd.testing.assert_frame_equal(aocones.open_results(out).cones(name), cones, atol=0.001, check_dtype=False)
    assert run("metrics", out / row.traits_file, "-o", tmp_path / "metrics").status == 0
    assert run("metrics", out, "-o", tmp_path / "metrics").status == 0
    aocones.export_study(out)
    assert len(roifile.roiread(out / "imagej/dark/S1_split_det_7.roi").coordinates()) == row.dark_count

    alone = aocones.count_study(images, tmp_path / "alone", separately=True).summary.set_index("image")
    assert list(alone["count"][[CONFOCAL, SPLIT]]) == list(rows.count_alone[[CONFOCAL, SPLIT]])
    assert "dark_fraction" not in alone


def test_a_pair_is_counted_again_only_when_either_image_changes(pair, images, tmp_path):
    def counted():
        tasks = set()
        aocones.count_study(images, tmp_path / "out", progress=lambda task, *_: tasks.add(task))
        return "Counting" in tasks

    assert [counted(), counted()] == [True, False]
    tifffile.imwrite(images / CONFOCAL, pair[0].image.pixels // 2)
    assert [counted(), counted()] == [True, False]


def test_a_false_pair_is_an_error_if_stated_and_counted_alone_if_only_named(pair, images, tmp_path):
    tifffile.imwrite(images / SPLIT, pair[1].image.pixels[::-1])
    named = aocones.count_study(images, tmp_path / "named")
    assert not named.errors
    assert all(CONFOCAL in note and SPLIT in note for note in named.summary.pair_note)
    assert any("counted alone" in note for note in named.notes)
    (images / "study.csv").write_text(f"image,paired\n{CONFOCAL},{SPLIT}\n{SPLIT},missing.tif\n")
    (error,) = aocones.count_study(images / "study.csv", tmp_path / "stated").errors
    assert f"{CONFOCAL} and" in error


def test_a_paired_image_that_has_no_row_gets_none(images, tmp_path):
    (images / "study.csv").write_text(f"image,paired,um_per_px\n{CONFOCAL},{SPLIT},0.5\n")
    (row,) = aocones.count_study(images / "study.csv", tmp_path / "out").summary.itertuples()
    assert (row.pair_role, row.dark_fraction) == ("lead", pytest.approx(0.3, abs=0.06))


def test_an_unreadable_image_does_not_take_its_partner_with_it(images, tmp_path):
    (images / CONFOCAL).write_bytes(b"II*\0")
    assert list(aocones.count_study(images, tmp_path / "out").summary.status) == ["error", "ok"]


@given(st.permutations(range(9)))
def test_names_pair_whatever_the_order_and_only_within_one_recording(order):
    names = ["a_confocal", "a_SPLIT", "a_avg", "b_avg", "confocal/c", "split/c", "d_confocal", "d_split", "v2/a_split"]
    entries = [Entry(Path(f"{names[at]}.tif"), names[at], columns={"eye": "OS" if at == 7 else "OD"}) for at in order]
    partners = {entries[row].label: each.entry.label for row, each in find_partners(entries).items()}
    assert partners == {
        "a_confocal": "a_SPLIT",
        "a_SPLIT": "a_confocal",
        "confocal/c": "split/c",
        "split/c": "confocal/c",
    }
    assert [entries[row].label for row in find_dark_fields(entries)] == ["a_avg"]


@pytest.mark.parametrize("side", [0, 1])
def test_a_graders_classes_reach_both_rows_and_survive_a_new_count(images, tmp_path, side):
    before = aocones.count_study(images, out := tmp_path / "out", um_per_px=0.5)
    record = read_records(out)[side]
    cones = before.cones(record.entry.label)
    lit, dark = (cones.index[cones["class"] == name].tolist() for name in ("reflective", "dark"))
    edit(
        out,
        record,
        *({"action": "classify", "cone": number, "cone_class": "dark"} for number in lit[:4]),
        {"action": "undo"},
        {"action": "move", "cone": dark[40], "at": (cones.x[dark[40]] + 2, cones.y[dark[40]])},
        {"action": "delete", "cone": dark[0]},
    )
    assert [each.stem for each in Worklist(out, Role("ana")).records.values()] == [record.stem]
    for after in (aocones.report_study(out), aocones.count_study(images, out, um_per_px=0.4)):
        rows = after.summary
        assert list(rows.dark_count) == [len(dark) + 2] * 2
        assert (list(rows.grader), rows.pair_role[side]) == (["ana"] * 2, "lead")
        assert [sum(pd.read_csv(out / name)["class"] == "dark") for name in rows.traits_file] == [len(dark) + 2] * 2
    aocones.export_study(out)
    assert list(pd.read_csv(out / "exports.csv").pair_role) == list(rows.pair_role)


def test_cones_keep_their_classes_when_the_points_file_is_edited(images, tmp_path):
    rows = aocones.count_study(images, out := tmp_path / "out").summary
    is_dark = pd.read_csv(out / rows.traits_file[0])["class"] == "dark"
    cones = pd.read_csv(path := out / rows.points_file[0])
    added = cones[["x", "y"]].iloc[[100]] + 5
    pd.concat([cones[is_dark].iloc[::-1], added]).to_csv(path, index=False, sep=";")
    after = aocones.report_study(out).summary
    assert after[["dark_count", "reflective_count", "unknown_count"]].values.tolist() == [[is_dark.sum(), 0, 1]] * 2


def test_edits_from_before_the_pairing_stay_with_their_image(images, tmp_path):
    alone = aocones.count_study(images, out := tmp_path / "out", separately=True).summary["count"]
    edit(out, read_records(out)[0], {"action": "delete", "cone": 0})
    with pytest.raises(aocones.AOConesError, match="pair"):
        edit(out, read_records(out)[0], {"action": "classify", "cone": 1, "cone_class": "dark"})
    rows = aocones.count_study(images, out).summary
    assert (rows["count"][0], list(rows.pair_role)) == (alone[0] - 1, ["lead", "duplicate"])


def test_finished_work_leads_where_both_images_were_corrected_alone(images, tmp_path):
    aocones.count_study(images, out := tmp_path / "out", separately=True)
    edit(out, read_records(out)[0], {"action": "delete", "cone": 0})
    edit(out, read_records(out)[1], {"action": "accept"})
    results = aocones.count_study(images, out)
    assert list(results.summary.pair_role) == ["duplicate", "lead"]
    assert any("other marks" in note and CONFOCAL in note for note in results.notes)


def test_an_image_that_was_rejected_alone_is_not_paired(images, tmp_path):
    alone = aocones.count_study(images, out := tmp_path / "out", separately=True).summary["count"]
    edit(out, read_records(out)[0], {"action": "ungradable", "reason": "blur"})
    rows = aocones.count_study(images, out).summary
    assert (list(rows.status), rows["count"][1], "pair_role" in rows) == (["ungradable", "ok"], alone[1], False)


def test_two_subjects_are_no_pair(images, tmp_path):
    (images / "study.csv").write_text(f"image,paired,subject\n{CONFOCAL},{SPLIT},B\n{SPLIT},,C\n")
    (error,) = aocones.count_study(images / "study.csv", tmp_path / "out").errors
    assert "subject B and subject C" in error


def test_a_pair_is_one_place_among_the_controls(tmp_path):
    lines = []
    for subject in range(7):
        for name, scene in zip(
            ("confocal", "split"),
            simulate_pair(Retina(width=130, height=130, spacing_px=12 + subject / 3), seed=subject),
            strict=True,
        ):
            tifffile.imwrite(tmp_path / f"{subject}_{name}.tif", scene.image.pixels)
            lines.append(f"{subject}_{name}.tif,S{subject},control,1mm,0.5")
    (tmp_path / "study.csv").write_text("\n".join(["image,subject,group,eccentricity,um_per_px", *lines]))
    results = aocones.count_study(tmp_path / "study.csv", tmp_path / "out", workers=2)
    assert list(results.summary.pair_role).count("lead") == 7
    assert "(7 pairs)" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert (tmp_path / "out/figures/density-eccentricity.svg").is_file()


def test_stitched_tiles_give_maps_and_windows_of_dark_cones(tmp_path):
    made = aocones.simulate_study(
        tmp_path / "eye", modality="pair", width=620, height=620, spacing_px=12, dark_cones=0.2, tile_px=300, seed=5
    )
    aocones.stitch_study(made.folder / "tiles/manifest.csv", tmp_path / "stitched", workers=1)
    mapped = aocones.map_study(
        tmp_path / "stitched",
        out := tmp_path / "out",
        eye="OD",
        fovea=(260, 260),
        eccentricities="0.06mm",
        window_um=80,
    )
    rows = mapped.summary[mapped.summary.pair_role == "lead"]
    assert list(rows.dark_fraction) == pytest.approx([0.2] * 5, abs=0.08)
    assert {"dark_fraction", "diameter_um", "pair_role"} <= set(mapped.profiles)
    true_um = pd.read_csv(made.folder / "simulated-split-5.csv").diameter_um.mean()
    for name, truth in (("dark", pytest.approx(0.2, abs=0.04)), ("diameter", pytest.approx(true_um, rel=0.06))):
        assert np.nanmean(tifffile.imread(out / f"maps/piece-1_split.ome-{name}.tif")) == truth


def test_a_pair_too_large_to_hold_whole_gives_the_same_figures(images, tmp_path, monkeypatch):
    whole = aocones.count_study(images, tmp_path / "whole").summary
    monkeypatch.setattr(image_module, "LARGEST_WHOLE", 10_000)
    huge = aocones.count_study(images, tmp_path / "huge", workers=1).summary
    assert all(record.is_reduced for record in read_records(tmp_path / "huge"))
    for name in ("count", "dark_fraction", "diameter_px"):
        assert list(huge[name]) == pytest.approx(list(whole[name]), rel=0.04)


@pytest.fixture
def visits(tmp_path):
    """By the second visit, a quarter of the cones have gone dark."""
    confocal, split = simulate_pair(Retina(spacing_px=12, dark_cones=0), seed=5)
    chosen = np.random.default_rng(0).random(len(split.points)) < 0.25
    later = dimmed(confocal.image.pixels, split.points.xy, split.sizes, chosen, "by a Gaussian")
    for visit, first, part in ((1, confocal.image.pixels, np.s_[:380, :380]), (2, later, np.s_[13:, 9:])):
        tifffile.imwrite(tmp_path / f"{visit}_confocal.tif", first[part])
        tifffile.imwrite(tmp_path / f"{visit}_split.tif", split.image.pixels[part])

    def compare(*names):
        (tmp_path / "study.csv").write_text(
            "\n".join(["image,subject,visit", *(f"{name}.tif,S1,{name[0]}" for name in names)])
        )
        return aocones.compare_study(tmp_path / "study.csv", tmp_path / "out")

    return compare


def test_cones_that_went_dark_are_told_from_cones_that_went(visits):
    results = visits("1_confocal", "1_split", "2_confocal", "2_split")
    (change,) = results.changes.itertuples()
    assert (change.verdict, list(results.summary.verdict[2:])) == ("no_change", ["no_change"] * 2)
    assert change.dark_fraction_after - change.dark_fraction_before == pytest.approx(0.25, abs=0.05)
    assert sum(pd.read_csv(results.folder / change.darkening_file).change == "went_dark") == change.went_dark
    assert "dark before" in change.message


def test_a_pair_is_compared_with_a_lone_image_by_that_images_modality(visits):
    (change,) = visits("1_split", "2_confocal", "2_split").changes.itertuples()
    assert (change.after, change.verdict) == ("2_split.tif", "no_change")


def test_dark_cones_are_not_lost_because_the_later_visit_has_no_split_image(pair):
    before = aocones.detect(pair[0].image, paired=pair[1].image)
    assert aocones.compare_visits(before, pair[0].image.pixels[7:, 5:]).verdict != "loss"
