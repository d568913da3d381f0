"""How the report writes numbers, counts and statuses."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from aocones.core.detection import Status
from aocones.publish.findings import BothCases, Finding

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import ChangeFigures
    from aocones.visits.lesions import Lesion

Tone = Literal["bad", "doubt", "plain"]
"""There is no green: a good image of a diseased eye is not good news."""


@dataclass(frozen=True)
class Badge:
    """A status or a verdict, as a coloured label."""

    text: str
    tone: Tone
    link: str = ""
    """To the part of the page that explains it."""


def number(value: float | None, spec: str = "") -> str:
    """In the format `spec`, with a true minus sign, and no sign on zero. Empty for None."""
    if value is None:
        return ""
    text = format(value, spec)
    return text.replace("-", "−") if text.strip("-+0.%") else text.lstrip("+-")


def span(low: float | None, high: float | None, spec: str) -> str:
    """From one number to another, or just one if they read the same. Empty if either is missing."""
    if low is None or high is None:
        return ""
    return " to ".join(dict.fromkeys((number(low, spec), number(high, spec))))


def range_of(values: Sequence[float], spec: str) -> str:
    """From the lowest to the highest."""
    return span(min(values), max(values), spec)


def both_cases(cases: BothCases | None, spec: str) -> str:
    """From the figure that holds if ungradable cones are lost, to that if they are hidden."""
    return span(cases.lost, cases.hidden, spec) if cases else ""


def estimate(value: float, low: float, high: float, spec: str, unit: str = "") -> str:
    """Such as "−4.4% (−5.4 to −4.0)"."""
    return f"{number(value, spec)}{unit} ({span(low, high, spec)})"


def change_in_words(figures: ChangeFigures) -> str:
    """The change in density between two visits, with its interval."""
    return estimate(
        figures.density_change_percent, figures.change_low_percent, figures.change_high_percent, "+.1f", "%"
    )


def lesion_area(lesion: Lesion, visit: int) -> str:
    """With its unit, up to the area that holds if the ungradable retina beside it is lost."""
    own, bound = lesion.visits[visit], "at least " if lesion.is_cut and lesion.visits[visit].area_px else ""
    if own.area_px is None:
        return "not measured"
    if own.area_mm2 is None:
        return f"{bound}{own.area_px:,.0f} px²"
    return f"{bound}{span(own.area_mm2, own.area_if_lost_mm2 or own.area_mm2, '.5f')} mm²"


def counted(count: int, one: str, several: str = "") -> str:
    """Such as "1 eye" or "2 eyes"."""
    return f"{count:,} {one if count == 1 else several or one + 's'}"


def joined(*parts: str | None, between: str = " · ") -> str:
    """The parts that are not empty, each once."""
    return between.join(dict.fromkeys(filter(None, parts)))


def status_badge(status: Status) -> Badge:
    """Any but ok leads to the concern that lists its kind."""
    if status == Status.OK:
        return Badge("ok", "plain")
    return Badge(status.replace("_", " "), "bad" if status == Status.ERROR else "doubt", f"#{status}")


def verdict_badge(verdict: str) -> Badge:
    """Any but no change leads to the concern that lists its kind."""
    if verdict == "no_change":
        return Badge("no change", "plain")
    return Badge(verdict.replace("_", " "), "bad" if verdict == "loss" else "doubt", f"#{verdict}")


def has_figures(finding: Finding) -> bool:
    """Whether its count means anything. That of ungradable retina would read as a loss of cones."""
    return finding.cones is not None and finding.region.status != Status.UNGRADABLE


def lacks_controls(finding: Finding) -> bool:
    """Whether it would have a z-score if more controls had been measured near it."""
    return bool(finding.norm.percent and finding.norm.control_subjects is not None and not finding.norm.z_score)


def size_of(counted_places: Sequence[Finding], images: str = "image") -> str:
    """How many images there are. If some are pairs, how many pairs too, since each is counted as one."""
    pairs = sum(bool(each.image and each.image.record.pairing) for each in counted_places)
    total = counted(len(counted_places) + pairs, images)
    return f"{total} ({counted(pairs, 'pair')})" if pairs else total


def window_name(finding: Finding) -> str:
    """Such as "nasal 0.5 mm". Empty unless it is a window."""
    return finding.window.name.replace(" um", " µm") if finding.window else ""


def remarks(finding: Finding) -> str:
    """All that the tables say in words of a row: its message, and why any figure is missing."""
    correction, figures = finding.image and finding.image.correction, finding.map
    return joined(
        finding.region.message,
        figures.why_no_profiles if figures else "",
        finding.place_note if lacks_controls(finding) else finding.norm_note,
        finding.image.record.why_unpaired if finding.image and finding.is_whole_image else "",
        f"{finding.review} by {correction.grader}" if correction and finding.review else "",
        between="; ",
    )
