"""Edits that cross, or that are sent twice."""

import pytest

from aocones.core.errors import InputError
from aocones.results.grading.lines import Edit
from aocones.results.run import read_records
from aocones.review.answers import Answers, Change, Question
from aocones.review.conflicts import require_no_conflict
from aocones.review.worklist import Role

from .helpers import actions, rectangle

ADD, ACCEPT, UNDO = {"action": "add", "at": (50, 50)}, {"action": "accept"}, {"action": "undo"}
IN_WINDOW = {"window": "w", "bounds": (0, 0, 40, 40)}
MOVE_WINDOW = {"action": "move_window", "at": (20, 20), **IN_WINDOW}


def clear(*corners):
    return {"action": "clear", "outline": corners}


@pytest.mark.parametrize(
    ("unseen", "edit", "conflicts"),
    [
        (ADD, {"action": "add", "at": (70, 50)}, False),
        (ADD, clear(*rectangle(40, 40, 60, 60)), True),
        (clear(*rectangle(40, 40, 60, 60)), ADD, True),
        (ADD, clear((0, 0), (80, 0), (0, 80)), False),
        ({"action": "delete", "cone": 1, "was_at": (5, 5)}, clear((0, 0), (80, 0), (0, 80)), True),
        (ADD, ACCEPT, True),
        (ADD, ACCEPT | IN_WINDOW, False),
        (ADD, UNDO, True),
        (ACCEPT, ADD, False),
        (ACCEPT | {"answer": "lost"}, ADD, True),
        ({"action": "ungradable", "reason": "blur"}, clear(*rectangle(40, 40, 60, 60)), True),
        (ADD, MOVE_WINDOW, False),
        (MOVE_WINDOW, {"action": "move_fovea", "fovea": (9, 9)}, True),
    ],
)
def test_an_edit_conflicts_only_with_another_tabs_change_of_the_same_place(unseen, edit, conflicts):
    other = Edit(**unseen, id="a-1")
    require_no_conflict(Edit(**edit, id="a-2"), [(other, other)])
    if conflicts:
        with pytest.raises(InputError, match="another tab"):
            require_no_conflict(Edit(**edit, id="b-1"), [(other, other)])
    else:
        require_no_conflict(Edit(**edit, id="b-1"), [(other, other)])


def test_two_servers_of_one_grader_share_a_log_and_an_edit_that_is_sent_twice_is_made_once(results):
    first, second = Answers(results, Role("ana")), Answers(results, Role("Ana"))
    image = Question(image=read_records(results)[0].code)
    count = second.state(image)["count"]
    changes = [Change(edit=Edit(action="delete", cone=number, id=f"tab{number}-1"), revision=0) for number in (5, 90)]
    receipts = [server.edit(image, change) for change in changes for server in (first, second)]
    assert [each["did"]["cone"] for each in receipts] == [5, 5, 90, 90]
    assert "not there" in second.edit(image, Change(edit=Edit(action="delete", cone=5), revision=2))["refused"]
    second.edit(image, Change(edit=Edit(action="accept"), revision=2))
    assert first.news(image)["images"][0]["review"] == "accepted"
    assert (actions(results), first.state(image)["count"]) == (["delete", "delete", "accept"], count - 2)
