"""Which images are of one eye, and in what order they were taken."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from aocones.core.errors import InputError, naming
from aocones.formats.tables.text import is_missing, plain_name
from aocones.manifest.dates import looks_like_date, parse_dates, visit_numbers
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


def timelines(rows: Sequence[Mapping[str, str]]) -> list[list[Moment]]:
    """Group the images by eye, and order each eye's from the earliest. `rows` are their manifest columns."""
    tables = [{plain_name(name): "" if is_missing(text) else text for name, text in row.items()} for row in rows]
    dated = next((name for name in _DATE_COLUMNS if any(table.get(name) for table in tables)), None)
    column = dated or "visit"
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
