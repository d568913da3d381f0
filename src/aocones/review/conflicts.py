"""Whether an edit still means what its grader meant, after edits that their tab had not shown yet."""

from collections.abc import Sequence

from aocones.core.errors import InputError
from aocones.results.grading.extents import extents_of, touches
from aocones.results.grading.lines import Edit


def require_no_conflict(edit: Edit, since: Sequence[tuple[Edit, Edit]]) -> None:
    """`since` holds each later line of the log, with the edit that it made or took back. Raises an `InputError`."""
    unseen = [switched for line, switched in since if not (edit.id and _tab_of(line) == _tab_of(edit))]
    if unseen and edit.action in ("undo", "redo"):
        raise InputError("the image was edited in another tab meanwhile")
    if any(_clash(edit, other) for other in unseen):
        raise InputError("that place was edited in another tab meanwhile")


def _tab_of(edit: Edit) -> str:
    return (edit.id or "").rpartition("-")[0]


def _moves_places(edit: Edit) -> bool:
    return edit.action in ("move_window", "move_fovea") or edit.windows is not None


def _clash(edit: Edit, other: Edit) -> bool:
    if _moves_places(edit) or not other.changes_marks:
        return _moves_places(edit) and _moves_places(other)
    reaches_other = any(touches(edit, extent) for extent in extents_of(other))
    return reaches_other and any(touches(other, extent) for extent in extents_of(edit))
