"""Random edits against a naive model of them, under today's rules and under those of edit log format 1."""

import copy
import json

import numpy as np
import pytest
from scipy.spatial import KDTree

from aocones.core.detection import Areas, Detection, Status
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.core.window import Window
from aocones.results.detections import read_detection
from aocones.results.grading.edits import Edits
from aocones.results.grading.logs import Edit, EditLog, Format1Edit
from aocones.results.grading.replay import Grading
from aocones.results.run import read_records

SIDE, SPACING = 60, 10
LATTICE = [(x, y) for y in range(5, SIDE, SPACING) for x in range(5, SIDE, SPACING)]
X = np.indices((SIDE, SIDE))[1]
IMAGED, GRADABLE = X < 57, X < 40
START = [place for place in LATTICE if place[0] < 40]
WHOLE = [(-5, -5), (300, -5), (300, 300), (-5, 300)]


class Naive:
    """Copies everything at each edit. Under format 1 a region took its cones for good, and clearing changed no area."""

    def __init__(self, version, edge_shift=0):
        """`edge_shift` moves the edges of its regions outwards by that many pixels, as another OpenCV may."""
        self.edge_shift = edge_shift
        self.version, self.next_number, self.past, self.future = version, len(START), [], []
        self.now = {"cones": dict(enumerate(START)), "gradable": GRADABLE.copy(), "hidden": np.zeros_like(IMAGED)}

    def shown(self):
        return {number: (x, y) for number, (x, y) in self.now["cones"].items() if self.now["gradable"][y, x]}

    def random_edit(self, random):
        """One that its page would let through. Marks lie within 2 px each way of a site of the lattice."""
        shown = self.shown()
        taken = {site(place) for place in shown.values()}
        free = [each for each in LATTICE if each not in taken]
        action = str(
            random.choice(
                ["add"] * 5 + ["move", "delete", "undo", "redo", "accept", "clear"] + ["ungradable", "gradable"] * 2
            )
        )
        edit = {"action": action}
        if action in ("add", "move") and free:
            edit["at"] = x, y = tuple((free[random.integers(len(free))] + random.integers(-2, 3, 2)).tolist())
            if not self.now["gradable"][y, x]:
                return None
        if action in ("move", "delete") and shown:
            edit["cone"] = int(random.choice(list(shown)))
        if action in ("clear", "gradable") or (action == "ungradable" and random.random() < 0.8):
            (left, right), (top, bottom) = np.sort(
                random.choice(np.arange(-9, SIDE + 9), (2, 2), replace=False)
            ).tolist()
            if min(right, bottom) < 2 or max(left, top) > SIDE - 3:
                return None
            edit["outline"] = [(left, top), (right, top), (right, bottom), (left, bottom)]
        if action == "ungradable":
            edit["reason"] = "blur"
        if action == "accept" and self.version > 1:
            edit["answer"] = [None, "hidden", "lost", "cannot_tell"][random.integers(4)]
        needs = {"add": free, "move": free and shown, "delete": shown, "undo": self.past, "redo": self.future}
        return edit if needs.get(action, True) else None

    def make(self, action, cone=None, at=None, outline=None, answer=None, reason=None):
        if action in ("undo", "redo"):
            source, target = (self.past, self.future) if action == "undo" else (self.future, self.past)
            target.append(self.now)
            self.now = source.pop()
            return
        self.past.append(copy.deepcopy(self.now))
        self.future.clear()
        cones, gradable, hidden = self.now.values()
        cones.pop(cone, None)
        if at:
            for doubled in [number for number, place in cones.items() if site(place) == site(at)]:
                del cones[doubled]
            cones[self.next_number] = at
            self.next_number += 1
        if action in ("clear", "ungradable", "gradable"):
            corners = np.array(outline or WHOLE)
            (left, top), (right, bottom) = corners[0] - self.edge_shift, corners[2] + self.edge_shift
            inside = IMAGED & (left <= X) & (right >= X) & (top <= X.T) & (bottom >= X.T)
            if action == "clear" or (action == "ungradable" and self.version == 1):
                for number in [number for number, (x, y) in cones.items() if inside[y, x]]:
                    del cones[number]
            if action != "clear" or self.version > 1:
                gradable[inside], hidden[inside] = action != "ungradable", action == "ungradable"
        if answer in ("hidden", "lost"):
            (hidden if answer == "hidden" else gradable)[IMAGED & ~gradable & ~hidden] = True


def site(place):
    return tuple(int(each) // SPACING * SPACING + 5 for each in place)


def fresh_grading():
    # This size puts every mark of a site within reach of the others, and none of the next site's.
    scores, sizes = np.full(len(START), 0.9), np.full(len(START), 11.5)
    return Grading(Detection(Points(START, X.shape), scores, sizes, None, Areas(IMAGED, GRADABLE), Status.OK, ""))


def shown_by(grading):
    numbers, xy = grading.cones.within(Window.of(X.shape))
    return dict(zip(numbers.tolist(), map(tuple, xy.tolist()), strict=True))


def random_edits(naive, seed, count):
    random = np.random.default_rng(seed)
    for _ in range(count):
        if edit := naive.random_edit(random):
            naive.make(**edit)
            yield edit


@pytest.mark.parametrize("seed", range(20))
def test_edits_give_the_cones_and_areas_of_the_naive_model(seed):
    naive, grading = Naive(2), fresh_grading()
    for edit in random_edits(naive, seed, 120):
        grading.make(grading.plan(Edit(**edit)))
        found, retina = grading.detection(None), grading.retina
        assert shown_by(grading) == naive.shown()
        assert sorted(map(tuple, found.points.xy.tolist())) == sorted(naive.shown().values())
        np.testing.assert_array_equal(found.areas.gradable, naive.now["gradable"])
        unsettled = IMAGED & ~naive.now["gradable"] & ~naive.now["hidden"]
        np.testing.assert_array_equal(found.areas.unsettled, unsettled)
        assert (grading.count, retina.gradable_px) == (found.count, naive.now["gradable"].sum())
        assert retina.unsettled_px == found.areas.unsettled_px == unsettled.sum()


@pytest.mark.parametrize("seed", range(20))
def test_no_line_of_format_1_is_refused_and_no_cone_is_doubled_or_renumbered(seed):
    naive, grading = Naive(1), fresh_grading()
    for edit in random_edits(naive, seed, 200):
        grading.make(grading.plan(Format1Edit(**edit)))
        shown = shown_by(grading)
        assert naive.shown().items() <= shown.items()
        assert len({site(place) for place in shown.values()}) == len(shown) == grading.count


@pytest.mark.parametrize("edge_shift", [-1, 1])
@pytest.mark.parametrize("seed", range(10))
def test_no_line_of_format_1_is_refused_whose_page_drew_the_edges_of_regions_elsewhere(seed, edge_shift):
    grading = fresh_grading()
    for edit in random_edits(Naive(1, edge_shift), seed, 300):
        grading.make(grading.plan(Format1Edit(**edit)))
        assert grading.count == len(shown_by(grading))


# The cone numbered 5, at 15, 15, is on the edge of the first region and beside that of the second.
ON_EDGE, BESIDE_EDGE = ([(15, top), (18, top), (18, 18), (15, 18)] for top in (15, 16))
COVER, UNCOVER = {"action": "ungradable", "reason": "blur"}, {"action": "gradable"}


@pytest.mark.parametrize(
    ("regions", "outline", "edit", "marks"),
    [
        ([{"action": "clear"}], ON_EDGE, {"action": "delete", "cone": 5}, []),
        ([COVER], ON_EDGE, {"action": "delete", "cone": 5}, []),
        ([COVER], ON_EDGE, {"action": "move", "cone": 5, "at": (13, 13)}, [(13, 13)]),
        ([COVER, UNCOVER], ON_EDGE, {"action": "move", "cone": 5, "at": (13, 13)}, [(13, 13)]),
        ([COVER], ON_EDGE, {"action": "add", "at": (17, 15)}, [(17, 15)]),
        ([{"action": "clear"}], BESIDE_EDGE, {"action": "add", "at": (15.5, 15.5)}, [(15.5, 15.5)]),
    ],
)
def test_an_edit_of_format_1_on_the_edge_of_a_region_does_what_its_grader_saw(regions, outline, edit, marks):
    grading = fresh_grading()
    for region in regions:
        grading.make(grading.plan(Format1Edit(**region, outline=outline)))
    before = shown_by(grading)
    grading.make(grading.plan(Format1Edit(**edit)))
    assert [place for place in shown_by(grading).values() if site(place) == (15, 15)] == marks
    assert grading.count == len(START) - 1 + len(marks)
    grading.make(grading.plan(Format1Edit(action="undo")))
    assert (shown_by(grading), grading.count) == (before, len(before))
    with pytest.raises(InputError, match="not there"):
        grading.plan(Format1Edit(action="delete", cone=9999))


def write_format_1(results, edits):
    """As the release of that format left the folder."""
    kept = Edits(results, read_records(results)[0])
    kept.freeze(kept.start())
    lines = [{"format_version": 1, "grader": "ana"}, *(edit | {"grader": "ana", "time": "2027"} for edit in edits)]
    path = EditLog.of(kept.folder, "ana").path
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


THERE_AND_BACK = [
    {"action": "ungradable", "outline": WHOLE, "reason": "blur"},
    {"action": "gradable", "outline": WHOLE},
]


@pytest.mark.parametrize(("off_px", "every"), [(0, 1), (1, 1), (3, 1), (4, 1), (0, 3), (2, 3)])
def test_cones_that_were_marked_again_by_hand_count_once(grade, results, off_px, every):
    xy = read_detection(results, read_records(results)[0]).points.xy
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, len(xy))
    again = (xy + off_px * np.column_stack([np.cos(angles), np.sin(angles)])).clip(0, (229, 149))[::every]
    write_format_1(results, [*THERE_AND_BACK, *({"action": "add", "at": place} for place in again.tolist())])
    found = grade(results, "ana").grading.detection(None)
    assert found.count == len(xy)
    assert KDTree(found.points.xy).query(again)[0].max() == 0
    assert ("older aocones" in found.reason) == (every > 1)


def test_a_grader_goes_on_in_a_log_of_format_1_which_only_grows(grade, results):
    xy = read_detection(results, read_records(results)[0]).points.xy
    count, (first, second, third) = len(xy), (xy[[100, 150, 200]] + 1).tolist()
    edits = [{"action": "add", "at": place} for place in (first, second, third)]
    edits += [{"action": "delete", "cone": count}, {"action": "move", "cone": count + 1, "at": xy[150].tolist()}]
    path = write_format_1(results, [*THERE_AND_BACK, *edits, {"action": "undo"}, {"action": "redo"}])
    before = path.read_bytes()
    assert grade(results, "ana").state()["count"] == count - 1
    # The grader now sees the cones that came back. The page allows no mark on one or just beside it, but where a log
    # holds the second kind, it is another cone.
    for place in (xy[50], xy[50] + 2):
        with pytest.raises(InputError, match="already"):
            grade(results, "ana", {"action": "add", "at": tuple(place)})
    EditLog(path).append(Edit(action="add", at=tuple(xy[50] + 2)))
    grade(results, "ana", {"action": "delete", "cone": count + 3})
    assert grade(results, "ana", {"action": "delete", "cone": 60}).state()["count"] == count - 2
    assert path.read_bytes().startswith(before + b'{"format_version": 3, "grader": "ana"}\n{"action":"add"')
    assert path.read_bytes().count(b"format_version") == 2
    undone = grade(results, "ana", *[{"action": "undo"}] * 8).grading.detection(None)
    np.testing.assert_array_equal(undone.points.xy, xy)
    with path.open("a") as file:
        file.write('{"action":"delete","cone":9999}\n')
    with pytest.raises(InputError, match=f"line {len(path.read_text().splitlines())}: that cone"):
        grade(results, "ana")


def test_in_format_1_clearing_settles_tinted_retina_but_leaves_a_rejected_image_rejected(grade, tinted):
    clear = {"action": "clear", "outline": [(140, -5), (300, -5), (300, 300), (140, 300)]}
    write_format_1(tinted, [clear, {"action": "accept"}])
    assert grade(tinted, "ana").state()["gradable"] == 1
    write_format_1(tinted, [{"action": "ungradable", "reason": "blur"}, clear, {"action": "accept"}])
    assert [grade(tinted, "ana").state()[name] for name in ("review", "gradable")] == ["rejected", 0]
    state = grade(tinted, "ana", clear).state()
    assert (state["review"], state["gradable"]) == ("edited", pytest.approx(90 / 230))
