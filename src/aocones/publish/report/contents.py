"""A study's images and comparisons, sorted into eyes, with the address of each one's panel in the page."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote

from aocones.manifest.locations import known_eye
from aocones.publish.findings import Finding
from aocones.publish.report.certainty import certainty
from aocones.publish.report.wording import joined
from aocones.publish.study import Study
from aocones.results.records import Record

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison
    from aocones.publish.eyes.course import EyeCourse

MOST_PANELS = 600
"""Of each kind. More would slow the page; the tables link to the pictures of the rest."""
_VERDICT_RANKS = {"loss": 0, "no_change": 2}


@dataclass(eq=False)
class Place:
    """An image, or a confocal and split pair, or a file that could not be counted."""

    anchor: str
    whole: Finding
    windows: list[Finding] = field(default_factory=list)
    bands: list[Finding] = field(default_factory=list)

    @property
    def record(self) -> Record | None:
        """None if it could not be counted."""
        return self.whole.image.record if self.whole.image else None


@dataclass(frozen=True, eq=False)
class VisitPair:
    """A comparison of two visits."""

    anchor: str
    comparison: Comparison


@dataclass(frozen=True, eq=False)
class FollowedPlace:
    """One place of an eye over all its visits."""

    anchor: str
    course: EyeCourse


@dataclass(eq=False)
class Eye:
    """The images of one eye. Those that name no subject are kept together."""

    anchor: str
    subject: str
    side: str
    places: list[Place] = field(default_factory=list)
    pairs: list[VisitPair] = field(default_factory=list)
    courses: list[FollowedPlace] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Such as "P01 OD"."""
        return joined(self.subject or "Images with no subject", self.side, between=" ")


class Contents:
    """What the page holds, and where.

    Attributes:
        eyes: In the order of their names.
        places, pairs, courses: All of them, in the study's order.
        shown_places, shown_pairs, shown_courses: Those that have a panel, with the ones that most need a look first.
    """

    def __init__(self, study: Study) -> None:
        self._default_side = study.run.sampling.eye if study.run.sampling else None
        self._eyes: dict[tuple[str, str], Eye] = {}
        self.places = _places_of(study)
        self.pairs = [VisitPair(f"change-{at}", each) for at, each in enumerate(study.pairs, 1)]
        self.courses = [FollowedPlace(f"course-{at}", each) for at, each in enumerate(study.eyes, 1)]
        for place in self.places:
            self.eye_of(place.whole.columns).places.append(place)
        for pair in self.pairs:
            self.eye_of(pair.comparison.about).pairs.append(pair)
        for followed in self.courses:
            self.eye_of(followed.course.about).courses.append(followed)
        self.eyes = sorted(self._eyes.values(), key=lambda eye: (not eye.subject, _natural(eye.name)))
        self.shown_places = _most_pressing([eye.places for eye in self.eyes], _doubt_rank)
        self.shown_pairs = _most_pressing([eye.pairs[::-1] for eye in self.eyes], verdict_rank)
        self.shown_courses = _most_pressing(
            [eye.courses for eye in self.eyes], lambda each: (not each.course.lesions, 0)
        )
        self._anchors = {_key(place.whole): place.anchor for place in self.shown_places}
        self._shown = {*self.shown_pairs, *self.shown_courses}

    def eye_of(self, columns: Mapping[str, str]) -> Eye:
        """The eye that these columns of a manifest name."""
        subject, side = columns.get("subject", ""), known_eye(columns.get("eye", "")) or self._default_side or ""
        return self._eyes.setdefault((subject.casefold(), side), Eye(f"eye-{len(self._eyes) + 1}", subject, side))

    def link_to(self, finding: Finding) -> str:
        """To the panel of its image, or else to that image's overlay."""
        if anchor := self._anchors.get(_key(finding)):
            return f"#{anchor}"
        return file_link(finding.image.record.overlay_file) if finding.image else ""

    def link_to_pair(self, pair: VisitPair) -> str:
        """To its panel, or else to its change map."""
        if pair in self._shown:
            return f"#{pair.anchor}"
        return file_link(pair.comparison.file("map")) if pair.comparison.figures else ""

    def link_to_course(self, followed: FollowedPlace) -> str:
        """To its panel, or else to the picture of its lesions."""
        return f"#{followed.anchor}" if followed in self._shown else file_link(followed.course.file("outlines.png"))


def file_link(name: str) -> str:
    """The address, from the page, of a file in the results folder."""
    return quote(name, errors="surrogateescape")


def eye_name(columns: Mapping[str, str]) -> str:
    """The subject and the eye, as the manifest spells them."""
    return joined(columns.get("subject"), columns.get("eye"), between=" ")


def visit_name(columns: Mapping[str, str]) -> str:
    """The date, or else the visit. Empty if the manifest gives neither."""
    visit = columns.get("visit", "")
    return columns.get("date") or (f"visit {visit}" if visit.isdecimal() else visit)


def _places_of(study: Study) -> list[Place]:
    places: list[Place] = []
    bands = defaultdict(list)
    for band in study.profile:
        bands[_key(band)].append(band)
    for finding in (each for each in study.summary if not each.is_duplicate):
        if finding.window:
            places[-1].windows.append(finding)
        else:
            places.append(Place(f"image-{len(places) + 1}", finding, bands=bands[_key(finding)]))
    return places


def _key(finding: Finding) -> tuple[bool, str]:
    return (True, finding.image.record.stem) if finding.image else (False, finding.label)


def _doubt_rank(place: Place) -> tuple[int, float]:
    return certainty(place.record, place.whole.region) if place.record else (0, 0)


def verdict_rank(pair: VisitPair) -> tuple[int, float]:
    """A key that sorts losses first, and comparisons with no change last."""
    return _VERDICT_RANKS.get(pair.comparison.verdict, 1), 0


def _most_pressing[Item](eyes: Sequence[Sequence[Item]], rank: Callable[[Item], tuple[int, float]]) -> list[Item]:
    """Among those of one rank the eyes take turns, so that a large study leaves no eye without a picture."""
    turns = [(rank(item)[0], turn, item) for eye in eyes for turn, item in enumerate(sorted(eye, key=rank))]
    return [item for *_, item in sorted(turns, key=lambda each: each[:2])][:MOST_PANELS]


def _natural(name: str) -> list[str]:
    """P2 comes before P10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())]
