"""The order of visits, from dates or visit names as people write them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta

from dateutil import parser

from aocones.core.errors import InputError
from aocones.formats.tables.text import plain_name

_NUMERIC_DATES = (
    re.compile(r"(?:[^\W\d_]+,? )?(\d{1,4}) ?([./_ -]) ?(\d{1,2}) ?[./_ -] ?(\d{1,4})(?:[ T,.].*)?"),
    re.compile(r"(\d\d)()(\d\d)(\d\d)"),
)
"""Three numbers and the first separator, with any weekday and time."""
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_DATE_IN_A_VISIT = re.compile(r"\d+[./-]\d+[./-]\d+|^\d{6}(\d\d)?$")
_EXCEL_SERIAL = re.compile(r"([34]\d{4}|5[0-4]\d{3})([.,]\d+)?")
"""A date from 1982 to 2050 in a cell that has lost its format."""
_EXCEL_DAY_ZERO = date(1899, 12, 30)
"""The day from which Excel's serial numbers count, for dates since March 1900."""
_CONVENTIONS = ("dmy", "mdy", "ymd")
_FIRST_YEAR = 1970
"""Two-digit years count from here. The first cones were imaged with adaptive optics in 1996."""
_LONGEST_STUDY_DAYS = 15 * 365
"""A reading of two-digit years that spreads a study over longer has taken days for years."""

_NUMBERED_VISIT = re.compile(r"(\D*?)([-+]?\s*)(\d+(?:[.,]\d{1,3})?)(\D*)")
_DASHES = re.compile("[−–‐‑—]")  # noqa: RUF001
_DAYS = {"d", "day"}
_TIME_UNITS = _DAYS | {"h", "hr", "hour", "w", "wk", "week", "m", "mo", "month", "y", "yr", "year"}
_EARLIER_WORDS = {"minu", "before", "pre", "preop", "prior", "ago"}
_LATER_WORDS = {"plu", "after", "post", "postop", "later"}
_BEFORE_ANY_NUMBER = {"screening": -2, "before": -1, "pre": -1}
_BASELINES = {"baseline", "bl"}
_BASELINE_NUMBER = -1e-6
"""A baseline visit comes after day −1 and before day 0."""
_LAST_VISITS = {"after", "post", "follow_up", "followup"}


def looks_like_date(text: str) -> bool:
    """Whether a visit is named by its date, and not by a number."""
    return bool(_DATE_IN_A_VISIT.search(text) or (_MONTH_NAME.search(text) and len(re.findall(r"\d+", text)) > 1))


def require_date(text: str) -> None:
    """Raises an `InputError` unless it is a date in some order of day, month and year."""
    if not (found := _numeric(text)):
        _parse_date(text)
    elif not any(_read_as(found, each) for each in _CONVENTIONS):
        raise InputError(f"{text!r} is not a date; write it as 2024-01-31")


def parse_dates(texts: Sequence[str]) -> list[date]:
    """One column's dates. One order of day, month and year holds for them all, and is never guessed."""
    for text in dict.fromkeys(texts):
        require_date(text)
    numeric = {text: found for text in texts if (found := _numeric(text))}
    plain = {text: _parse_date(text) for text in texts if text not in numeric}
    options = {text: {each: _read_as(found, each) for each in _CONVENTIONS} for text, found in numeric.items()}
    # A date that starts with a whole year is clear beside dates of any other form.
    for text, found in numeric.items():
        if len(found[1]) == 4 and (day := options.pop(text)["ymd"]):
            plain[text] = day
    readings = set()
    for convention in _CONVENTIONS:
        column = [plain.get(text) or options[text][convention] for text in texts]
        readings |= {tuple(filter(None, column))} if all(column) else set()
    if not readings:
        raise InputError("the dates do not all have day, month and year in one order; write them as 2024-01-31")
    likely = {days for days in readings if days and (max(days) - min(days)).days <= _LONGEST_STUDY_DAYS} or readings
    if len(likely) > 1:
        odd = next(text for text, *days in zip(texts, *likely, strict=True) if len(set(days)) > 1)
        raise InputError(
            f"dates such as {odd!r} are ambiguous: it is unclear which is the day; write them as 2024-01-31"
        )
    return list(likely.pop())


def _numeric(text: str) -> re.Match[str] | None:
    return (
        None
        if _MONTH_NAME.search(text)
        else next(filter(None, (form.fullmatch(text) for form in _NUMERIC_DATES)), None)
    )


def _read_as(found: re.Match[str], convention: str) -> date | None:
    parts = dict(zip(convention, (found[1], found[3], found[4]), strict=True))
    # Where dates are written with dots, the month is never first.
    is_unused = convention == "mdy" and found[2] == "." and int(found[3]) <= 12
    if len(parts["y"]) not in (2, 4) or max(len(parts["d"]), len(parts["m"])) > 2 or is_unused:
        return None
    year = int(parts["y"])
    with suppress(ValueError):
        return date(year if year >= 100 else _FIRST_YEAR + (year - _FIRST_YEAR) % 100, int(parts["m"]), int(parts["d"]))
    return None


def _parse_date(text: str) -> date:
    if serial := _EXCEL_SERIAL.fullmatch(text):
        return _EXCEL_DAY_ZERO + timedelta(days=int(serial[1]))
    found: date
    try:
        # Two defaults give two answers if the text leaves anything out.
        (found,) = {parser.parse(text, default=datetime(2000 + at, at, at), ignoretz=True).date() for at in (1, 3)}
    except ValueError, OverflowError:
        raise InputError(f"{text!r} is not a whole date; write it as 2024-01-31") from None
    return found


def visit_numbers(names: Sequence[str]) -> list[float]:
    """Numbers that put names such as Day -14, baseline, Day 7 and Day 10 in order."""
    numbered = {name: found for name in names if (found := _NUMBERED_VISIT.fullmatch(_DASHES.sub("-", name)))}
    numbers = _signed_numbers(numbered)
    has_negatives = any(number < 0 for number in numbers.values())
    for name in names:
        if name in numbered:
            continue
        if (word := plain_name(name)) in _BASELINES:
            numbers[name] = _BASELINE_NUMBER
        elif word in _BEFORE_ANY_NUMBER and not has_negatives:
            numbers[name] = _BEFORE_ANY_NUMBER[word]
        elif word in _LAST_VISITS:
            numbers[name] = float("inf")
        else:
            raise InputError(f"the order of the visit {name!r} is unclear; number the visits, or add a date column")
    return [numbers[name] for name in names]


def _signed_numbers(numbered: dict[str, re.Match[str]]) -> dict[str, float]:
    numbers, forms, hyphenated = {}, set(), set()
    for name, found in numbered.items():
        lead, sign, digits, tail = found.groups()
        words = [word.rstrip("s") for word in plain_name(f"{lead} {tail}").split("_") if word]
        is_relative = bool(_TIME_UNITS & set(words)) or "minu" in words
        forms.add(tuple(word for word in words if not is_relative or word not in _EARLIER_WORDS | _LATER_WORDS))
        is_minus = "−" in name or (sign == "-" and not lead[-1:].isalpha()) or (sign.startswith("-") and not lead)
        hyphenated |= {name} if sign.startswith("-") and not is_minus else set()
        is_earlier = is_minus or (is_relative and bool(_EARLIER_WORDS & set(words)))
        numbers[name] = float(digits.replace(",", ".")) * (-1 if is_earlier else 1)
    if len(forms) > 1:
        raise InputError("the visits are named in several ways, so their order is unclear; add a date column")
    in_days = any(_DAYS & set(form) for form in forms)
    return _with_hyphens_read(numbers, hyphenated, in_days)


def _with_hyphens_read(numbers: dict[str, float], hyphenated: set[str], in_days: bool) -> dict[str, float]:
    """A hyphen joins in Visit-2 and is a minus in D-14 beside D7. The other names must show which, if it matters."""
    negated = {name: -number if name in hyphenated else number for name, number in numbers.items()}
    are_all_alike = len(hyphenated) == len(numbers)
    if any(numbers[name] == 0 for name in hyphenated) or (are_all_alike and not in_days):
        return numbers
    if in_days and not are_all_alike:
        return negated
    if sorted(numbers, key=numbers.__getitem__) != sorted(negated, key=negated.__getitem__):
        raise InputError(
            f"it is unclear whether the hyphen in the visit {min(hyphenated)!r} is a minus; "
            "write visits as 'Day -14' and 'Day 14', or add a date column"
        )
    return numbers
