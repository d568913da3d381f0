"""Each eye's part of the report, and the line that sums it up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from aocones.publish.report.contents import Contents, Eye, FollowedPlace, Place, VisitPair, visit_name
from aocones.publish.report.panels import ImagePanel
from aocones.publish.report.wording import (
    Badge,
    change_in_words,
    counted,
    estimate,
    has_figures,
    joined,
    number,
    size_of,
    span,
    status_badge,
    verdict_badge,
)

if TYPE_CHECKING:
    from aocones.publish.report.changes import ChangePanel
    from aocones.publish.report.courses import CoursePanel


@dataclass(frozen=True)
class Panels:
    """All that the page holds. Each kind is in the order in which they need a look."""

    images: Mapping[Place, ImagePanel]
    changes: Mapping[VisitPair, ChangePanel]
    courses: Mapping[FollowedPlace, CoursePanel]


@dataclass(frozen=True)
class EyeSection:
    """What the page shows of one eye."""

    eye: Eye
    about: str
    """Its group, and how many images and visits it has."""
    finding: str
    """Its main figures, in a few words."""
    badges: Sequence[Badge]
    courses: Sequence[CoursePanel]
    changes: Sequence[ChangePanel]
    images: Sequence[ImagePanel]
    """The most doubtful first."""


def eye_sections(eyes: Sequence[Eye], panels: Panels) -> list[EyeSection]:
    """One for each eye that has a panel."""
    ranks = {place: rank for rank, place in enumerate(panels.images)}
    sections = []
    for eye in eyes:
        courses = [panels.courses[each] for each in eye.courses if each in panels.courses]
        changes = [panels.changes[each] for each in eye.pairs if each in panels.changes]
        images = [panels.images[each] for each in sorted(ranks.keys() & eye.places, key=ranks.__getitem__)]
        if courses or changes or images:
            sections.append(EyeSection(eye, _about(eye), _finding(eye), _badges(eye), courses, changes, images))
    return sections


def pictures_left_out(contents: Contents, panels: Panels) -> str:
    """Sentences on the pictures that the page has no room for. Empty if there are none."""
    compared, changes = sum(bool(pair.comparison.figures) for pair in contents.pairs), panels.changes.values()
    shares = {
        "places that were followed have their maps": (
            sum(all(each.jpeg for each in panel.pictures) for panel in panels.courses.values()),
            len(contents.courses),
        ),
        "comparisons have their change maps": (sum(bool(each.map and each.map.jpeg) for each in changes), compared),
        "comparisons can be flickered": (sum(any(visit.jpeg for visit in each.visits) for each in changes), compared),
        "images have their pictures": (
            sum(any(each.jpeg for each in panel.pictures) for panel in panels.images.values()),
            sum(bool(place.record) for place in contents.places),
        ),
    }
    if not (parts := [f"{shown:,} of {total:,} {what}" for what, (shown, total) in shares.items() if shown < total]):
        return ""
    return (
        f"So that this page opens quickly, {'; '.join(parts)}. Those that most need a look come first, and links lead "
        "to the files of the rest."
    )


def _about(eye: Eye) -> str:
    wholes = [place.whole for place in eye.places]
    visits = len({visit_name(each.columns) for each in wholes})
    groups = (each.columns.get("group") for each in wholes)
    return joined(
        *groups, size_of([each for each in wholes if each.image]), counted(visits, "visit") if visits > 1 else ""
    )


def _finding(eye: Eye) -> str:
    """The worst change, or else the range of its images. A mean would hide a lesion among healthy places."""
    if changes := [pair.comparison.figures for pair in eye.pairs if pair.comparison.figures]:
        worst = min(changes, key=lambda each: each.change_low_percent)
        wholes = [each.course.regions[0].course for each in eye.courses]
        rate = min((each.rate for each in wholes if each and each.rate), key=lambda each: each.low, default=None)
        figure = estimate(rate.value, rate.low, rate.high, "+.1f", "% a year") if rate else change_in_words(worst)
        return f"{'change' if len(wholes if rate else changes) == 1 else 'at worst'} {figure}"
    measured = [each for place in eye.places for each in (place.whole, *place.windows) if has_figures(each)]
    parts = []
    for figures, spec, unit in (
        ([each.density_per_mm2 for each in measured if each.density_per_mm2], ",.0f", " per mm²"),
        ([each.norm.percent for each in measured if each.norm.percent], ".0f", "% of the norm"),
    ):
        if figures:
            parts.append(span(min(each.lost for each in figures), max(each.hidden for each in figures), spec) + unit)
    return joined(*parts)


def _badges(eye: Eye) -> list[Badge]:
    """What is not ok and what has changed, the gravest first."""
    statuses = (each.region.status for place in eye.places for each in (place.whole, *place.windows))
    kinds = Counter([*(verdict_badge(pair.comparison.verdict) for pair in eye.pairs), *map(status_badge, statuses)])
    badges = [replace(badge, text=f"{number(count, ',')} {badge.text}") for badge, count in kinds.items() if badge.link]
    if growing := sum(lesion.course != "unchanged" for each in eye.courses for lesion in each.course.lesions):
        badges.insert(0, Badge(counted(growing, "lesion"), "bad"))
    return sorted(badges, key=lambda badge: badge.tone != "bad")
