"""What the edits that have not been undone amount to, for an image and for each of its windows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from aocones.core.window import Window
from aocones.results.grading.extents import covers, touches
from aocones.results.grading.lines import Edit, Place

FINISHED = ("accepted", "rejected")
"""The other reviews are "edited", and nothing."""


@dataclass(frozen=True)
class WindowReview:
    """How far a grader has got with one window."""

    review: str = ""
    """Rejected, accepted, edited or nothing."""
    reason: str = ""
    """Why this window by itself was rejected."""


@dataclass(frozen=True)
class Moves:
    """The places that a grader has chosen."""

    fovea: Place | None = None
    windows: Mapping[str, Window] = field(default_factory=dict)


def rejection_in(done: Sequence[Edit]) -> Edit | None:
    """The edit that marked the whole image ungradable, unless a later one made part of it gradable."""
    for edit in reversed(done):
        if edit.lifts_rejection:
            break
        if edit.action == "ungradable" and edit.is_verdict and not edit.bounds:
            return edit
    return None


def acceptance_in(done: Sequence[Edit]) -> Edit | None:
    """The edit that accepted the whole image, unless a later one changed it."""
    for edit in reversed(done):
        if edit.action == "accept" and not edit.bounds:
            return edit
        if edit.changes_marks:
            break
    return None


def review_of(done: Sequence[Edit]) -> str:
    """That of the whole image: "rejected", "accepted", "edited" or nothing."""
    if rejection_in(done):
        return "rejected"
    return "accepted" if acceptance_in(done) else "edited" if done else ""


def review_of_window(done: Sequence[Edit], window: Window) -> WindowReview:
    """Only edits that reach into the window count. A verdict on the whole image is one on each window."""
    return WindowReview("rejected") if rejection_in(done) else followed_by(WindowReview(), done, window)


def followed_by(review: WindowReview, edits: Sequence[Edit], window: Window) -> WindowReview:
    """A window's review after more edits, leaving aside whether the whole image is rejected."""
    for edit in edits:
        if review.reason and edit.action in ("accept", "ungradable"):
            # Neither brings back the cones of a window that was rejected.
            continue
        if edit.action == "accept" and covers(edit, window):
            review = WindowReview("accepted")
        elif edit.is_verdict and edit.bounds and covers(edit, window):
            review = WindowReview("rejected", edit.reason or "")
        elif review.review != "edited" and edit.changes_marks and touches(edit, window):
            review = WindowReview("edited")
    return review


def moves_in(done: Sequence[Edit]) -> Moves:
    """Where the edits leave the foveal centre and the windows, as far as they say."""
    fovea, bounds = None, {}
    for edit in done:
        if edit.windows is not None:
            fovea, bounds = edit.fovea, dict(edit.windows)
        elif edit.action == "move_window" and edit.window and edit.bounds:
            bounds[edit.window] = edit.bounds
    return Moves(fovea, {name: Window(*each) for name, each in bounds.items()})
