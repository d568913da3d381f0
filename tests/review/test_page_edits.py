"""Every edit lands where its grader meant, or is shown as refused."""

import numpy as np
import pytest
import tifffile

import aocones
from aocones.results.detections import read_detection
from aocones.results.run import read_records

from .browsers import in_both_browsers
from .helpers import actions, cone_near, count_in, gaps, logged, model_cones, rectangle

# From then on the tab hears nothing of other tabs, as when two edits cross.
DEAFEN = """(() => {
    const real = fetch;
    window.fetch = (address, options) =>
        address.includes('news') ? new Promise(() => { window.isDeaf = true; }) : real.call(window, address, options);
})()"""


def deafen(tab):
    tab.run(DEAFEN)
    tab.wait("window.isDeaf")


@in_both_browsers
def test_tabs_follow_each_other_and_an_edit_that_does_not_conflict_is_applied(host, visit, results):
    address, xy = host(results).address, model_cones(results)
    first, second = visit(address), visit(address)
    places = gaps(xy, 2, (120, 15, 215, 135))
    first.click(first.on_screen(places[0]))
    second.shows("#count", len(xy) + 1)
    assert second.text("#queue small") == "edited"

    deafen(second)
    first.click(first.on_screen(places[1]))
    first.shows("#count", len(xy) + 2)
    second.draw_region(rectangle(20, 20, 80, 80))
    second.press("d")
    second.accept()
    first.shows("#queue small", "accepted")
    first.settle()
    assert actions(results) == ["add", "add", "clear", "accept"]
    assert abs(int(first.text("#count")) - (len(xy) + 2 - count_in(xy, 19.5, 19.5, 80.5, 80.5))) <= 1
    assert first.text("#count") == second.text("#count")


@in_both_browsers
def test_nothing_is_accepted_past_an_edit_that_conflicts(host, visit, results):
    address, xy = host(results).address, model_cones(results)
    first, second = visit(address), visit(address)
    second.look()
    deafen(second)
    first.click(first.on_screen(gaps(xy, 1, (30, 30, 70, 70))[0]))
    first.shows("#count", len(xy) + 1)
    second.draw_region(rectangle(20, 20, 80, 80))
    second.press("d", "Enter")
    second.says("#refusals", "Not saved: clearing a region, in a_confocal.tif: that place was edited in another tab")
    second.shows("#count", len(xy) + 1)
    second.press("Enter")
    second.says("#message", "was refused")
    assert (second.text("#saved"), second.text("#queue small")) == ("1 edit refused", "edited · not saved")
    assert (actions(results), second.warns_on_leaving) == (["add"], True)
    second.push("#dismiss")
    second.accept()
    second.shows("#queue small", "accepted")
    assert actions(results) == ["add", "accept"]


def test_the_buttons_act_on_the_marked_cone_and_not_where_the_mouse_left_the_picture(visit, tmp_path, scene):
    noisy = scene.image.pixels + np.random.default_rng(0).normal(0, 0.9 * scene.image.pixels.std(), (150, 230))
    tifffile.imwrite(tmp_path / "a.tif", noisy.astype(np.float32))
    results = aocones.count_study(tmp_path / "a.tif", tmp_path / "out").folder
    found = read_detection(results, read_records(results)[0])
    tab = visit(results)
    left, top, width, height = tab.box()
    tab.press("n")
    tab.says("#message", "Doubtful cone 1 of")
    for control in ("#add", "#delete", "#add"):
        tab.settle()
        tab.move((left + width / 2, top + height / 3))
        tab.move((left + width - 3, top + height / 4))
        tab.push(control)
    tab.settle()
    deleted, added = logged(results)
    assert (deleted["action"], deleted["cone"]) == ("delete", found.scores.argmin())
    assert (added["action"], added["at"]) == ("add", pytest.approx(found.points.xy[deleted["cone"]], abs=0.01))


@in_both_browsers
def test_a_drawn_region_survives_going_back_and_enter_and_only_its_own_control_rejects(visit, results):
    tab = visit(results)
    tab.look()
    tab.press("u")
    tab.says("#message", "Draw a region first")
    tab.drag(*map(tab.on_screen, rectangle(20, 20, 80, 80)), shift=True)
    tab.press("Enter")
    tab.says("#message", "A region is drawn")
    tab.press("u")
    tab.wait("why.open")
    tab.press("Escape")
    tab.wait("!why.open")
    tab.press("u")
    tab.give_reason("blur")
    tab.shows("#queue small", "edited")
    (edit,) = logged(results)
    assert (edit["action"], edit["reason"]) == ("ungradable", "blur")
    np.testing.assert_allclose([np.min(edit["outline"], 0), np.max(edit["outline"], 0)], [(20, 20), (80, 80)], atol=0.5)


@in_both_browsers
def test_enter_twice_accepts_no_unseen_image(visit, two_images):
    tab = visit(two_images)
    tab.look()
    # One press comes while the first is being saved, and one as soon as the next image is drawn.
    tab.run("""new MutationObserver((changes, observer) => {
        if (view.ariaBusy !== 'false' || document.querySelector('#queue li:last-child').ariaCurrent !== 'true') return;
        observer.disconnect();
        dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'}));
        window.answer = message.textContent;
    }).observe(view, {attributes: true})""")
    tab.press("Enter", "Enter")
    assert tab.wait("window.answer") == "Look at this image first"
    tab.look()
    assert (actions(two_images), tab.texts("#queue small")) == (["accept"], ["accepted", "to do"])


@in_both_browsers
def test_undo_takes_back_the_last_action_on_whichever_image_and_the_label_stays_true(visit, grade, two_images):
    tab = visit(two_images)
    first, second = tab.texts("#queue li div")
    tab.press("z")
    tab.says("#message", "There is nothing to undo")
    assert (tab.text("#saved"), tab.is_visible("#refused"), tab.warns_on_leaving) == ("", False, False)
    tab.press(".")
    tab.settle()
    tab.click(tab.on_screen(cone_near(two_images, (100, 70), "ab".index(second[0]))[1]), "right")
    tab.press(",")
    tab.look()
    tab.push("#reject")
    tab.give_reason("blur")
    tab.shows("#name", second)
    tab.press("z")
    tab.says("#message", "Undone: rejecting the image")
    assert (tab.text("#name"), tab.texts("#queue small")) == (first, ["to do", "edited"])
    tab.settle()
    tab.press("z")
    tab.says("#message", "There is nothing to undo")
    assert (tab.text("#saved"), actions(two_images)) == ("✓ Saved", ["delete", "ungradable", "undo"])


def test_a_click_on_a_cone_of_a_large_image_adds_no_second_one_at_any_zoom(visit, tmp_path, scene):
    tifffile.imwrite(tmp_path / "a.tif", np.tile(scene.image.pixels, (4, 6)))
    results = aocones.count_study(tmp_path / "a.tif", tmp_path / "out").folder
    tab, place = visit(results), cone_near(results, (800, 220))[1]
    tab.click(mouse := np.rint(tab.on_screen(place, (-0.5, -0.5, 1379.5, 599.5))))
    tab.says("#message", "Zoomed in")
    tab.settle()
    for miss in (0, 2, -2):
        tab.click(mouse + miss)
        tab.says("#message", "There is a cone there already")
    assert np.hypot(*(tab.under_mouse() - place)) < 4
    tab.settle()
    assert logged(results) == []


def test_an_image_can_be_accepted_after_a_click_on_its_own_row(visit, results):
    tab = visit(results)
    tab.look()
    tab.push("#queue li")
    tab.accept()
    tab.shows("#queue small", "accepted")
