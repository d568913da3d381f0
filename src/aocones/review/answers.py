"""What the server answers to each of the page's questions."""

import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from pydantic import BaseModel, Field

from aocones.core.detection import Status
from aocones.core.errors import InputError
from aocones.core.window import Window
from aocones.results.grading.adjudication import Adjudication
from aocones.results.grading.lines import Coordinate, Edit
from aocones.results.grading.logs import StaleEditError
from aocones.results.grading.replay import Grading
from aocones.results.grading.verdicts import FINISHED
from aocones.results.records import Record, read_record
from aocones.results.run import read_run
from aocones.review.figures import Json
from aocones.review.image_review import ImageReview, NothingToDoError
from aocones.review.marks import list_differences, marks_in, next_doubtful, open_differences
from aocones.review.pictures.gallery import Gallery
from aocones.review.pictures.squares import square_at
from aocones.review.pictures.tints import tint_of
from aocones.review.pictures.visits import candidates_for
from aocones.review.worklist import Progress, Role, Worklist
from aocones.study.report import report_study

_IMAGES_KEPT = 3


class Question(BaseModel):
    """The parameters of every request. Each answer reads those that it needs."""

    image: str = ""
    """Its code."""
    picture: str = "own"
    level: int = Field(default=0, ge=0, le=12)
    column: int = Field(default=0, ge=0)
    row: int = Field(default=0, ge=0)
    left: Coordinate = 0
    top: Coordinate = 0
    right: Coordinate = 1
    bottom: Coordinate = 1
    x: Coordinate | None = None
    y: Coordinate | None = None
    window: str | None = None
    side: int | None = Field(default=None, ge=0, le=1)
    """Which grader's marks and areas an adjudicator is looking at, in place of the settled ones."""
    cells: bool = False
    after: int = Field(default=-1, ge=-1)
    sitting: str = ""

    @property
    def place(self) -> tuple[float, float] | None:
        """None unless both `x` and `y` are given."""
        return None if self.x is None or self.y is None else (self.x, self.y)


class Change(BaseModel):
    """An edit, and what its tab showed when it was made."""

    edit: Edit
    revision: int = Field(ge=0)
    basis: str | None = None


class Answers:
    """Of one grader's review of one results folder. Pictures and tables never hold up an edit."""

    def __init__(self, results: Path, role: Role) -> None:
        self.role, self.worklist, self._results = role, Worklist(results, role), results
        self._progress = {code: self.worklist.stored_progress(each) for code, each in self.worklist.records.items()}
        self._sitting, self._changed = secrets.token_hex(8), list[str]()
        """The first names this start of the server. The second has an image's code for each change of its progress."""
        self._reviews: dict[str, ImageReview] = {}
        self._gallery = lru_cache(_IMAGES_KEPT)(self._open_gallery)
        self._editing, self._publishing, self._opening = threading.Lock(), threading.Lock(), threading.Lock()

    def news(self, asked: Question) -> Json:
        """The images whose progress has changed `after` so many changes of this `sitting`; else all of them."""
        with self._editing:
            if (review := self._reviews.get(asked.image)) and review.log.has_grown:
                self._open(asked.image)
            is_whole = asked.sitting != self._sitting
            codes = self.worklist.records if is_whole else dict.fromkeys(self._changed[asked.after :])
            return {
                "sitting": self._sitting,
                "after": len(self._changed),
                "images": list(map(self._listed, codes)),
                "role": {
                    "grader": self.role.grader,
                    "isMasked": self.role.is_masked,
                    "isForTraining": self.role.is_for_training,
                    "isAdjudicator": self.role.is_adjudicator,
                },
            }

    def about(self, asked: Question) -> Json:
        """What does not change while an image is reviewed."""
        with self._review(asked) as review:
            graders = [each.grader for each in review.log.adjudicates]
            differences = list_differences(review.grading)
        return self._gallery_of(asked).contents() | {"graders": graders, "differences": differences}

    def state(self, asked: Question) -> Json:
        """The figures of an image or a window."""
        with self._review(asked) as review:
            return review.state(asked.window, asked.place)

    def cones(self, asked: Question) -> Json:
        """The marks in view."""
        with self._review(asked) as review:
            window = Window(asked.left, asked.top, asked.right, asked.bottom)
            return marks_in(_shown(review, asked), window, asked.cells) | {"revision": review.revision}

    def doubtful(self, asked: Question) -> Json:
        """The next doubtful cone of an image or a window."""
        with self._review(asked) as review:
            return next_doubtful(review.grading, review.sampling.windows.get(asked.window or ""), asked.after)

    def tint(self, asked: Question) -> bytes:
        """One square of the areas."""
        with self._review(asked) as review:
            grading, square = (
                _shown(review, asked),
                square_at(review.record.shape, asked.level, asked.column, asked.row),
            )
            disputed = [each.area for each in open_differences(grading) if each.area and each.kind == "area"]
        # An edit that lands meanwhile gives the areas a new version, and the page then asks again.
        return tint_of(grading.areas, disputed, asked.level, square)

    def square(self, asked: Question) -> bytes:
        """One square of a picture."""
        return self._gallery_of(asked).square(asked.picture, asked.level, asked.column, asked.row)

    def covers(self, asked: Question) -> Json:
        """The other layers or tiles at a place."""
        return self._gallery_of(asked).covers_at(*asked.place or (0, 0))

    def visits(self, asked: Question) -> Json:
        """The other visits at a place. A masked review has none."""
        return self._gallery_of(asked).visits_at(*asked.place or (0, 0))

    def edit(self, asked: Question, change: Change) -> Json:
        """What the edit `did`, or why it is `refused` or has `nothing` to do."""
        edit = change.edit.model_copy(update={"masked": self.role.is_masked or None})
        with self._review(asked) as review:
            try:
                outcome = _attempt(review, edit, change)
            except StaleEditError:
                outcome = _attempt(review := self._open(asked.image), edit, change)
            self._note_progress(review)
            return outcome | {"image": self._listed(asked.image)}

    def tables(self) -> Json:
        """Writes the tables and the report again."""
        with self._publishing:
            report_study(self._results)
        return {}

    @contextmanager
    def _review(self, asked: Question) -> Iterator[ImageReview]:
        with self._editing:
            review = self._reviews.pop(asked.image, None)
            self._reviews[asked.image] = review = review or self._open(asked.image)
            yield review

    def _open(self, code: str) -> ImageReview:
        if (record := read_record(self._results, self._record(code).stem)).code != code:
            raise InputError("another image has been counted under this one's name; start the review again")
        review = ImageReview(self._results, record, self.role.grader, self.worklist.to_adjudicate.get(code, ()))
        self._reviews = dict([*self._reviews.items()][1 - _IMAGES_KEPT :]) | {code: review}
        self._note_progress(review)
        return review

    def _record(self, code: str) -> Record:
        if code not in self.worklist.records:
            raise InputError("there is no such image")
        return self.worklist.records[code]

    def _gallery_of(self, asked: Question) -> Gallery:
        with self._opening:
            return self._gallery(asked.image)

    def _open_gallery(self, code: str) -> Gallery:
        record, is_masked = self._record(code), self.role.is_masked
        is_compared = read_run(self._results).comparison is not None
        visits = [] if is_masked else candidates_for(record, self.worklist.study, is_compared)
        return Gallery(self._results, record, visits, is_masked)

    def _note_progress(self, review: ImageReview) -> None:
        grading, code = review.grading, review.record.code
        reviews = [grading.review_of_window(window).review for window in review.sampling.windows.values()]
        progress = Progress(review.revision, grading.review, len(reviews), sum(each in FINISHED for each in reviews))
        if progress != self._progress[code]:
            self._progress[code] = progress
            self._changed.append(code)

    def _listed(self, code: str) -> Json:
        record, progress = self.worklist.records[code], self._progress[code]
        return {
            "code": code,
            "name": printable(self.worklist.name_of(record)),
            "height": record.shape[0],
            "width": record.shape[1],
            "doubt": "" if record.status == Status.OK else record.status,
            "revision": progress.revision,
            "review": progress.review,
            "windows": progress.windows,
            "windowsDone": progress.windows_done,
            "isDone": progress.is_done,
        }


def printable(text: str) -> str:
    """A file's name need not be valid Unicode."""
    return text.encode(errors="backslashreplace").decode()


def _attempt(review: ImageReview, edit: Edit, change: Change) -> Json:
    try:
        return {"did": review.edit(edit, change.revision, change.basis).model_dump(exclude_none=True)}
    except NothingToDoError as error:
        return {"nothing": str(error)}
    except InputError as error:
        return {"refused": str(error)}


def _shown(review: ImageReview, asked: Question) -> Grading:
    grading = review.grading
    return grading.sides[asked.side] if isinstance(grading, Adjudication) and asked.side is not None else grading
