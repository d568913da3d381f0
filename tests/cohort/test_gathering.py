"""Which rows enter a cohort's figures, and with what values."""

import shutil

import cv2
import numpy as np
import pytest
import tifffile

import aocones
from aocones.formats.tables.writing import encode_table
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate, simulate_pair


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """Four patients, each with a confocal and a split image. The last is out of focus. One image names no subject."""
    folder, rows = tmp_path_factory.mktemp("pairs"), []
    for number, subject in enumerate(("A", "B", "C", "D", "")):
        scenes = simulate_pair(Retina(width=128, height=128), seed=number)
        for modality, scene in zip(("confocal", "split_det"), scenes, strict=True):
            pixels = cv2.GaussianBlur(scene.image.pixels, (0, 0), 12) if subject == "D" else scene.image.pixels
            tifffile.imwrite(folder / (name := f"eye{number}_{modality}_1.tif"), pixels)
            group = ("rp", "RP", "", "RP", "")[number] or ("RP" if subject and modality == "confocal" else "")
            rows.append({"image": name, "subject": subject, "group": group, "um_per_px": 0.6, "eccentricity_mm": 1})
    (folder / "study.csv").write_bytes(encode_table(rows))
    return aocones.count_study(folder / "study.csv", folder / "results")


def test_a_pair_is_one_row_and_an_ungradable_eye_may_have_lost_its_cones(results):
    [row] = results.cohort.itertuples()
    clear = results.summary.query("subject in ['A', 'B', 'C'] and pair_role == 'lead'").density_per_mm2
    assert (row.group, row.subjects, row.eyes, row.unreadable_rows) == ("rp", 4, 4, row.rows - 3)
    assert (row.estimate, row.estimate_if_lost) == pytest.approx((clear.mean(), clear.sum() / 4), rel=0.01)
    assert row.low < clear.sum() / 4
    assert results.study.cohort.notes == ("The groups' figures leave out the images that name no subject (2).",)


def test_a_graders_rejection_settles_an_eye_which_is_then_counted_as_left_out(results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "results")
    for record in read_records(folder):
        if record.entry.subject == "D":
            ImageReview(folder, record, "grader").edit(Edit(action="ungradable", reason="blur"), 0, None)
    [row] = aocones.open_results(folder).cohort.itertuples()
    assert (row.subjects, row.unreadable_rows) == (3, 0)
    assert row.left_out_rows > 0
    assert row.estimate_if_lost == pytest.approx(row.estimate, rel=0.01)


def test_the_overlaps_of_stitched_tiles_give_a_within_subject_sd(tmp_path, table):
    pixels, random = simulate(Retina(width=360, height=160), seed=5).image.pixels, np.random.default_rng(0)
    (tmp_path / "tiles").mkdir()
    for left in (0, 90, 180):
        tile = pixels[:, left : left + 180] + random.normal(0, 4000, (160, 180))
        tifffile.imwrite(tmp_path / f"tiles/confocal_{left:04}.tif", tile.clip(1, 65535).astype(np.uint16))
    stitched = aocones.stitch_study(tmp_path / "tiles", tmp_path / "a").folder
    for name in "bc":
        shutil.copytree(stitched, tmp_path / name)
    (tmp_path / "study.csv").write_bytes(encode_table([{"image": name, "subject": name} for name in "abc"]))
    [row] = aocones.count_study(tmp_path / "study.csv", tmp_path / "results").repeatability.itertuples()
    differences = np.array([float(each["difference_percent"]) for each in table(stitched / "overlaps.csv")])
    assert (row.measure, row.subjects, row.pairs) == ("count in tile overlaps", 3, 6)
    assert 0 < row.within_sd_percent == pytest.approx(np.sqrt(np.mean(differences**2) / 2))
