"""`aocones stitch`, and the commands that take its folder."""

import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
import tifffile
from scipy.spatial import KDTree

import aocones
from aocones.formats.images.pyramids import BAND_ROWS, encode_pyramid
from aocones.results.grading.logs import Edit
from aocones.results.run import read_records
from aocones.review.image_review import ImageReview
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.simulation.tiles import Tiling, cut_tiles

CORNERS = (0, 0), (0, 200), (200, 0), (200, 200)


@pytest.fixture(scope="module")
def eye():
    return simulate(Retina(width=500, height=500, dark_cones=0), seed=5)


def write_tiles(folder, pixels, modality="confocal", alter=lambda number, tile: tile):
    """Four tiles that cover the eye exactly."""
    folder.mkdir(exist_ok=True)
    for number, (top, left) in enumerate(CORNERS, 1):
        tile = alter(number, pixels[top : top + 300, left : left + 300].copy())
        tifffile.imwrite(folder / f"S1_{modality}_OD_{number:04}_ref_7.tif", tile)
    return folder


@pytest.fixture
def tiles(eye, tmp_path):
    return write_tiles(tmp_path / "tiles", eye.image.pixels)


def edit_table(folder, row, **cells):
    table = pd.read_csv(folder / "tiles.csv", dtype=object)
    table.loc[row, list(cells)] = list(map(str, cells.values()))
    table.to_csv(folder / "tiles.csv", index=False, sep=";")


def stages_of(*arguments, **keywords):
    seen = set()
    return aocones.stitch_study(*arguments, progress=lambda task, *_: seen.add(task), **keywords), seen


def test_the_command_gives_the_eye_back_with_its_scale_and_its_cones(run, eye, tiles, tmp_path, table):
    outcome = run("stitch", tiles, "-o", out := tmp_path / "out", "--um-per-px", 0.5)
    assert (outcome.status, "one piece" in outcome.out) == (0, True)
    places = np.array([(float(row["x"]), float(row["y"])) for row in table(out / "tiles.csv")])
    assert places - places[0] == pytest.approx(np.array(CORNERS)[:, ::-1], abs=0.3)
    montage, (left, top) = aocones.read_image(out / "piece-1_confocal.ome.tif"), np.rint(places[0] - 149.5).astype(int)
    assert montage.um_per_px == 0.5
    inner = montage.pixels[top : top + 500, left : left + 500][5:495, 5:495]
    assert np.corrcoef(inner.ravel(), eye.image.pixels[5:495, 5:495].ravel())[0, 1] > 0.995
    (row,), uncut = table(out / "summary.csv"), aocones.detect(eye.image, um_per_px=0.5)
    assert (row["status"], row["eye"], row["modality"]) == ("ok", "OD", "confocal")
    assert int(row["count"]) == pytest.approx(uncut.count, rel=0.005)
    assert float(row["density_per_mm2"]) == pytest.approx(uncut.density_per_mm2, rel=0.005)
    assert all(abs(float(each["difference_percent"])) < 5 for each in table(out / "overlaps.csv"))


def test_no_cone_is_doubled_or_dropped_at_a_seam(tmp_path):
    scene = simulate(Retina(width=760, height=760, dark_cones=0, noise=0.03), seed=2)
    cut = list(cut_tiles([scene.image.pixels], Tiling(tile_px=220, eye_motion_px=1.5, blur_px=0.3, noise=0.05), 1))
    for number, tile in enumerate(cut):
        tifffile.imwrite(tmp_path / f"{number:02}.tif", tile.pixels[0])
    made = aocones.stitch_study(tmp_path, tmp_path / "out")
    placed, true = made.tiles[["x", "y"]].to_numpy() @ (1, 1j), np.array([tile.centre for tile in cut]) @ (1, 1j)
    found = np.polyval(np.polyfit(placed, true, 1), made.detection(0).points.xy @ (1, 1j))
    marks, inner = KDTree(np.column_stack([found.real, found.imag])), (np.abs(scene.points.xy - 380) < 290).all(axis=1)
    cones = KDTree(scene.points.xy).query(marks.data)[1]
    marked = np.bincount(cones, minlength=len(inner))[inner]
    assert len(marked) > 3000
    assert np.mean(marked != 1) < 0.004


@pytest.mark.parametrize("fault", ["blur", "shadow"])
def test_a_neighbour_fills_in_for_a_tiles_fault(eye, tmp_path, fault):
    def spoil(number, tile):
        if number == 1:
            patch = np.s_[40:160, 205:300]
            tile[patch] = cv2.GaussianBlur(tile, (0, 0), 8)[patch] // (1 if fault == "blur" else 5)
        return tile

    made = aocones.stitch_study(write_tiles(tmp_path / "tiles", eye.image.pixels, alter=spoil), tmp_path / "out")
    assert made.detection(0).count == pytest.approx(aocones.detect(eye.image).count, rel=0.005)
    assert made.detection(0).gradable_fraction > 0.995


def test_a_lesion_across_a_seam_stays_empty_retina(eye, tmp_path):
    pixels, lesion = eye.image.pixels.copy(), np.hypot(*(np.indices((500, 500)) - 250)) < 90
    pixels[lesion] = np.quantile(pixels, 0.1) + np.random.default_rng(0).normal(0, 200, lesion.sum())
    made = aocones.stitch_study(write_tiles(tmp_path / "tiles", pixels), tmp_path / "out")
    found = made.detection(0)
    assert made.pieces == 1
    assert np.hypot(*(found.points.xy - 250).T).min() > 80
    assert found.areas.imaged_px == pytest.approx(500 * 500, rel=0.005)


def test_modalities_are_placed_as_one_and_dark_field_is_not_counted(eye, tiles, tmp_path):
    write_tiles(tiles, np.gradient(eye.image.pixels.astype(np.float32), axis=1), "Split_Det")
    write_tiles(tmp_path / "more", cv2.GaussianBlur(eye.image.pixels, (0, 0), 9), "avg")
    made = aocones.stitch_study([tiles, tmp_path / "more"], tmp_path / "out")
    assert len(made.tiles) == 4
    assert [path.name for path in made.montages] == [
        f"piece-1_{name}.ome.tif" for name in ("confocal", "split", "dark-field")
    ]
    assert len({aocones.read_image(path).shape for path in made.montages}) == 1
    assert list(made.summary["modality"]) == ["confocal", "split"]
    (dark_field,) = aocones.count_study(made.montages[2], tmp_path / "dark").summary.itertuples()
    assert (dark_field.status, np.isnan(dark_field.count), "shows no cones" in dark_field.message) == (
        "ungradable",
        True,
        True,
    )


def test_bad_tiles_get_a_row_and_a_stranger_stays_apart(run, tiles, tmp_path, table):
    (tiles / "broken.tif").write_bytes(b"II*\0 and no more")
    tifffile.imwrite(tiles / "blank.tif", np.full((200, 200), 7, np.uint8))
    tifffile.imwrite(
        tiles / "=stranger_confocal.tif", stranger := simulate(Retina(width=210, height=200), seed=9).image.pixels
    )
    outcome = run("stitch", tiles, "-o", tmp_path / "out")
    rows = {row["image"]: row for row in table(tmp_path / "out/tiles.csv")}
    assert (outcome.status, "2 pieces" in outcome.out) == (1, True)
    assert [(rows[name]["status"], rows[name]["x"]) for name in ("broken.tif", "blank.tif")] == [("error", "")] * 2
    assert "broken.tif" in rows["broken.tif"]["message"]
    assert (rows["'=stranger_confocal.tif"]["piece"], rows["'=stranger_confocal.tif"]["status"]) == ("2", "alone")
    assert np.array_equal(aocones.read_image(tmp_path / "out/piece-2_confocal.ome.tif").pixels, stranger)


def test_a_second_run_redoes_only_what_changed(tiles, tmp_path, monkeypatch):
    first, _ = stages_of(tiles, out := tmp_path / "out")
    monkeypatch.setattr("aocones.study.stitch.counting.find_candidates", None)
    again, stages = stages_of(tiles, out)
    assert not stages & {"Counting tiles", "Joining tiles", "Counting"}
    assert again.notes == first.notes
    montage = first.montages[0].read_bytes()
    first.montages[0].unlink()
    assert stages_of(tiles, out)[0].montages[0].read_bytes() == montage


def test_a_run_that_was_stopped_goes_on_to_the_same_result(tiles, tmp_path):
    def stop(task, done, total):
        if (task, done) == ("Counting tiles", 3):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        aocones.stitch_study(tiles, tmp_path / "stopped", progress=stop)
    assert len(list(tmp_path.glob("stopped/tile-counts/*.npz"))) == 3
    resumed, whole = (
        aocones.stitch_study(tiles, tmp_path / name, workers=workers)
        for name, workers in (("stopped", 1), ("whole", 2))
    )
    pd.testing.assert_frame_equal(resumed.tiles, whole.tiles)
    assert resumed.montages[0].read_bytes() == whole.montages[0].read_bytes()


def test_a_tile_is_excluded_in_the_table_until_that_is_undone(tiles, tmp_path):
    whole = aocones.stitch_study(tiles, out := tmp_path / "out").summary["count"][0]
    edit_table(out, 3, exclude="Yes")
    for _ in range(2):
        made = aocones.stitch_study(tiles, out)
        assert list(made.tiles["status"]) == ["joined"] * 3 + ["excluded"]
        assert made.summary["count"][0] == pytest.approx(0.84 * whole, rel=0.03)
    edit_table(out, 3, exclude="")
    assert aocones.stitch_study(tiles, out).summary["count"][0] == whole


def test_an_edit_that_is_saved_during_a_run_is_kept(tiles, tmp_path):
    aocones.stitch_study(tiles, out := tmp_path / "out")
    edit_table(out, 3, exclude="yes")

    def edit_again(task, done, total):
        if (task, done) == ("Writing montages", 0):
            edit_table(out, 2, exclude="x")
            saved.append((out / "tiles.csv").read_bytes())

    saved = []
    made = aocones.stitch_study(tiles, out, progress=edit_again)
    (kept,) = (path for path in out.glob("tiles*") if path.is_file() and path.read_bytes() == saved[0])
    assert any(kept.name in note for note in made.notes)


def test_a_tile_goes_where_the_table_puts_it_and_stays_there(tiles, tmp_path):
    tifffile.imwrite(tiles / "T_confocal.tif", simulate(Retina(width=200, height=200), seed=9).image.pixels)
    first = aocones.stitch_study(tiles, out := tmp_path / "out").tiles
    edit_table(out, 4, piece=1, x=first["x"][0] - 270, y=first["y"][0] + 10)
    for scale in (None, 0.5):
        made = aocones.stitch_study(tiles, out, um_per_px=scale)
        table = made.tiles
        assert (made.pieces, table["status"][4], table["beside"][4]) == (1, "given", table["image"][0])
        assert (table["x"][4] - table["x"][0], table["y"][4] - table["y"][0]) == pytest.approx((-270, 10), abs=0.3)
    assert not list(out.glob("piece-2*"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"exclude": "maybe"}, "line 3: exclude must be"),
        ({"x": "left"}, "expected a number"),
        ({"beside": "a.tif"}, "all of beside"),
    ],
)
def test_a_table_that_is_unclear_is_refused_and_kept(tiles, tmp_path, cells, message):
    aocones.stitch_study(tiles, out := tmp_path / "out")
    edit_table(out, 1, **cells)
    typed = (out / "tiles.csv").read_bytes()
    with pytest.raises(aocones.AOConesError, match=message):
        aocones.stitch_study(tiles, out)
    assert (out / "tiles.csv").read_bytes() == typed


def test_the_table_survives_what_people_do_to_it_in_a_spreadsheet(tiles, tmp_path):
    first = aocones.stitch_study(tiles, out := tmp_path / "out").tiles
    edit_table(out, 3, x=first["x"][3] + 40, Notes="=moved")
    assert any("overrules" in note for note in aocones.stitch_study(tiles, out).notes)
    table = pd.read_csv(out / "tiles.csv")[["image", "status", "Notes"]][::-1]
    table.loc[0, "status"] = "Excluded"
    table.to_csv(out / "tiles.csv", index=False)
    made = aocones.stitch_study(tiles, out).tiles
    assert list(made["status"]) == ["excluded", "joined", "joined", "given"]
    assert (made["x"][3] - made["x"][2], made["Notes"][3]) == (pytest.approx(240, abs=0.5), "'=moved")
    assert not list(out.glob("*.kept-*"))
    made[1:].to_csv(out / "tiles.csv", index=False)
    with pytest.raises(aocones.AOConesError, match="no row for S1_confocal_OD_0001"):
        aocones.stitch_study(tiles, out)


def test_an_overview_or_an_old_montage_among_the_tiles_is_left_out(eye, tiles, tmp_path):
    tifffile.imwrite(tiles / "overview.tif", eye.image.pixels[::2, ::2])
    tifffile.imwrite(tiles / "old_confocal.tif", np.tile(eye.image.pixels, (1, 2)))
    made = aocones.stitch_study(tiles, tmp_path / "out")
    assert (made.pieces, len(made.errors), list(made.tiles["status"]).count("joined")) == (1, 2, 4)


def test_a_wrong_field_size_gives_no_scale_and_does_not_enlarge_the_montage(tiles, tmp_path):
    (tmp_path / "p.csv").write_text("video,x,y,fov\n1,0,0,1\n2,1,0,1\n3,0,1,1.5\n4,1,1,1.5\n")
    made = aocones.stitch_study(tiles, tmp_path / "out", positions=tmp_path / "p.csv", um_per_px=0.5)
    assert list(made.tiles["magnification"]) == pytest.approx([1] * 4, abs=0.01)
    assert made.summary["density_per_mm2"].isna().all()


def test_adding_positions_later_keeps_the_montage_and_its_edits(tiles, tmp_path):
    made = aocones.stitch_study(tiles, out := tmp_path / "out")
    ImageReview(out, read_records(out)[0], "ann").edit(Edit(action="delete", cone=100), 0, None)
    (tmp_path / "p.csv").write_text("video,x,y\n1,5,0\n2,0,0\n3,0,1\n4,1,1\n")
    again = aocones.stitch_study(tiles, out, positions=tmp_path / "p.csv", um_per_px=0.5)
    assert again.summary["count"][0] == made.summary["count"][0] - 1


def test_one_fovea_is_never_given_to_several_pieces(tiles, tmp_path):
    tifffile.imwrite(tiles / "T_confocal.tif", simulate(Retina(width=200, height=200), seed=9).image.pixels)
    made = aocones.stitch_study(tiles, tmp_path / "out", um_per_px=0.5)
    with pytest.raises(aocones.AOConesError, match="a place in one piece"):
        aocones.map_study(made, tmp_path / "map", fovea=(100, 100))
    assert aocones.map_study(made.montages[0], tmp_path / "map", fovea=(100, 100)).summary["fovea_x"][0] == 100


def test_the_scale_is_withheld_if_the_tiles_differ_in_it_unsaid(eye, tmp_path):
    tifffile.imwrite(tmp_path / "fine.tif", eye.image.pixels[:300, :300])
    tifffile.imwrite(
        tmp_path / "wide.tif", cv2.resize(eye.image.pixels[50:, 50:], (300, 300), interpolation=cv2.INTER_AREA)
    )
    made = aocones.stitch_study([tmp_path / "fine.tif", tmp_path / "wide.tif"], tmp_path / "unsaid", um_per_px=0.5)
    assert made.pieces == 1
    assert made.summary["density_per_mm2"].isna().all()
    assert any("has no scale" in note for note in made.notes)
    (tmp_path / "list.csv").write_text("image,um_per_px\nfine.tif,0.5\nwide.tif,0.75\n")
    density = aocones.stitch_study(tmp_path / "list.csv", tmp_path / "said").summary["density_per_mm2"][0]
    assert density == pytest.approx(aocones.detect(eye.image, um_per_px=0.5).density_per_mm2, rel=0.02)


def test_tiles_of_two_eyes_and_too_many_tiles_are_refused(tiles, tmp_path, monkeypatch):
    (tmp_path / "p.csv").write_text("Eye,OS\n1,T1\n")
    with pytest.raises(aocones.AOConesError, match="must agree on the eye"):
        aocones.stitch_study(tiles, tmp_path / "out", positions=tmp_path / "p.csv")
    shutil.copy(next(tiles.iterdir()), tiles / "S1_confocal_OS_0009_ref_1.tif")
    with pytest.raises(aocones.AOConesError, match="more than one eye"):
        aocones.stitch_study(tiles, tmp_path / "out")
    monkeypatch.setattr("aocones.manifest.tiles.MOST_TILES", 4)
    with pytest.raises(aocones.AOConesError, match="over the limit of 4"):
        aocones.stitch_study(tiles, tmp_path / "out")


def test_map_takes_the_folder_with_its_counts_and_a_graders_edits(tiles, tmp_path):
    made = aocones.stitch_study(tiles, tmp_path / "out", um_per_px=0.5)
    mapped = aocones.map_study(made, tmp_path / "map", fovea=(250, 250), eccentricities="0.05mm", window_um=40)
    assert mapped.cones(0).equals(made.cones(0))
    assert set(mapped.profiles["meridian"]) == {"nasal", "temporal", "superior", "inferior"}
    ImageReview(made.folder, read_records(made.folder)[0], "ann").edit(Edit(action="delete", cone=100), 0, None)
    for output in (tmp_path / "map", made.folder):
        assert aocones.map_study(made, output).summary["count"][0] == made.summary["count"][0] - 1


def test_a_montage_is_never_counted_by_cones_that_are_not_its_own(tiles, tmp_path):
    made = aocones.stitch_study(tiles, tmp_path / "out")
    assert "another model" in aocones.map_study(made, tmp_path / "a", model="delaunay").errors[0]
    tifffile.imwrite(made.montages[0], aocones.read_image(made.montages[0]).pixels[::-1])
    assert "has changed since" in aocones.map_study(made, tmp_path / "b").errors[0]


def test_an_eccentricity_from_nominal_positions_says_so(tiles, tmp_path):
    rows = [f'{video},,"{(left + 600) / 500}, {-top / 500}",1' for video, (top, left) in enumerate(CORNERS, 1)]
    (tmp_path / "positions.csv").write_text("\n".join(rows))
    made = aocones.stitch_study(tiles, tmp_path / "out", positions=tmp_path / "positions.csv", um_per_px=0.5)
    mapped = aocones.map_study(made, tmp_path / "map", eccentricities="0.35mm", window_um=40)
    whole, window = mapped.summary.iloc[0], mapped.summary.query("meridian == 'nasal'").iloc[0]
    assert (whole["fovea_x"], whole["fovea_y"]) == pytest.approx((-450, 150), abs=3)
    assert (whole["fovea_source"], window["status"]) == ("nominal positions", "ok")
    assert all("nominal positions" in message for message in (window["message"], *mapped.profiles["message"]))
    assert aocones.map_study(made, tmp_path / "map", fovea=(9, 9)).summary["fovea_source"][0] == "given"


def test_compare_takes_stitched_folders_by_name_or_in_a_manifest(eye, tiles, tmp_path):
    later, lesion = eye.image.pixels.copy(), np.hypot(*(np.indices((500, 500)) - 250)) < 70
    later[lesion] = np.quantile(later, 0.1) + np.random.default_rng(0).normal(0, 200, lesion.sum())
    for name, folder in (("first", tiles), ("second", write_tiles(tmp_path / "later", later))):
        aocones.stitch_study(folder, tmp_path / name, um_per_px=0.5)
    (tmp_path / "study.csv").write_text("image,subject,date\nsecond,S1,2026-01-01\nfirst,S1,2025-01-01\n")
    for at, inputs in enumerate(([tmp_path / "first", tmp_path / "second"], tmp_path / "study.csv")):
        (change,) = aocones.compare_study(inputs, tmp_path / f"compared-{at}").changes.itertuples()
        assert (change.before, change.verdict) == ("first/piece-1_confocal.ome.tif", "loss")
        assert change.density_change_percent == pytest.approx(-100 * lesion.mean(), abs=1.5)


@pytest.mark.parametrize("layers", [False, True])
def test_map_takes_aoautomontagings_folder(eye, tmp_path, layers):
    (folder := tmp_path / "aligned").mkdir()
    grey = (eye.image.pixels // 257).astype(np.uint8)
    for piece, modality, name, left in [
        (1, m, n, left) for m, n in ((1, "confocal"), (3, "avg")) for left in (0, 200)
    ] + [(2, 1, "confocal", 100)]:
        layer = np.zeros((500, 500, 2), np.uint8)
        layer[:, left : left + 300] = np.dstack([grey, np.full_like(grey, 255)])[:, left : left + 300]
        tifffile.imwrite(
            folder / f"S_{name}_{left:04}_aligned_to_ref{piece}_m{modality}.tif",
            layer,
            photometric="minisblack",
            extrasamples=["unassalpha"],
        )
    tifffile.imwrite(folder / "all_ref_combined_m1.tif", grey[:100])
    summary = aocones.map_study(folder, tmp_path / "out", layers=layers).summary
    assert list(summary["image"]) == ["aligned/piece-1_confocal", "aligned/piece-2_confocal"]
    assert list(summary["count"]) == pytest.approx(
        [aocones.detect(each).count for each in (grey, grey[:, 100:400])], rel=0.01
    )


def test_the_simulator_writes_tiles_with_their_true_places(run, tmp_path):
    assert run("simulate", "-o", tmp_path / "eye", "--width", 700, "--height", 480, "--tile-px", 240).status == 0
    true = pd.read_csv(tmp_path / "eye/tiles/manifest.csv")
    made = aocones.stitch_study(tmp_path / "eye/tiles/manifest.csv", tmp_path / "out")
    placed, wanted = made.tiles[["x", "y"]].to_numpy() @ (1, 1j), true[["true_x", "true_y"]].to_numpy() @ (1, 1j)
    assert len(true) == 6
    assert np.abs(placed - placed[:, None]) == pytest.approx(np.abs(wanted - wanted[:, None]), abs=2.5)
    assert list(made.tiles["nominal_x_deg"]) == list(true["x_deg"])


def test_a_pyramid_halves_down_to_one_square_and_states_its_scale(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 60_000, (1100, 701), np.uint16)
    bands = (pixels[top : top + BAND_ROWS] for top in range(0, 1100, BAND_ROWS))
    (path := tmp_path / "a.ome.tif").write_bytes(encode_pyramid(bands, pixels.shape, pixels.dtype, "a", 0.45))
    with tifffile.TiffFile(path) as tiff:
        levels = [level.asarray() for level in tiff.series[0].levels]
        assert tifffile.xml2dict(tiff.ome_metadata)["OME"]["Image"]["Pixels"]["PhysicalSizeX"] == 0.45
    assert [level.shape for level in levels] == [(1100, 701), (550, 351), (275, 176)]
    assert np.array_equal(levels[0], pixels)
    assert levels[1][:, :350] == pytest.approx(pixels[:, :700].reshape(550, 2, 350, 2).mean(axis=(1, 3)), abs=1)
