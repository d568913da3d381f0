"""The order of visits, from dates or visit names as people write them."""

import re
from collections.abc import Sequence
from datetime import date, datetime

from dateutil import parser

from aocones.core.errors import InputError
from aocones.io.tables import plain_name

_DAY_OR_MONTH_FIRST = re.compile(r"(\d{1,2})([./ -])(\d{1,2})\2\d{2,4}\b.*")
_FIRST_VISITS = {"screening": -2, "baseline": -1, "bl": -1, "before": -1, "pre": -1}
_LAST_VISITS = {"after", "post", "follow_up", "followup"}


def parse_dates(texts: Sequence[str]) -> list[date]:
    """One column's dates. Whether 01/02/2024 has its day first is read from the others, and never guessed."""
    numeric = [found for text in texts if (found := _DAY_OR_MONTH_FIRST.fullmatch(text))]
    day_first = any(int(found[1]) > 12 or found[2] == "." for found in numeric)
    month_first = any(int(found[3]) > 12 for found in numeric)
    if day_first == month_first and (
        odd := next((found[0] for found in numeric if int(found[1]) != int(found[3])), None)
    ):
        raise InputError(f"in dates such as {odd!r} it is unclear which is the day; write them as 2024-01-31")
    return [_parse_date(text, day_first and bool(_DAY_OR_MONTH_FIRST.fullmatch(text))) for text in texts]


def _parse_date(text: str, day_first: bool) -> date:
    found: date
    try:
        # Two defaults give two answers if the text leaves anything out.
        (found,) = {
            parser.parse(text, dayfirst=day_first, default=datetime(2000 + at, at, at), ignoretz=True).date()
            for at in (1, 3)
        }
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a whole date; write it as 2024-01-31") from None
    return found


def visit_numbers(names: Sequence[str]) -> list[float]:
    """Numbers that put names such as baseline, V2 and V10 in order."""
    numbers, forms = [], set()
    for name in names:
        parts = re.fullmatch(r"(\D*)(\d+(?:[.,]\d+)?)(\D*)", name)
        if parts:
            forms.add(plain_name(parts[1] + parts[3]).rstrip("s"))
        elif plain_name(name) not in {*_FIRST_VISITS, *_LAST_VISITS}:
            raise InputError(f"the order of the visit {name!r} is unclear; number the visits, or add a date column")
        numbers.append(
            float(parts[2].replace(",", ".")) if parts else _FIRST_VISITS.get(plain_name(name), float("inf"))
        )
    if len(forms) > 1:
        raise InputError("the visits are named in several ways, so their order is unclear; add a date column")
    return numbers
