"""Each eye's part of the report, and the line that sums it up."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from aocones.publish.report.contents import Contents, Eye, Place, VisitPair, visit_name
from aocones.publish.report.panels import ImagePanel
from aocones.publish.report.wording import (
    Badge,
    change_in_words,
    counted,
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


@dataclass(frozen=True)
class EyeSection:
    """What the page shows of one eye."""

    eye: Eye
    about: str
    """Its group, and how many images and visits it has."""
    finding: str
    """Its main figures, in a few words."""
    badges: Sequence[Badge]
    changes: Sequence[ChangePanel]
    images: Sequence[ImagePanel]
    """The most doubtful first."""


def eye_sections(
    eyes: Sequence[Eye], images: Mapping[Place, ImagePanel], changes: Mapping[VisitPair, ChangePanel]
) -> list[EyeSection]:
    """One for each eye that has a panel. `images` are in the order in which they need a look."""
    ranks = {place: rank for rank, place in enumerate(images)}
    sections = []
    for eye in eyes:
        own_images = [images[place] for place in sorted(ranks.keys() & eye.places, key=ranks.__getitem__)]
        own_changes = [changes[pair] for pair in eye.pairs if pair in changes]
        if own_images or own_changes:
            sections.append(EyeSection(eye, _about(eye), _finding(eye), _badges(eye), own_changes, own_images))
    return sections


def pictures_left_out(
    contents: Contents, images: Mapping[Place, ImagePanel], changes: Mapping[VisitPair, ChangePanel]
) -> str:
    """Sentences on the pictures that the page has no room for. Empty if there are none."""
    compared = sum(bool(pair.comparison.figures) for pair in contents.pairs)
    shares = {
        "images have their pictures": (
            sum(any(each.jpeg for each in panel.pictures) for panel in images.values()),
            sum(bool(place.record) for place in contents.places),
        ),
        "comparisons have their change maps": (
            sum(bool(each.map and each.map.jpeg) for each in changes.values()),
            compared,
        ),
        "comparisons have a view that flickers": (
            sum(any(visit.jpeg for visit in each.visits) for each in changes.values()),
            compared,
        ),
    }
    if not (parts := [f"{shown:,} of {total:,} {what}" for what, (shown, total) in shares.items() if shown < total]):
        return ""
    return (
        f"In this page, {'; '.join(parts)}. Those that most need a look come first. Links lead to the files of the "
        "rest, unless those have been deleted."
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
        return f"{'change' if len(changes) == 1 else 'at worst'} {change_in_words(worst)}"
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
    return sorted(badges, key=lambda badge: badge.tone != "bad")
