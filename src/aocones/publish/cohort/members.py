"""Whose eye each image shows, in which group, and when."""

from collections.abc import Sequence
from dataclasses import dataclass

from aocones.cohort.estimates import grouped
from aocones.cohort.observations import Eye
from aocones.core.errors import InputError
from aocones.formats.tables.text import is_missing
from aocones.manifest.locations import known_eye
from aocones.manifest.timeline import Moment, timelines
from aocones.publish.findings import Finding


@dataclass(frozen=True)
class Member:
    """A counted image that names its subject."""

    whole: Finding
    eye: Eye
    is_control: bool
    moment: Moment | None
    """None unless all of the study's images can be put in order."""


def list_members(summary: Sequence[Finding], controls: str | None) -> dict[str, Member]:
    """By the stems of their records. The controls come first, so that other groups are set against them."""
    images = [each for each in summary if each.is_whole_image and not is_missing(each.subject)]
    named = [each for each in images if _group(each)]
    spellings = {_group(each).casefold(): _group(each) for each in reversed(named)}
    by_subject, moments, members = grouped(named, lambda each: each.subject), _moments(images), {}
    for row, whole in enumerate(images):
        assert whole.image is not None
        # A manifest often gives a subject's group only once.
        own = by_subject.get(whole.subject, [])
        source = own[0] if len({_group(each).casefold() for each in own}) == 1 else whole
        group = spellings.get(_group(source).casefold(), "no group" if named else "all subjects")
        eye = Eye(whole.subject, known_eye(whole.columns.get("eye", "")) or "", group)
        members[whole.image.record.stem] = Member(whole, eye, source.is_control(controls), moments.get(row))
    return dict(sorted(members.items(), key=lambda item: (not item[1].is_control, item[1].eye.group.casefold())))


def _group(finding: Finding) -> str:
    return finding.columns.get("group", "").strip()


def _moments(images: Sequence[Finding]) -> dict[int, Moment]:
    try:
        return {moment.row: moment for eye in timelines([each.columns for each in images]) for moment in eye}
    except InputError:
        return {}
