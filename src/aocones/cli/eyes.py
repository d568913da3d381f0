"""How the commands that follow eyes say what they found."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from aocones.cli.console import say, say_some
from aocones.cli.studies import finish_count, finish_study
from aocones.formats.layout import CHANGES, COHORT, LESIONS, REGIONS, REPORT

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison
    from aocones.publish.eyes.course import EyeCourse
    from aocones.study.results import Results
    from aocones.visits.lesions import Lesion

_ROWS_SHOWN = 20
_NOTABLY_MORE = 1.05


def finish_run(results: Results, folder: Path) -> NoReturn:
    """Prints how each eye has changed, or the counts if no eye has two visits, and exits as `finish_study` does."""
    study = results.study
    if not study.pairs:
        finish_count(results, folder)
    places = Counter(_name_of(eye) for eye in study.eyes)
    names = [_name_of(eye) + (f" ({eye.first})" if places[_name_of(eye)] > 1 else "") for eye in study.eyes]
    lines = [
        (_describe_course(eye, name), *_describe_lesions(eye, "  lesion"))
        for eye, name in zip(study.eyes, names, strict=True)
    ]
    say_some([line for own in lines for line in own], _ROWS_SHOWN)
    verdicts = Counter(each.verdict.replace("_", " ") for each in study.pairs)
    say(f"Later montages against the first: {', '.join(f'{count:,} {name}' for name, count in verdicts.items())}")
    _say_files(results, folder)
    finish_study(results, folder)


def say_changes(results: Results, folder: Path) -> None:
    """Prints the first changes and lesions, and where the rest are."""
    from aocones.publish.changes.comparisons import NOT_REGISTERED

    if pairs := results.study.pairs:
        say_some([_describe(each) for each in pairs if each.verdict != NOT_REGISTERED], _ROWS_SHOWN)
        lesions = [line for eye in results.study.eyes for line in _describe_lesions(eye, f"{eye.first}, lesion")]
        say_some(lesions, _ROWS_SHOWN)
        _say_files(results, folder)


def _say_files(results: Results, folder: Path) -> None:
    study = results.study
    is_written = {
        CHANGES: True,
        REGIONS: study.eyes,
        LESIONS: any(eye.lesions for eye in study.eyes),
        COHORT: study.cohort.rates,
    }
    tables = ", ".join(str(folder / name) for name, holds in is_written.items() if holds)
    say(f"Tables: {tables}. Report: {folder / REPORT}")


def _name_of(eye: EyeCourse) -> str:
    return " ".join(filter(None, (eye.about.get("subject"), eye.about.get("eye"))))


def _describe_course(eye: EyeCourse, name: str) -> str:
    """By its last visit that has a figure."""
    whole = eye.regions[0].course
    measured = [
        (visit, each)
        for visit, each in zip(eye.visits, whole.visits if whole else (), strict=False)
        if each.change_low_percent is not None
    ]
    if not (whole and measured):
        return f"{name}: cannot tell"
    visit, last = measured[-1]
    text = f"{name}, {eye.visits[0].name} to {visit.name}: {str(last.verdict).replace('_', ' ')}, "
    text += (
        f"{last.density_change_percent:+.1f}% (95%: {last.change_low_percent:+.1f} to {last.change_high_percent:+.1f})"
    )
    if rate := whole.rate:
        text += f", {rate.value:+.1f}% a year (95%: {rate.low:+.1f} to {rate.high:+.1f})"
    return text


def _describe_lesions(eye: EyeCourse, lead: str) -> list[str]:
    return [f"{lead} {number} {_describe_lesion(eye, lesion)}" for number, lesion in enumerate(eye.lesions, 1)]


def _describe(pair: Comparison) -> str:
    text = f"{pair.before} to {pair.after}: " if pair.before else f"{pair.after}: "
    if figures := pair.figures:
        text += f"{figures.density_change_percent:+.1f}% "
        text += f"(95%: {figures.change_low_percent:+.1f} to {figures.change_high_percent:+.1f}), "
    return text + pair.verdict.replace("_", " ") + (f": {pair.message}" if pair.message else "")


def _describe_lesion(eye: EyeCourse, lesion: Lesion) -> str:
    at, last = [(at, each) for at, each in enumerate(lesion.visits) if each.area_px is not None][-1]
    text = f"at ({lesion.x:.0f}, {lesion.y:.0f}): {'at least ' if lesion.is_cut else ''}"
    text += f"{last.area_px:,.0f} px²" if last.area_mm2 is None else f"{last.area_mm2:.3g} mm²"
    if last.area_mm2 and (most := last.area_if_lost_mm2) and most > _NOTABLY_MORE * last.area_mm2:
        text += f" ({most:.3g} if its unsettled cones are lost)"
    if growth := lesion.growth:
        text += f", {growth.value:+.3g} mm² a year (95%: {growth.low:+.3g} "
        text += "or more)" if lesion.is_cut else f"to {growth.high:+.3g})"
    text += f", {lesion.course}"
    if at < len(lesion.visits) - 1:
        text += f". These figures end at {eye.visits[at].name}, since no later visit shows enough of its rim"
    return text
