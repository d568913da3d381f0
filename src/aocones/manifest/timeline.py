"""Which images are of one eye, and in what order they were taken."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from aocones.core.errors import InputError, naming
from aocones.formats.tables.text import is_missing, plain_name
from aocones.manifest.dates import looks_like_date, parse_dates, require_date, visit_numbers
from aocones.manifest.locations import parse_eye

SHORTEST_YEARS = 0.25
"""Over a shorter time than this, a rate per year is mostly error, multiplied."""
_DAYS_A_YEAR = 365.25
_DATE_COLUMNS = ("date", "visit_date", "imaging_date", "scan_date", "exam_date")
_SAME_KIND = ("site", "modality")
"""Images that differ in one of these columns are never compared."""


@dataclass(frozen=True, order=True)
class Moment:
    """An image's place in its eye's timeline: a number to sort by, its row of the manifest, and any date."""

    time: float
    row: int
    day: date | None

    def years_since(self, earlier: Moment) -> float | None:
        """None unless both have a date."""
        return (self.day - earlier.day).days / _DAYS_A_YEAR if self.day and earlier.day else None


def is_pair(rows: Sequence[Mapping[str, str]]) -> bool:
    """Whether these are two images with no subject, to compare in the order given: no date or visit reverses it."""
    if len(rows) != 2 or any(row.get("subject") for row in rows):
        return False
    with suppress(InputError):
        return [[moment.row for moment in eye] for eye in timelines(rows)] != [[1, 0]]
    return True


def has_times(rows: Sequence[Mapping[str, str]]) -> bool:
    """Whether any of these rows of a manifest gives a date or a visit."""
    tables, column = _with_time_column(rows)
    return any(table.get(column) for table in tables)


def problems_with_order(rows: Sequence[Mapping[str, str]]) -> tuple[list[list[str]], list[str]]:
    """All that keeps the rows from being put in order: for each row, and then for the others taken together."""
    (tables, column), own, usable = _with_time_column(rows), [], []
    kind = "visit" if column == "visit" else "date"
    for table in tables:
        problems = [
            f"it gives no {name}" for name, key in (("subject", "subject"), (kind, column)) if not table.get(key)
        ]
        if text := table.get(column):
            try:
                if kind == "date" or looks_like_date(text):
                    require_date(text)
                usable.append({"subject": "any", column: text})
            except InputError as error:
                problems.append(str(error))
        own.append(problems)
    try:
        timelines(usable)
    except InputError as error:
        return own, [str(error)]
    return own, []


def timelines(rows: Sequence[Mapping[str, str]]) -> list[list[Moment]]:
    """Group the images by eye, and order each eye's from the earliest. `rows` are their manifest columns."""
    tables, column = _with_time_column(rows)
    dated = None if column == "visit" else column
    is_one_subject = len(tables) == 2 and not any(table.get("subject") for table in tables)
    for number, table in enumerate(tables, 1):
        if not (is_one_subject or table.get("subject")) or not table.get(column):
            raise InputError(
                f"to compare visits, every image needs a subject and a {dated or 'date or visit'} in the manifest, "
                f"and image {number} of {len(tables)} lacks one"
            )
    texts = [table[column] for table in tables]
    days: Sequence[date | None] = [None] * len(texts)
    if dated or all(map(looks_like_date, texts)):
        with naming(f"the manifest's {column} column"):
            days = parse_dates(texts)
    with naming("the manifest's visit column"):
        times = [day.toordinal() for day in days if day] or visit_numbers(texts)
    eyes = defaultdict(list)
    for row, (table, time, day) in enumerate(zip(tables, times, days, strict=True)):
        kind = (table.get(name, "").casefold() for name in _SAME_KIND)
        eyes[table.get("subject", "").casefold(), parse_eye(table.get("eye", "")), *kind].append(Moment(time, row, day))
    return list(map(sorted, eyes.values()))


def _with_time_column(rows: Sequence[Mapping[str, str]]) -> tuple[list[dict[str, str]], str]:
    """The rows under plain headings, and the heading of the column that orders them."""
    tables = [{plain_name(name): "" if is_missing(text) else text for name, text in row.items()} for row in rows]
    return tables, next((name for name in _DATE_COLUMNS if any(table.get(name) for table in tables)), "visit")
