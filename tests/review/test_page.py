"""The page, in headless Chromium. A test waits for what the page says of itself, and never for a length of time."""

import json
import signal

import cv2
import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect
from scipy.spatial import KDTree

HUNG_S = 120
"""Only a test that is going to fail waits this long."""
expect.set_options(timeout=1000 * HUNG_S)


@pytest.fixture
def visit(browser):
    context, faults = browser.new_context(viewport={"width": 1300, "height": 800}), []
    context.set_default_timeout(1000 * HUNG_S)
    context.on("weberror", lambda error: faults.append(error.error))

    def open_page(address, first=""):
        """`first` is JavaScript to run before the page's own."""
        page = context.new_page()
        page.add_init_script(f"{first};")
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        page.goto(address)
        expect(page.locator("canvas")).to_have_attribute("data-drawn", "yes")
        wait_until_drawn(page)
        return page

    yield open_page
    context.close()
    assert faults == []


def wait_until_drawn(page):
    """Until the view has its tiles and cones. The frame lets a resize or the closing of a dialog be noticed first."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    expect(page.locator("canvas")).to_have_attribute("aria-busy", "false")


def turn_wheel(page, distance):
    """Playwright returns before the page has heard the wheel."""
    wheel = page.evaluate_handle("({ heard: new Promise((done) => addEventListener('wheel', () => done())) })")
    page.mouse.wheel(0, distance)
    wheel.evaluate("(wheel) => wheel.heard")


def screenshot(page, box):
    wait_until_drawn(page)
    return cv2.imdecode(np.frombuffer(page.screenshot(clip=box), np.uint8), cv2.IMREAD_COLOR)


def logged(results):
    return [json.loads(line) for path in results.glob("edits/*/*.jsonl") for line in path.read_text().splitlines()[1:]]


def on_screen(page, x, y, shape=(150, 230)):
    """Where a pixel lies while the whole image is in view."""
    box = page.locator("canvas").bounding_box()
    zoom = 0.97 * min(box["width"] / shape[1], box["height"] / shape[0])
    return box["x"] + box["width"] / 2 + (x - (shape[1] - 1) / 2) * zoom, box["y"] + box["height"] / 2 + (
        y - (shape[0] - 1) / 2
    ) * zoom


def gaps(scene, count):
    """Places between cones."""
    places = np.random.default_rng(0).uniform(15, (215, 135), (3000, 2))
    return places[KDTree(scene.points.xy).query(places)[0] > 5.2][:count]


def shows(page, count):
    expect(page.locator("#count")).to_have_text(str(count))
    expect(page.locator("#saved")).not_to_have_text("Saving…")
    wait_until_drawn(page)


def test_a_click_lands_on_the_pixel_that_is_shown_at_any_zoom(run, serve, visit, tmp_path, scene):
    pixels = np.tile(scene.image.pixels, (4, 6))
    x, y = np.rint(gaps(scene, 1)[0]).astype(int) + np.array([4 * 230, 150])
    tifffile.imwrite(tmp_path / "a_confocal.tif", pixels)
    # The paired image is black but for a square centred on one pixel, which is found on the screen by its light.
    target = np.zeros(pixels.shape, np.uint8)
    target[y - 1 : y + 2, x - 1 : x + 2] = 1
    tifffile.imwrite(tmp_path / "a_split_det.tif", target)
    run("count", tmp_path / "a_confocal.tif", "-o", tmp_path / "out")
    page = visit(serve(tmp_path / "out")[1])
    box = {name: int(value) for name, value in page.locator("canvas").bounding_box().items()}
    page.keyboard.press("p")
    expect(page.locator("#message")).to_be_hidden()
    for turn, tolerance in enumerate((1.5, 0.5, 0.2)):
        page.keyboard.press("m")
        shot = screenshot(page, box)
        down, right = np.argwhere(shot.min(axis=2) > 0.5 * shot.min(axis=2).max()).mean(axis=0) + 0.5
        page.keyboard.press("m")
        page.mouse.click(box["x"] + right, box["y"] + down)
        expect(page.locator("#saved")).to_have_text("✓ Saved")
        assert logged(tmp_path / "out")[2 * turn]["at"] == pytest.approx([x, y], abs=tolerance)
        page.keyboard.press("z")
        expect(page.locator("#saved")).to_have_text("✓ Saved")
        turn_wheel(page, -900)


def test_edit_undo_reload_and_count_again(run, table, serve, visit, results, scene):
    start = int(table(results / "summary.csv")[0]["count"])
    server, address = serve(results)
    page, (first, second) = visit(address), gaps(scene, 2)
    cone, other = scene.points.xy[KDTree(scene.points.xy).query([(40, 40), (190, 110)])[1]]
    page.mouse.click(*on_screen(page, *first))
    shows(page, start + 1)
    page.mouse.click(*on_screen(page, *cone), button="right")
    shows(page, start)
    page.keyboard.press("Control+z")
    shows(page, start + 1)
    page.reload()
    shows(page, start + 1)
    page.keyboard.press("y")
    shows(page, start)
    page.mouse.move(*on_screen(page, *other))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *second), steps=4)
    page.mouse.up()
    page.keyboard.press("Enter")
    expect(page.locator("#message")).to_contain_text("tables are up to date")
    (row,) = table(results / "summary.csv")
    assert (row["review"], row["grader"], row["cones_added"], row["cones_deleted"]) == ("accepted", "first", "2", "2")
    assert page.locator("#spacing").inner_text() == f"{float(row['bound_icd_um']):.2f} µm"
    assert page.locator("#density").inner_text() == f"{float(row['density_per_mm2']):,.0f}"
    server.send_signal(signal.SIGINT)
    assert server.wait(HUNG_S) == 0

    corrected = (results / row["points_file"]).read_bytes()
    run("count", results.parent / "a_confocal.tif", "-o", results, "--um-per-px", 0.5, "--model", "delaunay")
    assert (results / table(results / "summary.csv")[0]["points_file"]).read_bytes() == corrected
    distances = KDTree(np.loadtxt(results / row["points_file"], delimiter=",", skiprows=1)[:, :2]).query(
        [first, second, cone, other]
    )[0]
    assert (distances < 0.5).tolist() == [True, True, False, False]


def test_the_keyboard_alone_edits_cones_and_regions(serve, visit, results):
    page = visit(serve(results)[1])
    start = int(page.locator("#count").inner_text())
    for key in ("r", "Shift+ArrowRight", "Shift+ArrowRight", "r", "Shift+ArrowDown", "Shift+ArrowDown", "r", "d"):
        page.keyboard.press(key)
    expect(page.locator("#saved")).to_have_text("✓ Saved")
    cleared = int(page.locator("#count").inner_text())
    assert 3 < start - cleared < 14
    for key in ("Shift+ArrowUp", "ArrowLeft", "ArrowLeft", "ArrowLeft", "ArrowLeft", "a"):
        page.keyboard.press(key)
    shows(page, cleared + 1)
    page.keyboard.press("u")
    page.keyboard.type("a blink")
    page.keyboard.press("Enter")
    shows(page, 0)
    expect(page.locator("#queue small")).to_have_text("rejected")
    assert [edit["action"] for edit in logged(results)] == ["clear", "add", "ungradable"]


def test_a_killed_server_has_every_edit_that_it_acknowledged(serve, visit, results, scene):
    server, address = serve(results)
    page = visit(address)
    start = int(page.locator("#count").inner_text())
    for number, place in enumerate(gaps(scene, 400)[::12]):
        page.mouse.click(*on_screen(page, *place))
        if number == 20:
            expect(page.locator("#count")).not_to_have_text(str(start))
            server.kill()
            server.wait()
    expect(page.locator("#saved")).to_have_text("Not saved")
    acknowledged = int(page.locator("#count").inner_text())
    # The next server may be given the same port.
    page.close()
    assert int(visit(serve(results)[1]).locator("#count").inner_text()) - acknowledged in (0, 1)


def test_a_second_tab_cannot_overwrite_the_first(serve, visit, results, scene):
    address = serve(results)[1]
    tabs, places = [visit(address), visit(address)], gaps(scene, 2)
    start = int(tabs[0].locator("#count").inner_text())
    tabs[0].mouse.click(*on_screen(tabs[0], *places[0]))
    shows(tabs[0], start + 1)
    tabs[1].keyboard.press("z")
    expect(tabs[1].locator("#message")).to_contain_text("another window")
    shows(tabs[1], start + 1)
    assert len(logged(results)) == 1


@pytest.mark.parametrize(
    ("keys", "answer", "status"),
    [(["h"], "hidden", "ok"), (["Tab", "Tab", "Enter"], "lost", "ok"), (["c"], "cannot_tell", "loss_or_blur")],
)
def test_accepting_asks_what_became_of_the_cones_in_ungradable_retina(
    table, serve, visit, tinted, keys, answer, status
):
    (before,) = table(tinted / "summary.csv")
    page = visit(serve(tinted)[1])
    page.keyboard.press("Enter")
    expect(page.locator("#settle")).to_contain_text(f"{1 - float(before['gradable_fraction']):.0%} of the image")
    for key in ("Enter", "Enter", "Space", "a"):
        page.keyboard.press(key)
    expect(page.locator("#settle")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#settle")).to_be_hidden()
    wait_until_drawn(page)
    assert logged(tinted) == []

    page.keyboard.press("Enter")
    expect(page.locator("#settle")).to_be_visible()
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("#message")).to_contain_text("tables are up to date")
    assert [(edit["action"], edit["answer"]) for edit in logged(tinted)] == [("accept", answer)]
    (row,) = table(tinted / "summary.csv")
    density = float(before["imaged_density_per_mm2" if answer == "lost" else "density_per_mm2"])
    assert (row["status"], float(row["density_per_mm2"])) == (status, density)
    assert page.locator("#density").inner_text() == f"{density:,.0f}"
    assert page.locator("#contrast").input_value() == "0"


def test_the_page_says_that_tinted_retina_made_gradable_counts_as_empty(serve, visit, tinted):
    page = visit(serve(tinted)[1])
    expect(page.locator("#opened")).to_be_hidden()
    for corner in ((180, 20), (220, 20), (220, 120), (180, 120)):
        page.mouse.move(*on_screen(page, *corner))
        page.keyboard.press("r")
    page.keyboard.press("k")
    expect(page.locator("#opened")).to_contain_text("12% of the image gradable where the model marked no cones")
    page.keyboard.press("z")
    expect(page.locator("#opened")).to_be_hidden()


def test_the_page_works_where_the_system_calls_every_file_plain_text(serve, visit, results):
    """Imitates a Windows registry with wrong entries, which Python's `mimetypes` loads over its own."""
    registry = "import mimetypes\nfor end in '.js .css .html .svg'.split(): mimetypes.add_type('text/plain', end)"
    address = serve(results, first=registry)[1]
    page = visit(address)
    assert int(page.locator("#count").inner_text()) > 100
    expect(page.locator("body")).to_have_css("display", "grid")
    assert page.request.get(f"{address}icon.svg").headers["content-type"] == "image/svg+xml"


def test_brightness_and_contrast_change_the_image_and_not_the_marks_without_a_canvas_filter(serve, visit, results):
    """Imitates Safari, whose canvas has no `filter`: setting it is allowed, and does nothing."""
    page = visit(serve(results)[1], first="delete CanvasRenderingContext2D.prototype.filter")
    (left, top), (right, bottom) = np.rint([on_screen(page, 20, 20), on_screen(page, 120, 100)]).tolist()
    box = {"x": left, "y": top, "width": right - left, "height": bottom - top}
    marks = (screenshot(page, box) == (0x78, 0xFF, 0x00)).all(axis=2)
    page.keyboard.press("m")
    plain = screenshot(page, box) / 255
    assert marks.any()
    assert plain.std() > 0.1
    for brightness, contrast in ((0.5, 0), (-0.3, 1), (0.4, -0.6), (0, 0)):
        page.locator("#brightness").fill(str(brightness))
        page.locator("#contrast").fill(str(contrast))
        expected = (((plain * 3**brightness).clip(0, 1) - 0.5) * 3**contrast + 0.5).clip(0, 1)
        np.testing.assert_allclose(screenshot(page, box) / 255, expected, atol=0.02)
        page.keyboard.press("m")
        assert (screenshot(page, box)[marks] == (0x78, 0xFF, 0x00)).all()
        page.keyboard.press("m")


def test_a_cone_of_a_pair_is_turned_dark_and_back(run, table, serve, visit, tmp_path):
    run("simulate", "-o", tmp_path / "in", "--modality", "pair", "--width", 230, "--height", 150, "--dark-cones", 0)
    run("count", tmp_path / "in", "-o", out := tmp_path / "out")
    (lead,) = (row for row in table(out / "summary.csv") if row["pair_role"] == "lead")
    number, cone = next(
        each for each in list(enumerate(table(out / lead["traits_file"])))[150:] if each[1]["class"] == "reflective"
    )
    page = visit(serve(out)[1])
    expect(page.locator("#queue li")).to_have_count(1)
    dark, classed = int(lead["dark_count"]), int(lead["dark_count"]) + int(lead["reflective_count"])
    page.mouse.move(*on_screen(page, float(cone["x"]), float(cone["y"])))
    for expected in (dark + 1, dark):
        page.keyboard.press("x")
        expect(page.locator("#dark")).to_have_text(f"{expected / classed:.1%}")
        shows(page, lead["count"])
    assert [(edit["cone"], edit["cone_class"]) for edit in logged(out)] == [(number, "dark"), (number, "reflective")]
