"""Two graders: how they agree, a third who settles their differences, and the record of who did what."""

import shutil
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import aocones
from aocones.core.detection import Areas, Detection, Status
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.core.traits import Traits
from aocones.results.grading.adjudication import Adjudication
from aocones.results.grading.lines import Edit
from aocones.results.grading.replay import Grading

from .helpers import cone_near, count_in, gaps, model_cones, rectangle

ACCEPT, REJECT = {"action": "accept"}, {"action": "ungradable", "reason": "blur"}
LEFT_HALF = rectangle(-5, -5, 114.4, 160)
NASAL, TEMPORAL, SUPERIOR, INFERIOR = (f"{each} 0.08 mm" for each in ("nasal", "temporal", "superior", "inferior"))

LATTICE = np.array([(x, y) for y in range(5, 60, 10) for x in range(5, 40, 10)], float)
START = Detection(
    Points(LATTICE, (60, 60)),
    np.ones(len(LATTICE)),
    np.full(len(LATTICE), 10.0),
    None,
    Areas(np.ones((60, 60), bool), np.indices((60, 60))[1] < 40),
    Status.OK,
    "",
    known_traits=Traits(classes=np.ones(len(LATTICE), np.uint8)),
)
cones, between_cones = st.integers(0, 28), st.tuples(*[st.sampled_from(range(10, 60, 10))] * 2)
boxes = st.builds(
    lambda at, size: rectangle(at[0] - size, at[1] - 8, at[0] + 8, at[1] + size),
    between_cones,
    st.sampled_from([8, 18]),
)
some_edits = st.lists(
    st.one_of(
        st.builds(Edit, action=st.sampled_from(["add", "move", "delete"]), cone=cones, at=between_cones),
        st.builds(Edit, action=st.just("classify"), cone=cones, cone_class=st.just("dark")),
        st.builds(
            Edit, action=st.sampled_from(["clear", "ungradable", "gradable"]), outline=boxes, reason=st.just("x")
        ),
        st.builds(Edit, action=st.just("accept"), answer=st.sampled_from(["hidden", "lost"])),
        st.builds(Edit, action=st.just("undo")),
    ),
    max_size=10,
)


def edited(grading, edits):
    for edit in edits:
        with suppress(InputError):
            grading.make(grading.plan(edit))
    return grading


def result_of(grading):
    found = grading.detection(None)
    assert found.areas.gradable_at(found.points.xy).all()
    assert (grading.count, grading.gradable_px) == (found.count, found.areas.gradable_px)
    marks = sorted(zip(map(tuple, found.points.xy.tolist()), found.classes, strict=True))
    return marks, found.areas.gradable.tolist(), found.areas.unsettled.tolist()


def following(adjudication, sides):
    choices = [Edit(action="choose", difference=number, side=side) for number, side in sides]
    for choice in choices:
        adjudication.make(adjudication.plan(adjudication.spelled_out(choice)))
    return adjudication


@given(some_edits, some_edits, st.randoms())
def test_an_adjudicator_starts_from_what_both_have_and_gets_either_graders_result_by_following_them(
    first, second, random
):
    sides = [edited(Grading(START), edits) for edits in (first, second)]
    adjudication = Adjudication(*sides)
    shared, numbers = result_of(adjudication), list(range(len(adjudication.differences)))
    assert {place for place, _ in shared[0]} == set.intersection(
        *({place for place, _ in result_of(each)[0]} for each in sides)
    )
    for side in (0, 1, 0):
        random.shuffle(numbers)
        assert result_of(following(adjudication, [(number, side) for number in numbers])) == result_of(sides[side])
    assert result_of(edited(adjudication, [Edit(action="undo")] * (3 * len(numbers) + 1))) == shared


@given(some_edits, some_edits, some_edits, st.randoms())
def test_an_adjudicators_own_edits_and_any_choices_double_no_cone(first, second, own, random):
    adjudication = edited(Adjudication(edited(Grading(START), first), edited(Grading(START), second)), own)
    for number in range(len(adjudication.differences)):
        with suppress(InputError):
            following(adjudication, [(number, random.choice([0, 1, None]))])
    places = [place for place, _ in result_of(adjudication)[0]]
    assert len(set(places)) == len(places)


def test_two_marks_on_one_cone_and_two_outlines_of_one_vessel_are_not_many_differences():
    first = [Edit(action="add", at=(10, 10)), Edit(action="ungradable", outline=rectangle(18, -5, 32, 70), reason="x")]
    second = [Edit(action="add", at=(11, 9)), Edit(action="ungradable", outline=rectangle(20, -5, 30, 70), reason="x")]
    adjudication = Adjudication(edited(Grading(START), first), edited(Grading(START), second))
    assert [(each.kind, each.says) for each in adjudication.differences] == [("area", ("hidden", "gradable"))]
    assert adjudication.cones.added.tolist() == [[10.5, 9.5]]
    with pytest.raises(InputError, match="as if its cones were lost"):
        following(adjudication, [(0, None)])
    assert following(edited(adjudication, first[1:]), [(0, None)]).choices == {0: None}


def test_the_tables_hold_the_settled_result_once_it_is_accepted_and_say_so(grade, run, table, results):
    xy = model_cones(results)
    (both, only_ana, only_ben), (gap,) = (
        (cone_near(results, (x, 70))[0] for x in (130, 160, 190)),
        gaps(xy, 1, (130, 90, 215, 135)),
    )
    deleting = [{"action": "delete", "cone": number} for number in (both, only_ana, only_ben)]
    grade(results, "Ana", deleting[0], deleting[1], {"action": "clear", "outline": LEFT_HALF}, ACCEPT)
    with pytest.raises(InputError, match="two graders"):
        grade(results, "Cy", adjudicate=True)
    grade(
        results,
        "Ben",
        deleting[0],
        deleting[2],
        {"action": "add", "at": tuple(gap)},
        REJECT | {"outline": LEFT_HALF},
        ACCEPT,
    )
    right = count_in(xy, 114.5, -1, 230, 150)
    differences = (desk := grade(results, "Cy", adjudicate=True)).grading.differences
    assert (desk.state()["count"], [each.kind for each in differences]) == (right - 3, ["area", "cone", "cone", "cone"])

    keeping = [{"action": "choose", "difference": at, "side": differences[at].says.index("a cone")} for at in (1, 2, 3)]
    grade(results, "Cy", *keeping, adjudicate=True)
    with pytest.raises(InputError, match="1 still open"):
        grade(results, "Cy", ACCEPT, adjudicate=True)
    assert aocones.open_results(results).summary.grader[0] == "Ana"
    grade(results, "Cy", {"action": "choose", "difference": 0, "side": 1}, ACCEPT, adjudicate=True)
    assert "adjudicated in 1" in run("report", results).out
    (row,) = table(results / "summary.csv")
    assert (row["review"], row["grader"], row["adjudicated_between"]) == ("accepted", "Cy", "Ana; Ben")
    assert float(row["density_per_mm2"]) == pytest.approx(right / (115 * 150 * 0.0005**2))
    assert aocones.evaluate_study(results, results.parent / "scores").scores.method.tolist() == ["ben"]

    grade(results, "Ana", {"action": "undo"}, {"action": "undo"})
    assert "since an image was adjudicated" in run("report", results).err
    assert table(results / "summary.csv") == [row]
    next(results.glob("edits/*/ben-*")).unlink()
    run("report", results)
    assert "is missing or cut short" in table(results / "summary.csv")[0]["message"]


@pytest.mark.parametrize(("side", "review"), [(0, "rejected"), (1, "accepted")])
def test_an_image_that_one_grader_rejected_is_one_difference(grade, results, side, review):
    grade(results, "ana", REJECT)
    grade(results, "ben", {"action": "delete", "cone": 50}, ACCEPT)
    desk = grade(results, "cy", {"action": "choose", "difference": 0, "side": side}, *[ACCEPT] * side, adjudicate=True)
    assert [each.says for each in desk.grading.differences] == [("rejected", "accepted")]
    row = aocones.open_results(results).summary.fillna(-1).iloc[0]
    assert (row.review, row.grader, row["count"]) == (review, "cy", len(model_cones(results)) - 1 if side else -1)


def test_agreement_shows_a_difference_in_areas_that_dice_cannot(grade, run, table, results):
    grade(results, "ana", {"action": "clear", "outline": LEFT_HALF}, ACCEPT)
    grade(results, "ben", REJECT | {"outline": LEFT_HALF}, ACCEPT)
    outcome = run("evaluate", results, "-o", scores := results.parent / "scores")
    assert "Areas agree over 50.0% of the retina. Dice is of the 50.0%" in outcome.out
    (row,), whole = table(scores / "scores.csv"), count_in(model_cones(results), 114.5, -1, 230, 150) / (0.115 * 0.075)
    assert (row["dice"], row["area_agreement"], float(row["bias"])) == ("1", "0.5", pytest.approx(whole))
    (image,) = table(scores / "scores-per-image.csv")
    assert [float(image[f"{whose}_density_per_mm2"]) for whose in ("first", "second")] == pytest.approx(
        [whole, 2 * whole]
    )


def test_agreement_counts_rejections_and_names_what_it_leaves_out(grade, results):
    (folder := results.parent / "many").mkdir()
    for name in "abcde":
        shutil.copy(results.parent / "a_confocal.tif", folder / f"{name}.tif")
    out = aocones.count_study(folder, results.parent / "many-out").folder
    for image, verdicts in enumerate(([ACCEPT, ACCEPT], [ACCEPT, REJECT], [REJECT, REJECT], [ACCEPT])):
        for grader, verdict in zip(("ana", "ben"), verdicts, strict=False):
            grade(out, grader, verdict, image=image)
    evaluation = aocones.evaluate_study(out, results.parent / "scores")
    counts = evaluation.scores[["images", "finished_by_both", "rejected_by_one", "rejected_by_both", "left_out"]]
    assert counts.values.tolist() == [[1, 3, 1, 1, 4]]
    reasons = ["rejected by ben", "rejected by ana and ben", "not finished by ben", "not finished by ana and ben"]
    assert evaluation.per_image.message[1:].tolist() == reasons
    assert evaluation.notes == tuple(
        f"Left out of ben on marks of ana ({reason}): {name}.tif." for reason, name in zip(reasons, "bcde", strict=True)
    )


def test_a_montage_is_compared_and_adjudicated_window_by_window(grade, montage):
    windows = aocones.open_results(montage).summary.set_index("region")
    middle, count = windows.loc[NASAL, ["window_x", "window_y"]].to_numpy(float), windows["count"][NASAL]
    verdicts = [ACCEPT | {"window": name} for name in (NASAL, TEMPORAL, SUPERIOR, INFERIOR)]
    deleting = [{"action": "delete", "cone": cone_near(montage, middle + step)[0]} for step in (-30, 0, 30)]
    grade(montage, "ana", *deleting, *verdicts)
    moving = {"action": "move_window", "window": SUPERIOR, "at": (240, 70)}
    grade(montage, "ben", moving, *verdicts[:3], REJECT | {"window": INFERIOR})
    evaluation = aocones.evaluate_study(montage, montage.parent / "scores")
    rows = evaluation.per_image.set_index("region")
    assert rows.dice[[NASAL, TEMPORAL]].tolist() == pytest.approx([2 * (count - 3) / (2 * count - 3), 1], abs=1e-3)
    assert rows.loc[NASAL, ["first_count", "second_count"]].tolist() == [count - 3, count]
    assert rows.message[[SUPERIOR, INFERIOR]].tolist() == [
        "the two have the window in different places",
        "rejected by ben",
    ]
    assert evaluation.scores[["set", "images"]].values.tolist() == [["windows of ana", 2]]

    differences = grade(montage, "cy", adjudicate=True).grading.differences
    assert [each.kind for each in differences] == ["places", "area", "cone", "cone", "cone"]
    choices = [{"action": "choose", "difference": at, "side": side} for at, side in enumerate((1, 0, 0, 1, 1))]
    grade(montage, "cy", *choices, verdicts[0], adjudicate=True)
    settled = aocones.open_results(montage).summary.set_index("region")
    assert settled.loc[NASAL, ["count", "review", "adjudicated_between"]].tolist() == [
        count - 1,
        "accepted",
        "ana; ben",
    ]
    assert (settled.window_x[SUPERIOR], settled["count"][INFERIOR]) == (240, windows["count"][INFERIOR])


def test_a_rejected_window_has_no_count_after_adjudication(grade, montage):
    verdicts = [ACCEPT | {"window": name} for name in (NASAL, TEMPORAL, SUPERIOR, INFERIOR)]
    grade(montage, "ana", *verdicts[:2], REJECT | {"window": SUPERIOR}, REJECT | {"window": INFERIOR})
    grade(montage, "ben", *verdicts[:3], REJECT | {"window": INFERIOR})
    grade(montage, "cy", {"action": "choose", "difference": 0, "side": 0}, *verdicts, adjudicate=True)
    settled = aocones.open_results(montage).summary.set_index("region").loc[[SUPERIOR, INFERIOR]]
    assert (settled.review.tolist(), settled.grader.tolist()) == (["rejected"] * 2, ["cy"] * 2)
    assert settled["count"].isna().all()


def test_the_audit_tables_list_who_did_what_and_when_with_the_time_per_image(grade, table, two_images):
    number, place = cone_near(two_images, (100, 70))
    timed = [{"action": "delete", "cone": number, "seconds": 12.5}, {"action": "undo", "seconds": 1}]
    grade(two_images, "=ana", *timed, REJECT | {"seconds": 2, "masked": True})
    grade(two_images, "ben", ACCEPT, image=1)
    aocones.report_study(two_images)
    rows = table(two_images / "audit.csv")
    assert [(row["image"], row["grader"], row["action"], row["detail"], row["undone"]) for row in rows] == [
        ("a.tif", "'=ana", "delete", "", "yes"),
        ("a.tif", "'=ana", "undo", "", ""),
        ("a.tif", "'=ana", "reject", "blur", ""),
        ("b.tif", "ben", "accept", "", ""),
    ]
    assert [float(rows[0]["x"]), float(rows[0]["y"])] == pytest.approx(place)
    first, second = table(two_images / "audit-times.csv")
    assert (first["review"], first["seconds"], first["masked"], first["edits"]) == ("rejected", "15.5", "partly", "3")
    assert (first["first_edit"], first["last_edit"], second["seconds"]) == (rows[0]["time"], rows[2]["time"], "")
