"""The server is stopped or killed while its tabs are open."""

import hmac
import http.server
import signal
import socket
import threading
from urllib.parse import urlsplit

import numpy as np
import pytest
from scipy.spatial import KDTree

from .browsers import HUNG_S, in_both_browsers
from .helpers import actions, cone_near, gaps, logged, model_cones, rectangle

# Notes each edit as the page makes it, whether or not it is ever sent, and each undo or redo with nothing to act on.
NOTE_EDITS = """(() => {
    const [setItem, realFetch] = [Storage.prototype.setItem, fetch];
    Object.assign(window, {made: new Set(), idle: []});
    Storage.prototype.setItem = function (key, text) {
        if (key.startsWith('unsaved')) for (const {edit} of JSON.parse(text).outbox) made.add(edit.id);
        setItem.call(this, key, text);
    };
    window.fetch = async (address, options) => {
        const response = await realFetch.call(window, address, options);
        const isIdle = address.endsWith('/edit') && (await response.clone().json()).nothing;
        if (isIdle) idle.push(JSON.parse(options.body).edit.id);
        return response;
    };
})()"""


@in_both_browsers
def test_edits_wait_in_sight_while_the_server_is_away_and_are_sent_when_it_is_back(host, visit, two_images):
    session = host(two_images)
    tab = visit(session.address)
    xy = model_cones(two_images, image := "ab".index(tab.text("#name")[0]))
    kept, dropped = gaps(xy, 2)
    number, cone = cone_near(two_images, (100, 70), image)
    tab.look()
    assert not tab.warns_on_leaving
    session.close()
    tab.click(tab.on_screen(kept))
    tab.click(tab.on_screen(dropped))
    tab.click(tab.on_screen(dropped), "right")
    tab.click(tab.on_screen(cone), "right")
    tab.says("#waiting", "The server has stopped")
    tab.press("Enter")
    tab.shows("#saved", "5 edits waiting")
    assert (tab.warns_on_leaving, tab.texts("#queue small")[0]) == (True, "to do · not saved")
    tab.press(".")
    assert (tab.text("#count"), tab.text("#density"), tab.text("#verdict")) == ("–", "–", "")

    assert host(two_images).address == session.address
    tab.settle()
    assert (tab.texts("#queue small"), tab.warns_on_leaving) == (["accepted", "to do"], False)
    assert tab.text("#count") == str(len(model_cones(two_images, 1 - image)))
    assert actions(two_images) == ["add", "add", "delete", "delete", "accept"]
    assert [edit["cone"] for edit in logged(two_images)[2:4]] == [len(xy) + 1, number]


def test_leaving_warns_and_what_a_closed_tab_left_waiting_is_sent_by_another(host, visit, results):
    session, xy = host(results), model_cones(results)
    tab, other = visit(session.address), visit(session.address)
    session.close()
    tab.click(tab.on_screen(gaps(xy, 1)[0]))
    tab.shows("#saved", "1 edit waiting")
    with tab.page.expect_event("dialog") as warning:
        tab.page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    warning.value.accept()
    other.shows("#saved", "1 edit waiting")
    other.close()
    visit(results).shows("#count", len(xy) + 1)
    assert actions(results) == ["add"]


def test_an_edit_waits_while_the_folder_cannot_be_written(visit, results):
    tab, xy = visit(results), model_cones(results)
    (results / "edits").write_text("a file in the folder's way")
    tab.click(tab.on_screen(gaps(xy, 1)[0]))
    tab.says("#waiting", "Saving failed")
    (results / "edits").unlink()
    tab.shows("#count", len(xy) + 1)
    assert actions(results) == ["add"]


def test_an_edit_that_waited_is_refused_if_the_image_was_counted_otherwise_meanwhile(run, host, visit, results):
    session = host(results)
    tab = visit(session.address)
    tab.look()
    session.close()
    tab.click(tab.on_screen(cone_near(results, (100, 70))[1]), "right")
    tab.says("#waiting", "1 edit waiting")
    tab.press("Enter")
    run("count", results.parent / "a_confocal.tif", "-o", results, "--model", "delaunay")
    host(results)
    tab.shows("#saved", "2 edits refused")
    first, second = tab.texts("#refusals li")
    assert ("have been replaced" in first, "an edit before it was refused" in second) == (True, True)
    assert logged(results) == []


def test_a_waiting_tab_tells_another_program_on_its_port_neither_its_secret_nor_its_edits(host, visit, results):
    session, heard = host(results), []
    tab, address = visit(session.address), urlsplit(session.address)
    session.close()
    tab.click(tab.on_screen(cone_near(results, (100, 70))[1]), "right")
    tab.says("#waiting", "1 edit waiting")

    class Other(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(f"{self.requestline} {self.headers}")
            self.send_response(200)
            self.send_header("X-Signature", hmac.new(b"a guess", self.path.encode(), "sha256").hexdigest())
            self.end_headers()

        do_POST = do_GET
        log_message = staticmethod(lambda *arguments: None)

    with http.server.ThreadingHTTPServer(("127.0.0.1", address.port), Other) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,)).start()
        with tab.page.expect_response(lambda response: len(heard) > 1):
            pass
        other.shutdown()
    assert not any(address.path.strip("/") in request or "POST" in request for request in heard)
    assert tab.text("#saved") == "1 edit waiting"


def test_each_grader_and_role_has_its_own_secret_and_a_port_in_use_gives_a_new_one(host, results, state_folder):
    (first := host(results)).close()
    port, secret = urlsplit(first.address).port, urlsplit(first.address).path
    for options in ({"grader": "second"}, {"masked": True}):
        (other := host(results, port=port, **options)).close()
        assert urlsplit(other.address).path != secret
    with socket.create_server(("127.0.0.1", port)):
        moved = host(results)
    assert (urlsplit(moved.address).path != secret, f"Port {port} is in use" in moved.notes[0]) == (True, True)
    assert not any(secret.strip("/").encode() in path.read_bytes() for path in results.rglob("*") if path.is_file())
    assert (state_folder / "aocones/addresses").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP], ids=lambda stop: stop.name)
def test_stopping_the_command_brings_the_tables_up_to_date(table, serve, visit, results, stop):
    """The test of random edits ends with SIGTERM."""
    server, address = serve(results)
    tab, count = visit(address), len(model_cones(results))
    tab.click(tab.on_screen(cone_near(results, (100, 70))[1]), "right")
    tab.shows("#count", count - 1)
    server.send_signal(stop)
    assert server.wait(HUNG_S) == 0
    assert [(row["count"], row["review"]) for row in table(results / "summary.csv")] == [(str(count - 1), "edited")]


def replayed(xy, edits):
    """The cones that a log leaves, worked out plainly. Regions are rectangles, and are only cleared."""
    cones, numbered, past, future = dict(enumerate(map(tuple, xy))), len(xy), [], []
    for edit in edits:
        if edit["action"] in ("undo", "redo"):
            source, target = (past, future) if edit["action"] == "undo" else (future, past)
            target.append(cones)
            cones = source.pop()
            continue
        past.append(cones)
        cones, future = {number: place for number, place in cones.items() if number != edit.get("cone")}, []
        if "at" in edit:
            cones[numbered], numbered = tuple(edit["at"]), numbered + 1
        if "outline" in edit:
            low, high = np.rint(np.min(edit["outline"], 0)), np.rint(np.max(edit["outline"], 0))
            cones = {
                at: place
                for at, place in cones.items()
                if not ((low <= np.rint(place)) & (np.rint(place) <= high)).all()
            }
    return sorted(cones.values())


@in_both_browsers
def test_random_edits_in_two_tabs_with_the_server_killed_end_with_page_log_and_tables_agreed(
    table, serve, visit, results, request
):
    rng, xy = np.random.default_rng(request.node.callspec.id == "firefox"), model_cones(results)
    server, address = serve(results)
    tabs = [visit(address), visit(address)]
    # Both work in one small patch, so that they get in each other's way.
    cones, spaces = xy[np.hypot(*(xy - (110, 75)).T) < 30], gaps(xy, 12, (60, 35, 160, 115), 4.9)
    for tab in tabs:
        tab.run(NOTE_EDITS)
        tab.look()
    corner, zoom = np.array(tabs[0].on_screen((0, 0))), np.subtract(*map(tabs[0].on_screen, ((1, 1), (0, 0))))

    def act(tab):
        cone, space = (corner + zoom * rng.choice(places) for places in (cones, spaces))
        match rng.choice(["add", "delete", "move", "clear", "z", "y", "Enter"], p=np.array([6, 6, 3, 2, 3, 1, 1]) / 22):
            case "add":
                tab.click(space)
            case "delete":
                tab.click(rng.choice([cone, space], p=[0.7, 0.3]), "right")
            case "move":
                tab.move(cone)
                tab.press("g")
                tab.move(space)
                if tab.run("message.textContent.includes('press G')"):
                    tab.press("g")
            case "clear":
                left, top = np.rint(rng.choice(cones)) - 6
                for place in rectangle(left, top, left + 12, top + 12):
                    tab.move(corner + zoom * place)
                    tab.press("r")
                tab.press("d")
            case key:
                tab.press(key)

    for is_killed in (True, False, True, False, False):
        for step in range(14):
            act(tabs[rng.integers(2)])
            if step == 6 and is_killed:
                # Not waited for, so that it can die with an edit in hand.
                server.kill()
        if is_killed:
            server.wait()
            server, again = serve(results)
            assert again == address

    for tab in tabs:
        tab.wait("waiting.hidden")
        tab.settle()
    edits, expected = logged(results), replayed(xy, logged(results))
    made = {name for tab in tabs for name in tab.run("[...made]")}
    applied = [edit["id"] for edit in edits]
    refused = [name for tab in tabs for name in tab.run("[...refusals.children].map((row) => row.dataset.edit)")]
    idle = [name for tab in tabs for name in tab.run("idle")]
    assert sorted(applied + refused + idle) == sorted(made)
    assert min(len(applied) / 20, len(refused)) >= 1

    gone = xy[KDTree(expected).query(xy)[0] > 3]
    for tab in tabs:
        tab.shows("#count", len(expected))
        tab.press("Escape", "Escape", "Escape")
        picture = tab.picture()
        columns, rows = (corner + zoom * np.array([*expected, *gone]) - tab.box()[:2]).astype(int).T
        is_marked = np.ptp(picture[rows, columns], axis=1) > 150
        assert is_marked.tolist() == [True] * len(expected) + [False] * len(gone)
    server.send_signal(signal.SIGTERM)
    assert server.wait(HUNG_S) == 0
    (row,) = table(results / "summary.csv")
    assert (row["count"], row["review"]) == (str(len(expected)), tabs[0].text("#queue small").split(" · ")[0])
    written = np.loadtxt(results / row["points_file"], delimiter=",", skiprows=1)[:, :2]
    np.testing.assert_allclose(sorted(map(tuple, written)), sorted(map(tuple, np.round(expected, 3))), atol=0.002)
    assert len(table(results / "audit.csv")) == len(edits)
