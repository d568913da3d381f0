"""How the commands that write a results folder say what it holds."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from aocones.cli.console import complain, finish, say, say_some
from aocones.formats.layout import COHORT, REPORT, SUMMARY

if TYPE_CHECKING:
    from aocones.publish.findings import Finding
    from aocones.study.results import Results

RESUME = "Stopped. Run the same command again to go on from here."
_ROWS_SHOWN = 12


def finish_count(results: Results, folder: Path) -> NoReturn:
    """Prints the first counts and how many rows have each status, and exits as `finish_study` does."""
    findings = [each for each in results.study.summary if not each.is_duplicate]
    say_some([_describe(each) for each in findings if each.cones is not None], _ROWS_SHOWN)
    statuses = Counter(each.region.status for each in findings)
    say(f"{', '.join(f'{number:,} {status}' for status, number in statuses.items())}. Table: {folder / SUMMARY}")
    cohort = results.study.cohort
    if cohort.rates or cohort.samples or cohort.profiles:
        say(f"Groups: {folder / COHORT}")
    say(f"Report: {folder / REPORT}")
    finish_study(results, folder)


def finish_study(results: Results, folder: Path) -> NoReturn:
    """Says whose marks the tables hold and what is missing, and exits. `folder` is as the user typed it."""
    notices = results.study.notices
    if notices.whose_marks:
        say(notices.whose_marks)
    if notices.missing_images:
        complain(f"To find the images that have moved, run: aocones report {folder} --images FOLDER")
    finish(results)


def _describe(finding: Finding) -> str:
    region = finding.region
    pairing = finding.image.record.pairing if finding.image else None
    name = (
        f"  {finding.window.name}" if finding.window else finding.label + (f" with {pairing.label}" if pairing else "")
    )
    if region.status == "ungradable":
        return f"{name}: {region.status}: {region.message}"
    text = f"{name}: {finding.cones:,} cones"
    if region.count and region.count.interval:
        text += " (95%: {:,} to {:,})".format(*region.count.interval)
    if density := finding.density_per_mm2:
        hidden, lost = f"{density.hidden:,.0f}", f"{density.lost:,.0f}"
        text += f", {hidden} per mm²" + (f" ({lost} if ungradable cones are lost)" if lost != hidden else "")
    if region.classes and region.classes.dark_fraction is not None:
        text += f", {region.classes.dark_fraction:.1%} dark"
        text += f" ({region.classes.unknown:,} of unknown class)" if region.classes.unknown else ""
    return f"{text}, {region.status}" + (f": {region.message}" if region.message else "")
