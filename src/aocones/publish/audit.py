"""Who did what to each image and when, from the edit logs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from aocones.core.errors import InputError
from aocones.core.window import Window
from aocones.formats.layout import EDITS
from aocones.formats.tables.writing import Row, encode_table
from aocones.results.grading.edits import Edits
from aocones.results.grading.lines import Edit
from aocones.results.grading.logs import EditLog
from aocones.results.records import Record
from aocones.results.writer import ResultsWriter

AUDIT, AUDIT_TIMES = "audit.csv", "audit-times.csv"


def write_audit(writer: ResultsWriter, records: Sequence[Record]) -> None:
    """A table with a row for each edit, and one with a row for each image and grader. Neither if there are no edits."""
    logs = list(_logs(writer, records))
    edits = sorted((row for each in logs for row in _edit_rows(*each)), key=lambda row: str(row["time"]))
    writer.write_or_drop(AUDIT, encode_table(edits) if logs else None)
    writer.write_or_drop(AUDIT_TIMES, encode_table([_image_row(*each) for each in logs]) if logs else None)


def _logs(writer: ResultsWriter, records: Sequence[Record]) -> Iterator[tuple[Record, EditLog]]:
    for record in records if (writer.folder / EDITS).is_dir() else ():
        # The summary has a row that says which log is damaged.
        with suppress(InputError):
            yield from [(record, log) for log in Edits(writer.folder, record).logs()]


def _who(record: Record, log: EditLog) -> Row:
    role = "adjudicator" if log.adjudicates else "grader"
    return {"image": record.entry.label, "code": record.code, "grader": log.grader, "role": role}


def _edit_rows(record: Record, log: EditLog) -> Iterator[Row]:
    standing = set(map(id, log.done))
    for edit in log.edits:
        x, y = _place_of(edit) or (None, None)
        is_undone = edit.action not in ("undo", "redo") and id(edit) not in standing
        yield {
            "time": edit.time,
            **_who(record, log),
            "action": "reject" if edit.is_verdict and edit.action == "ungradable" else edit.action,
            "window": edit.window,
            "x": x,
            "y": y,
            "detail": _detail(edit, log),
            "undone": "yes" if is_undone else "",
            "masked": "yes" if edit.masked else "",
            "seconds": edit.seconds,
        }


def _place_of(edit: Edit) -> tuple[float, float] | None:
    """A region's first corner, or the middle of a window or of a difference that was settled."""
    middle = Window(*edit.bounds).centre if edit.bounds else None
    place = edit.at or edit.was_at or edit.fovea or (edit.outline[0] if edit.outline else middle)
    return (round(place[0], 3), round(place[1], 3)) if place else None


def _detail(edit: Edit, log: EditLog) -> str | None:
    if edit.action != "choose":
        return edit.reason or edit.answer or edit.cone_class
    return "neither" if edit.side is None else f"as {log.adjudicates[edit.side].grader}"


def _image_row(record: Record, log: EditLog) -> Row:
    """The time is empty if any edit lacks one, as those of earlier formats do."""
    seconds = [edit.seconds for edit in log.edits if edit.seconds is not None]
    masked = {bool(edit.masked) for edit in log.edits}
    return _who(record, log) | {
        "review": log.review,
        "edits": len(log.edits),
        "first_edit": log.edits[0].time,
        "last_edit": log.edits[-1].time,
        "seconds": round(sum(seconds), 1) if len(seconds) == len(log.edits) else None,
        "masked": "partly" if len(masked) > 1 else "yes" if masked.pop() else "no",
    }
