"""Working through a montage in the page."""

import cv2
import numpy as np
import pytest
import tifffile

import aocones
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

from .browsers import in_both_browsers
from .helpers import cone_near, logged

NAMES = [f"{each} 0.08 mm" for each in ("nasal", "temporal", "superior", "inferior")]


def windows(results):
    return aocones.open_results(results).summary.set_index("region")


def view_of(table, name):
    """What fills the pane: the window, and 12 px round it."""
    centre = table.loc[name, ["window_x", "window_y"]].to_numpy(float)
    return (*centre - 62, *centre + 62)


def likeness(tab, pixels, bounds, view, pane="#view"):
    """The correlation of the fine detail on the screen with that of the image's own pixels in `bounds`."""
    left, top, right, bottom = bounds
    places = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), axis=-1)
    corner = np.array(tab.on_screen((0, 0), view, pane))
    on_canvas = corner + (tab.on_screen((1, 1), view, pane) - corner) * places - tab.box(pane)[:2] - 0.5
    shown = cv2.remap(tab.picture(pane)[..., 1], on_canvas.astype(np.float32), None, cv2.INTER_LINEAR)
    both = (each.astype(np.float32) for each in (shown, pixels[top:bottom, left:right]))
    return np.corrcoef([(each - cv2.GaussianBlur(each, (0, 0), 2)).ravel() for each in both])[0, 1]


@in_both_browsers
def test_windows_are_listed_stepped_through_kept_on_reload_and_accepted_one_by_one(table, visit, montage):
    before, tab = windows(montage), visit(montage)
    assert tab.texts("#windows div") == NAMES
    assert tab.texts("#windows small") == [f"{count} · to do" for count in before["count"][NAMES]]
    tab.press("Enter", "w")
    tab.settle()
    assert (tab.text("#name"), tab.text("#count")) == (f"eye.tif · {NAMES[1]}", str(before["count"][NAMES[1]]))
    view = view_of(before, NAMES[1])
    number, place = cone_near(montage, np.add(view[:2], 62))
    tab.click(tab.on_screen(place, view), "right")
    tab.shows("#windows li:nth-child(2) small", f"{before['count'][NAMES[1]] - 1} · edited")
    assert [edit["cone"] for edit in logged(montage)] == [number]

    tab.press("+")
    tab.move(mouse := (500, 300))
    under_mouse = tab.under_mouse()
    tab.reload()
    tab.settle()
    tab.move((510, 300))
    tab.move(mouse)
    assert (tab.text("#name"), tab.under_mouse().tolist()) == (f"eye.tif · {NAMES[1]}", under_mouse.tolist())

    tab.accept()
    tab.shows("#name", f"eye.tif · {NAMES[2]}")
    tab.look()
    tab.press("Shift+U")
    tab.give_reason("blur")
    tab.shows("#queue small", "2 of 4 windows done")
    tab.push("#windows li")
    tab.accept()
    tab.shows("#name", f"eye.tif · {NAMES[3]}")
    tab.press("z")
    tab.says("#message", f"Undone: accepting the window {NAMES[0]}")
    tab.settle()
    shown = tab.text("#name"), tab.text("#density"), tab.text("#spacing")
    tab.press("t")
    tab.says("#message", "up to date")
    rows = table(montage / "summary.csv")
    assert [(row["review"], bool(row["count_low"])) for row in rows[1:]] == [
        ("", True),
        ("accepted", False),
        ("rejected", False),
        ("", True),
    ]
    density, spacing = float(rows[1]["density_per_mm2"]), float(rows[1]["bound_icd_um"])
    assert shown == (f"eye.tif · {NAMES[0]}", f"{density:,.0f}", f"{spacing:.2f} µm")


def test_the_landmarks_are_drawn_and_move_only_when_the_grader_moves_them(visit, montage):
    before, tab, whole = windows(montage), visit(montage), (-0.5, -0.5, 519.5, 519.5)
    fovea = before.loc["image", ["fovea_x", "fovea_y"]].to_numpy(float)
    tab.run(
        "(window.written = new Set(), CanvasRenderingContext2D.prototype.fillText = (text) => written.add(text), 0)"
    )
    tab.press(*["Shift+B"] * 10)

    def is_white(place, picture):
        x, y = np.rint(tab.on_screen(place, whole) - tab.box()[:2]).astype(int)
        return picture[y - 1 : y + 2, x - 1 : x + 2].min(axis=2).max() > 200

    corners = before.loc[NAMES, ["window_x", "window_y"]].to_numpy(float) + 50
    picture = tab.picture()
    assert [is_white(place, picture) for place in (*corners, fovea + 4, fovea + 30)] == [True] * 5 + [False]
    assert {"nasal", "temporal", "superior", "inferior", "N 0.08", "20 µm"} <= set(tab.run("[...written]"))

    tab.draw_region(fovea + np.array([(5, -25), (40, -25), (40, 25), (5, 25)]), bounds=whole)
    tab.press("d")
    picture = tab.picture()
    assert [is_white(place, picture) for place in (*corners, fovea + 4)] == [True] * 5

    tab.move(tab.on_screen(fovea + 20, whole))
    tab.press("Shift+J")
    picture = tab.picture()
    assert [is_white(place + 20, picture) for place in (*corners, fovea + 4)] == [True] * 5
    tab.click(tab.on_screen(corners[0] - 30, whole))
    tab.shows("#name", f"eye.tif · {NAMES[0]}")
    tab.move(tab.on_screen(corners[0] - 50, np.add(view_of(before, NAMES[0]), 20)))
    tab.press("j")
    tab.says("#verdict", "The grader has it 13 µm from the place that was asked for")
    assert windows(montage).window_x[NAMES[0]] == pytest.approx(before.window_x[NAMES[0]], abs=0.5)


@pytest.fixture(scope="module")
def wide():
    return simulate(Retina(width=420, height=200), seed=3).image.pixels.clip(1)


def with_grain(pixels, seed):
    """Detail that only this copy has, and only at full size."""
    return (pixels + np.random.default_rng(seed).normal(0, 0.15 * pixels.std(), pixels.shape)).clip(1).astype(np.uint16)


def test_layers_are_shown_at_full_size_from_the_one_that_was_counted_with_a_key_for_the_other(visit, wide, tmp_path):
    layers = [with_grain(wide, 0) * (np.arange(420) < 300), with_grain(wide, 1) * (np.arange(420) >= 120)]
    (tmp_path / "layers").mkdir()
    for number, layer in enumerate(layers):
        tifffile.imwrite(tmp_path / f"layers/{number}.tif", layer)
    results = aocones.map_study(tmp_path / "layers", tmp_path / "out", layers=True, um_per_px=0.5)
    tab, view, patch = visit(results.folder), (-0.5, -0.5, 419.5, 199.5), (130, 70, 170, 130)
    tab.click(tab.on_screen(cone_near(results.folder, (150, 100))[1], view), "right")
    tab.shows("#count", results.summary["count"][0] - 1)
    tab.press("m")
    for counted, caption in ((0, "This image"), (1, "Other layer 1 of 1, not counted here: 1.tif"), (0, "This image")):
        tab.shows("#caption", caption)
        own, other = (1 - likeness(tab, layers[at], patch, view) for at in (counted, 1 - counted))
        assert own < min(0.03, other / 2)
        tab.press("l")
    tab.says("#caption", "Other layer")
    tab.move(tab.on_screen((40, 100), view))
    tab.press("l")
    tab.says("#message", "No other tile or layer covers this place")


def test_a_stitched_montage_shows_the_other_tile_of_a_place_on_the_same_cones(visit, wide, tmp_path):
    tiles = {"a": with_grain(wide, 0), "b": with_grain(wide, 1)}
    (tmp_path / "study/tiles").mkdir(parents=True)
    tifffile.imwrite(tmp_path / "study/tiles/a.tif", tiles["a"][:, :280])
    tifffile.imwrite(tmp_path / "study/tiles/b.tif", tiles["b"][:, 140:])
    stitched = aocones.stitch_study(tmp_path / "study/tiles", tmp_path / "study/out")
    height, width = (shown := tifffile.imread(stitched.montages[0])).shape
    tab, view = visit((tmp_path / "study").rename(tmp_path / "moved") / "out"), (-0.5, -0.5, width - 0.5, height - 0.5)
    tab.press("m")
    tab.move(tab.on_screen((160, 100), view))
    own = likeness(tab, shown, patch := (150, 70, 175, 130), view)
    tab.press("l")
    tab.says("#caption", "Other tile 1 of 1, not counted here: b.tif")
    # The cones lie as they do in the montage, and the grain is another.
    assert 2 * (1 - own) < 1 - likeness(tab, shown, patch, view) < 0.1


def test_other_visits_are_shown_at_the_same_place_unless_the_review_is_masked(visit, wide, tmp_path):
    other_eye = simulate(Retina(width=300, height=170), seed=4).image.pixels
    images = {"2024": wide[:170, :300], "2025": other_eye, "2026": with_grain(wide, 0)[25:195, 60:360]}
    for year, pixels in images.items():
        tifffile.imwrite(tmp_path / f"{year}.tif", pixels)
    (tmp_path / "study.csv").write_text(
        "image,subject,date\n" + "".join(f"{year}.tif,S,{year}-03-25\n" for year in images)
    )
    results = aocones.count_study(tmp_path / "study.csv", tmp_path / "out").folder
    tab, view = visit(results), (-0.5, -0.5, 299.5, 169.5)
    tab.push("#queue li[title='2024.tif']")
    tab.settle()
    tab.press("m", "o")
    tab.says("#beside-caption", "Later visit: 2026-03-25, 2026.tif")
    assert likeness(tab, wide, (100, 50, 250, 150), view, "#beside") > 0.7
    tab.press("o")
    tab.wait("second.hidden")
    tab.settle()
    tab.move(tab.on_screen((20, 10), view))
    tab.press("o")
    tab.says("#message", "No other visit could be matched to this place")

    masked = visit(results, masked=True)
    asked = "`api/${new URLSearchParams(location.hash.slice(1)).get('image')}"
    assert not masked.is_visible("#visits")
    assert masked.run(f"(await fetch({asked}/visits?x=150&y=100`)).json()") == {}
    assert masked.run(f"(await fetch({asked}/square?picture=visit-0`)).status") == 400


def test_another_layer_is_put_away_on_going_to_another_window(visit, wide, tmp_path):
    (tmp_path / "layers").mkdir()
    for number in range(2):
        tifffile.imwrite(tmp_path / f"layers/{number}.tif", with_grain(wide, number))
    places = {"eye": "OD", "fovea": (210, 100), "eccentricities": "0.06mm", "window_um": 40}
    tab = visit(aocones.map_study(tmp_path / "layers", tmp_path / "out", layers=True, um_per_px=0.5, **places).folder)
    tab.press("w")
    tab.says("#name", "0.06 mm")
    tab.settle()
    tab.press("l")
    tab.says("#caption", "Other layer")
    tab.press("w")
    tab.shows("#caption", "This image")
