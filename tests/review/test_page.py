"""What the page shows, and the plain ways to edit."""

import mimetypes
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy.spatial import KDTree

import aocones
import aocones.review

from .browsers import in_both_browsers
from .helpers import actions, cone_near, gaps, logged, model_cones, rectangle


@pytest.fixture
def named_pair(tmp_path, scene):
    """A confocal image counted alone. The file beside it is black but for a square centred on one pixel in a gap."""
    pixels = np.tile(scene.image.pixels, (3, 3))
    x, y = np.rint(gaps(scene.points.xy, 1, clear_px=5.6)[0]).astype(int) + np.array([2 * 230, 150])
    target = np.zeros(pixels.shape, np.uint8)
    target[y - 1 : y + 2, x - 1 : x + 2] = 1
    tifffile.imwrite(tmp_path / "A_Confocal.tif", pixels)
    tifffile.imwrite(tmp_path / "A_Split.tif", target)
    return aocones.count_study(tmp_path / "A_Confocal.tif", tmp_path / "out").folder, (x, y)


def brightest(picture):
    """The middle of the light, as x, y on the screen. The bottom rows hold the scale bar."""
    light = picture[:-40].min(axis=2)
    return np.argwhere(light > 0.5 * light.max()).mean(axis=0)[::-1] + 0.5


@in_both_browsers
def test_a_click_lands_on_the_pixel_that_is_shown_at_any_zoom_and_the_paired_image_is_named(visit, named_pair):
    results, place = named_pair
    tab = visit(results)
    assert tab.text("#caption") == "Confocal"
    tab.press("p")
    tab.says("#caption", "Paired image: split")
    for turn, tolerance in enumerate((1.2, 0.4, 0.15)):
        tab.press("m")
        shown = tab.box()[:2] + brightest(tab.picture())
        tab.press("m")
        tab.click(shown)
        tab.settle()
        assert logged(results)[2 * turn]["at"] == pytest.approx(place, abs=tolerance)
        tab.press("z", "+", "+", "+")
    assert tab.is_visible("#caption")


@in_both_browsers
def test_the_two_modalities_are_shown_side_by_side_with_one_cursor_and_their_own_contrast(visit, named_pair):
    results, place = named_pair
    tab, whole = visit(results), (-0.5, -0.5, 689.5, 449.5)
    tab.press("s", "m")
    plain = tab.picture()
    assert (tab.text("#caption"), tab.text("#beside-caption")) == ("Confocal", "Paired image: split")
    assert brightest(tab.picture("#beside")) == pytest.approx(tab.on_screen(place, whole) - tab.box()[:2], abs=1)

    tab.move(mouse := np.rint(tab.on_screen((200, 100), whole)))
    cursor = tab.picture("#beside")[:, :200]
    assert brightest(cursor) == pytest.approx(mouse - tab.box()[:2], abs=1.5)
    tab.press("b", "b", "c")
    assert tab.picture().mean() > 1.1 * plain.mean()
    np.testing.assert_array_equal(tab.picture("#beside")[:, :200], cursor)

    tab.move(tab.on_screen((200, 100), whole, "#beside"))
    assert (tab.run("brightness.value"), tab.texts(".levels-of")[0]) == ("0", ", split")
    assert tab.under_mouse() == pytest.approx((200, 100), abs=2)
    tab.move(mouse)
    assert (tab.run("brightness.value"), tab.run("contrast.value")) == ("0.2", "0.1")
    tab.press("0")
    assert np.abs(tab.picture().astype(int) - plain).mean() < 0.1


@in_both_browsers
def test_edit_undo_reload_accept_and_count_again(run, table, visit, results):
    start, (first, second) = len(xy := model_cones(results)), gaps(xy, 2)
    cone, other = (cone_near(results, place)[1] for place in ((40, 40), (190, 110)))
    tab = visit(results)
    assert (tab.text("#queue small"), tab.text("#saved")) == ("to do", "")
    tab.click(tab.on_screen(first))
    tab.shows("#count", start + 1)
    tab.click(tab.on_screen(cone), "right")
    tab.shows("#count", start)
    tab.press("Control+z")
    tab.shows("#count", start + 1)
    tab.reload()
    tab.settle()
    assert (tab.text("#count"), tab.text("#saved")) == (str(start + 1), "✓ Saved")
    tab.press("y")
    tab.shows("#count", start)
    tab.drag(tab.on_screen(other), tab.on_screen(second))
    tab.accept()
    tab.says("#message", "tables are up to date")
    (row,) = table(results / "summary.csv")
    assert (row["review"], row["grader"], row["cones_added"], row["cones_deleted"]) == ("accepted", "first", "2", "2")
    assert tab.text("#spacing") == f"{float(row['bound_icd_um']):.2f} µm"
    assert tab.text("#density") == f"{float(row['density_per_mm2']):,.0f}"

    corrected = (results / row["points_file"]).read_bytes()
    run("count", results.parent / "a_confocal.tif", "-o", results, "--um-per-px", 0.5, "--model", "delaunay")
    assert (results / table(results / "summary.csv")[0]["points_file"]).read_bytes() == corrected
    marks = KDTree(np.loadtxt(results / row["points_file"], delimiter=",", skiprows=1)[:, :2])
    assert (marks.query([first, second, cone, other])[0] < 0.5).tolist() == [True, True, False, False]


def test_the_keyboard_alone_edits_cones_and_regions(visit, results):
    tab, start = visit(results), len(model_cones(results))
    tab.press(
        "ArrowUp", "r", "Shift+ArrowRight", "Shift+ArrowRight", "r", "Shift+ArrowDown", "Shift+ArrowDown", "r", "d"
    )
    tab.settle()
    cleared = int(tab.text("#count"))
    assert 3 < start - cleared < 14
    tab.press("Shift+ArrowUp", *["ArrowLeft"] * 4, "a")
    tab.shows("#count", cleared + 1)
    tab.look()
    tab.press("Shift+U")
    tab.give_reason("a blink")
    tab.shows("#queue small", "rejected")
    tab.shows("#count", "–")
    assert actions(results) == ["clear", "add", "ungradable"]


@pytest.mark.parametrize(
    ("keys", "answer", "status"),
    [(["h"], "hidden", "ok"), (["Tab", "Tab", "Enter"], "lost", "ok"), (["c"], "cannot_tell", "loss_or_blur")],
)
def test_accepting_asks_what_became_of_the_cones_in_ungradable_retina_and_the_header_follows(
    table, visit, tinted, keys, answer, status
):
    (before,) = table(tinted / "summary.csv")
    tab = visit(tinted)
    assert tab.text("#queue small") == "to do · loss or blur"
    assert before["message"][1:] in tab.text("#verdict")
    tab.accept()
    tab.says("#settle", f"{1 - float(before['gradable_fraction']):.0%} of the image")
    tab.press("Enter", "Enter", "Space", "a")
    assert tab.is_visible("#settle")
    tab.press("Escape")
    tab.settle()
    assert (tab.is_visible("#settle"), logged(tinted)) == (False, [])

    tab.press("Enter")
    tab.wait("settle.open")
    tab.press(*keys)
    tab.says("#message", "tables are up to date")
    assert [(edit["action"], edit["answer"]) for edit in logged(tinted)] == [("accept", answer)]
    (row,) = table(tinted / "summary.csv")
    density = float(before["imaged_density_per_mm2" if answer == "lost" else "density_per_mm2"])
    assert (row["status"], float(row["density_per_mm2"])) == (status, density)
    assert (tab.text("#density"), tab.run("contrast.value")) == (f"{density:,.0f}", "0")
    assert tab.text("#verdict").lower() == f"accepted. status: {status.replace('_', ' ')}. {row['message']}."


def test_the_tint_can_be_hidden_and_tinted_retina_made_gradable_is_said_to_count_as_empty(visit, tinted):
    tab = visit(tinted)
    x, y = (tab.on_screen((200, 75)) - tab.box()[:2]).astype(int)

    def is_tinted():
        return np.ptp(tab.picture()[y, x]) > 30

    assert is_tinted()
    tab.press("h")
    assert not is_tinted()
    tab.press("h")
    assert (is_tinted(), tab.is_visible("#opened")) == (True, False)
    tab.drag(*map(tab.on_screen, rectangle(180, 20, 220, 120)), shift=True)
    tab.press("k")
    tab.says("#opened", "12% of the image gradable where the model marked no cones")
    assert not is_tinted()
    tab.press("z")
    assert (is_tinted(), tab.is_visible("#opened")) == (True, False)


def test_in_a_narrow_window_the_picture_takes_the_whole_width_and_the_controls_can_be_reached(visit, results):
    tab = visit(results)
    tab.resize(720, 800)
    tab.wait("innerWidth === 720")
    tab.settle()
    assert tab.box()[2] == 720
    assert tab.box()[3] > 440
    assert tab.run("document.documentElement.scrollWidth") == 720
    number, place = cone_near(results, (100, 70))
    tab.click(tab.on_screen(place))
    tab.push("#delete")
    tab.shows("#saved", "✓ Saved")
    assert [edit["cone"] for edit in logged(results)] == [number]


def test_the_page_works_where_the_system_calls_every_file_plain_text(visit, results, monkeypatch):
    """Imitates a Windows registry with wrong entries, which Python's `mimetypes` loads over its own."""
    mimetypes.init()
    for end in (".js", ".css", ".html", ".svg"):
        monkeypatch.setitem(mimetypes.types_map, end, "text/plain")
    assert mimetypes.guess_type("a.js")[0] == "text/plain"
    tab = visit(results)
    assert int(tab.text("#count")) > 100
    assert tab.run("getComputedStyle(document.body).display") == "grid"
    assert tab.run("(await fetch('icon.svg')).headers.get('content-type')") == "image/svg+xml"


def test_brightness_and_contrast_change_the_image_and_not_the_marks_without_a_canvas_filter(host, engine, results):
    """Imitates Safari, whose canvas has no `filter`: setting it is allowed, and does nothing."""
    tab = engine.open(host(results).address, first="delete CanvasRenderingContext2D.prototype.filter")
    middle = slice(200, 500), slice(100, 500)
    marks = (tab.picture()[middle] == (0x78, 0xFF, 0x00)).all(axis=2)
    tab.press("m")
    plain = tab.picture()[middle] / 255
    assert marks.any()
    assert plain.std() > 0.1
    for brightness, contrast in ((0.5, 0), (-0.3, 1), (0.4, -0.6), (0, 0)):
        tab.page.fill("#brightness", str(brightness))
        tab.page.fill("#contrast", str(contrast))
        expected = (((plain * 3**brightness).clip(0, 1) - 0.5) * 3**contrast + 0.5).clip(0, 1)
        np.testing.assert_allclose(tab.picture()[middle] / 255, expected, atol=0.02)
        tab.press("m")
        assert (tab.picture()[middle][marks] == (0x78, 0xFF, 0x00)).all()
        tab.press("m")


def test_the_page_names_nothing_that_safari_16_lacks():
    """A list of likely slips, from what only other browsers or later Safaris have. It proves nothing beyond them."""
    lacking = (
        r"requestIdleCallback|OffscreenCanvas|scheduler\.|\.filter = |withResolvers|groupBy|fromAsync|checkVisibility"
        r"|Symbol\.dispose|\busing \w+ =|\.(union|intersection|toHex|fromHex|showPopover)\(|AbortSignal\.any"
        r"|\(\?<[=!]|\.(keys|values|entries)\(\)\.(map|filter|find|some)|userAgentData|getCoalescedEvents|onscrollend"
    )
    files = list((Path(aocones.review.__file__).parent / "static").iterdir())
    assert len(files) > 20
    assert [(path.name, found[0]) for path in files for found in re.finditer(lacking, path.read_text("utf-8"))] == []


def test_a_cone_of_a_pair_is_turned_dark_and_back(run, table, visit, tmp_path):
    run("simulate", "-o", tmp_path / "in", "--modality", "pair", "--width", 230, "--height", 150, "--dark-cones", 0)
    run("count", tmp_path / "in", "-o", out := tmp_path / "out")
    (lead,) = (row for row in table(out / "summary.csv") if row["pair_role"] == "lead")
    number, cone = next(
        each for each in list(enumerate(table(out / lead["traits_file"])))[150:] if each[1]["class"] == "reflective"
    )
    tab = visit(out)
    assert len(tab.texts("#queue li")) == 1
    dark, classed = int(lead["dark_count"]), int(lead["dark_count"]) + int(lead["reflective_count"])
    tab.move(tab.on_screen((float(cone["x"]), float(cone["y"]))))
    for expected in (dark + 1, dark):
        tab.press("x")
        tab.settle()
        assert (tab.text("#dark"), tab.text("#count")) == (f"{expected / classed:.1%}", lead["count"])
    assert [(edit["cone"], edit["cone_class"]) for edit in logged(out)] == [(number, "dark"), (number, "reflective")]


def test_an_image_whose_file_is_gone_says_so_and_cannot_be_accepted(host, engine, results):
    (results.parent / "a_confocal.tif").unlink()
    tab = engine.open(host(results).address)
    tab.says("#failure", "a_confocal.tif is missing")
    tab.press("Enter")
    tab.says("#message", "Look at this image first")
    assert logged(results) == []


def test_a_released_edit_log_opens_whole_in_the_page_and_its_grader_goes_on(table, visit, tmp_path):
    results = shutil.copytree(Path(__file__).parents[1] / "formats/1", tmp_path / "stored") / "results"
    ((row,), (log,)) = table(results / "summary.csv"), results.glob("edits/*/*.jsonl")
    before, tab = log.read_bytes(), visit(results, grader=row["grader"])
    assert (tab.text("#count"), tab.text("#queue small")) == (row["count"], "accepted")
    tab.press("z")
    tab.says("#message", "Undone: accepting the image")
    assert log.read_bytes().startswith(before)
