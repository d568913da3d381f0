"""How the commands that follow eyes say what they found."""

from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from aocones.cli.console import say, say_some
from aocones.cli.studies import finish_count, finish_study
from aocones.formats.layout import CHANGES, COHORT, LESIONS, REGIONS, REPORT

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison
    from aocones.publish.eyes.course import EyeCourse
    from aocones.study.results import Results

_ROWS_SHOWN = 20
_NOTABLY_MORE = 1.05


def finish_run(results: Results, folder: Path) -> NoReturn:
    """Prints the changes, or the counts if no eye has two visits, and exits as `finish_study` does."""
    if not results.study.pairs:
        finish_count(results, folder)
    say_changes(results, folder)
    finish_study(results, folder)


def say_changes(results: Results, folder: Path) -> None:
    """Prints the first changes, rates and lesions, and where the rest are."""
    from aocones.publish.changes.comparisons import NOT_REGISTERED

    study = results.study
    if not study.pairs:
        return
    say_some([_describe(each) for each in study.pairs if each.verdict != NOT_REGISTERED], _ROWS_SHOWN)
    say_some([line for eye in study.eyes for line in _describe_eye(eye)], _ROWS_SHOWN)
    is_written = {
        CHANGES: True,
        REGIONS: study.eyes,
        LESIONS: any(eye.lesions for eye in study.eyes),
        COHORT: study.cohort.rates,
    }
    tables = ", ".join(str(folder / name) for name, holds in is_written.items() if holds)
    say(f"Tables: {tables}. Report: {folder / REPORT}")


def _describe_eye(eye: EyeCourse) -> list[str]:
    whole, lines = eye.regions[0].course, [_describe_lesion(eye, number) for number in range(len(eye.lesions))]
    if whole and (rate := whole.rate):
        lines.insert(0, f"{eye.first}: {rate.value:+.1f}% a year (95%: {rate.low:+.1f} to {rate.high:+.1f})")
    return lines


def _describe(pair: Comparison) -> str:
    text = f"{pair.before} to {pair.after}: " if pair.before else f"{pair.after}: "
    if figures := pair.figures:
        text += f"{figures.density_change_percent:+.1f}% "
        text += f"(95%: {figures.change_low_percent:+.1f} to {figures.change_high_percent:+.1f}), "
    return text + pair.verdict.replace("_", " ") + (f": {pair.message}" if pair.message else "")


def _describe_lesion(eye: EyeCourse, number: int) -> str:
    lesion = eye.lesions[number]
    last = next(each for each in reversed(lesion.visits) if each.area_px is not None)
    text = (
        f"{eye.first}, lesion {number + 1} at ({lesion.x:.0f}, {lesion.y:.0f}): {'at least ' if lesion.is_cut else ''}"
    )
    text += f"{last.area_px:,.0f} px²" if last.area_mm2 is None else f"{last.area_mm2:.3g} mm²"
    if last.area_mm2 and (most := last.area_if_lost_mm2) and most > _NOTABLY_MORE * last.area_mm2:
        text += f" ({most:.3g} if its unsettled cones are lost)"
    if growth := lesion.growth:
        text += f", {growth.value:+.3g} mm² a year (95%: {growth.low:+.3g} "
        text += "or more)" if lesion.is_cut else f"to {growth.high:+.3g})"
    return f"{text}, {lesion.course}"
