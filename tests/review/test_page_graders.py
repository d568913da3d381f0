"""Adjudicating, and grading masked, in the page."""

import re
import signal

import numpy as np
import tifffile

import aocones
from aocones.results.run import read_records

from .browsers import HUNG_S, in_both_browsers
from .helpers import cone_near, count_in, logged, model_cones, rectangle

PINK, YELLOW = (0xD5, 0x6A, 0xFF), (0x3C, 0xD2, 0xFF)


@in_both_browsers
def test_an_adjudicator_sees_both_graders_work_and_steps_through_their_differences(grade, table, visit, results):
    xy, corner = model_cones(results), rectangle(-5, -5, 60.4, 60.4)
    (both, _), (of_ben, at_ben), (of_ana, at_ana) = (cone_near(results, (150, y)) for y in (30, 70, 110))
    for grader, deleted, area in (
        ("ana", of_ben, {"action": "clear"}),
        ("ben", of_ana, {"action": "ungradable", "reason": "x"}),
    ):
        deleting = ({"action": "delete", "cone": number} for number in (both, deleted))
        grade(results, grader, *deleting, area | {"outline": corner}, {"action": "accept"})
    tab, shared = visit(results, grader="cy", adjudicate=True), len(xy) - 3 - count_in(xy, -1, -1, 60.5, 60.5)
    assert (tab.text("#count"), tab.text("#difference-title")) == (str(shared), "3 differences; 3 open")
    tab.says("#verdict", "Disputed")

    def patch(place):
        x, y = np.rint(tab.on_screen(place) - tab.box()[:2]).astype(int)
        return tab.picture()[y - 10 : y + 11, x - 10 : x + 11].reshape(-1, 3).astype(int)

    def has(colour, place):
        return np.abs(patch(place) - colour).max(axis=1).min() < 30

    assert [has(colour, place) for place in (at_ana, at_ben) for colour in (PINK, YELLOW)] == [True, False, False, True]
    tints = []
    for caption in ("", "ana's marks", "ben's marks"):
        blue, green, red = patch((30, 30)).mean(axis=0)
        tints.append((tab.text("#caption") == caption, bool(red > blue + 20), bool(green > blue + 20)))
        tab.press("e")
    assert tints == [(True, True, False), (True, False, False), (True, True, True)]

    tab.accept()
    tab.says("#message", "3 differences to settle first")
    assert [text[2:] for text in tab.texts("#difference button")[:2]] == ["△ ana: lost", "□ ben: hidden"]
    tab.press("1")
    tab.shows("#difference-title", "Difference 2 of 3; 2 open")
    tab.settle()
    tab.push("#difference [data-side='1']")
    tab.settle()
    tab.press("2")
    tab.says("#message", "Every difference is settled")
    tab.accept()
    tab.says("#message", "tables are up to date")
    (row,) = table(results / "summary.csv")
    assert (row["count"], row["gradable_fraction"]) == (str(shared + 1), "1")
    assert (row["review"], row["grader"], row["adjudicated_between"]) == ("accepted", "cy", "ana; ben")
    settling = [(row["action"], row["detail"]) for row in table(results / "audit.csv") if row["role"] == "adjudicator"]
    assert settling == [("choose", "as ana"), ("choose", "as ben"), ("choose", "as ben"), ("accept", "")]


def test_a_masked_review_gives_away_no_name_and_no_order_and_is_audited(table, serve, engine, tmp_path, scene):
    (folder := tmp_path / "Smithson").mkdir()
    rows = ["image,subject,group,date"]
    for number in range(6):
        tifffile.imwrite(folder / f"Smithson-visit{number}.tif", np.roll(scene.image.pixels[:100, :100], 9 * number, 0))
        rows.append(f"Smithson-visit{number}.tif,Smithson,treated,{2020 + number}-03-25")
    (folder / "study.csv").write_text("\n".join(rows))
    results = aocones.count_study(folder / "study.csv", tmp_path / "out").folder
    min(read_records(results), key=lambda record: record.code).entry.image.unlink()
    server, address = serve(results, "--masked")
    tab, heard = engine.open("about:blank"), []
    tab.page.on("response", lambda answer: heard.append(answer))
    tab.page.goto(address)
    tab.says("#grader", "masked")
    for _ in range(6):
        tab.wait("view.ariaBusy === 'false' || !failure.hidden")
        heard.append(tab.page.content() + tab.page.url)
        tab.press(".")
    tab.accept()
    tab.says("#progress", "1 of 6 done")
    names = tab.texts("#queue li div")
    texts = [
        each if isinstance(each, str) else each.text()
        for each in list(heard)
        if isinstance(each, str) or "json" in each.headers["content-type"]
    ]
    server.send_signal(signal.SIGTERM)
    everything = " ".join([*texts, server.communicate(timeout=HUNG_S)[0]])
    assert "cannot be read" in everything
    assert re.findall(r"Smithson|visit\d|treated|202\d-03", everything) == []

    codes = {f"Image {record.code}": record.entry.label for record in read_records(results)}
    assert [codes[name] for name in names] not in (sorted(codes.values()), sorted(codes.values(), reverse=True))
    ((edit,), (times,)) = logged(results), table(results / "audit-times.csv")
    assert (times["image"], times["masked"], float(times["seconds"])) == (codes[names[-1]], "yes", edit["seconds"])
    assert edit["seconds"] >= 0.7
