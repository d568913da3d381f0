"""What needs the reader's attention, with the gravest first."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from aocones.core.detection import Status
from aocones.core.text import some_of
from aocones.publish.findings import Finding
from aocones.publish.report.contents import Contents, VisitPair, eye_name, visit_name
from aocones.publish.report.wording import Tone, both_cases, change_in_words, joined, lesion_area, number, window_name
from aocones.publish.study import Study

LOW_Z = -2
"""About one healthy place in 40 lies below it, and more when the controls are few."""
_NOTABLE_SHARE_BELOW = 0.1
"""A judgement: it is four times the share in an average healthy eye."""
_STATUSES = {
    Status.ERROR: ("failed", "These have no figures. Mend the cause and run the same command again."),
    Status.IMPLAUSIBLE_SCALE: (
        "with an implausible scale",
        "The scale gives a density or a cone size that no human retina has. Check it before you use any figure.",
    ),
    Status.NO_CONES: ("with no cones", "One image cannot tell total loss from poor focus. Look at each."),
    Status.LOSS_OR_BLUR: (
        "with loss or blur",
        "Cones may be lost here, or the image may be too poor to show them. A grader can settle it in the review page.",
    ),
    Status.DISPUTED: ("disputed", "Two methods count differently. Look at the marks before you use either count."),
    Status.UNGRADABLE: (
        "ungradable",
        "Too little can be graded to give a count. That does not show that the cones are there: it may be a lesion.",
    ),
}
_VERDICTS = {
    "loss": ("with cone loss", "These later images have lost cones since the first visit."),
    "cannot_tell": ("where loss cannot be told", "The images do not settle whether cones were lost."),
    "not_registered": ("not compared", "No earlier image of the eye shows the same retina."),
    "gain": ("with a gain", "Cones do not regrow: the later image is better, or cones reflect light again."),
}


@dataclass(frozen=True)
class Case:
    """One thing to look at."""

    name: str
    link: str = ""
    about: str = ""
    """Whose it is, and when."""
    note: str = ""


@dataclass(frozen=True)
class Concern:
    """Cases of one kind."""

    anchor: str
    tone: Tone
    label: str
    """It follows their number, as in "3 files failed"."""
    advice: str
    cases: Sequence[Case]


def list_concerns(study: Study, contents: Contents) -> list[Concern]:
    """All that have any case. Failed files come first, since no figure shows that they are missing."""
    findings = [each for place in contents.places for each in (place.whole, *place.windows)]
    concerns = [
        *_of_statuses(findings, contents),
        _of_tiles(study.notices.failed_tiles),
        *_of_verdicts(contents),
        *_of_lesions(contents),
        _of_bands(contents),
        _of_z_maps(study, contents),
        _of_low_densities(findings, contents),
        _of_sentences("missing", "note", "on missing or assumed figures", study.missing_figures),
        _of_sentences("notices", "notice", "about the files", study.notices.sentences),
    ]
    return sorted((each for each in concerns if each.cases), key=lambda each: each.tone != "bad")


def noun(count: int, one: str) -> str:
    """The word for so many, without their number."""
    return one if count == 1 else f"{one}s"


def _of_statuses(findings: Sequence[Finding], contents: Contents) -> Iterator[Concern]:
    for status, (label, advice) in _STATUSES.items():
        own = [each for each in findings if each.region.status == status]
        cases = [_case(each, contents, each.region.message) for each in own]
        tone: Tone = "bad" if status == Status.ERROR else "doubt"
        yield Concern(str(status), tone, f"{_kind_of(own)} {label}", advice, cases)


def _of_tiles(messages: Sequence[str]) -> Concern:
    advice = "Their retina is missing from the montages, unless other tiles show it."
    cases = [Case("", note=message) for message in messages]
    return Concern("tiles", "bad", f"{noun(len(cases), 'tile')} failed", advice, cases)


def _of_bands(contents: Contents) -> Concern:
    cases = []
    for place in contents.places:
        if place.whole.region.status == Status.OK and (
            bands := [each.region for each in place.bands if each.region.status != Status.OK]
        ):
            names = [f"{each.meridian} {number(each.eccentricity_mm, '.2f')} mm" for each in bands]
            cases.append(_case(place.whole, contents, some_of(names)))
    advice = "Each is ok as a whole, but these bands of its profiles are not. They may be lesions, shadows or blur."
    return Concern("bands", "doubt", f"{noun(len(cases), 'montage')} with doubtful parts", advice, cases)


def _of_low_densities(findings: Sequence[Finding], contents: Contents) -> Concern:
    scores = [(each, each.norm.z_score) for each in findings if each.norm.z_score and each.norm.z_score.lost < LOW_Z]
    cases = [
        _case(each, contents, f"z = {both_cases(z, '+.1f')}")
        for each, z in sorted(scores, key=lambda pair: pair[1].lost)
    ]
    advice = (
        f"Their z-score is under {number(LOW_Z)}, or would be if ungradable cones are lost. So is that of at least "
        "one healthy place in 40."
    )
    return Concern("low", "doubt", f"{_kind_of([each for each, _ in scores])} below the controls", advice, cases)


def _of_z_maps(study: Study, contents: Contents) -> Concern:
    shares = {each.stem: each.share_below for each in study.z_maps}
    cases = [
        _case(place.whole, contents, f"{both_cases(share, '.0%')} of its map")
        for place in contents.places
        if place.record and (share := shares.get(place.record.stem)) and share.lost > _NOTABLE_SHARE_BELOW
    ]
    advice = f"Over {_NOTABLE_SHARE_BELOW:.0%} of each lies below the controls' range, or may if its cones are lost."
    return Concern("low-maps", "doubt", f"{noun(len(cases), 'montage')} below the controls", advice, cases)


def _of_verdicts(contents: Contents) -> Iterator[Concern]:
    for verdict, (label, advice) in _VERDICTS.items():
        own = sorted((pair for pair in contents.pairs if pair.comparison.verdict == verdict), key=_change)
        cases = [_change_case(pair, contents) for pair in own]
        yield Concern(
            verdict, "bad" if verdict == "loss" else "doubt", f"{noun(len(own), 'comparison')} {label}", advice, cases
        )


def _of_lesions(contents: Contents) -> Iterator[Concern]:
    """The largest come first."""
    growing, others = list[Case](), list[Case]()
    lesions = [(each, at, lesion) for each in contents.courses for at, lesion in enumerate(each.course.lesions, 1)]
    for followed, at, lesion in sorted(lesions, key=lambda row: -max(each.area_mm2 or 0 for each in row[2].visits)):
        eye = followed.course
        first, last = (f"{lesion_area(lesion, visit)} at {eye.visits[visit].name}" for visit in (0, -1))
        case = Case(
            f"{contents.eye_of(eye.about).name}, lesion {at}",
            contents.link_to_course(followed),
            lesion.course,
            joined(f"{first}, then {last}", lesion.message, between="; "),
        )
        (others if lesion.course == "unchanged" else growing).append(case)
    advice = "Each is an area that has lost its cones. Check its outline against the images."
    yield Concern("lesions", "bad", f"new or growing {noun(len(growing), 'lesion')}", advice, growing)
    advice = "These had no cones at the first visit, and no growth was found."
    yield Concern("old-lesions", "doubt", f"unchanged {noun(len(others), 'lesion')}", advice, others)


def _of_sentences(anchor: str, one: str, label: str, sentences: Sequence[str]) -> Concern:
    cases = [Case("", note=sentence[:1].upper() + sentence[1:]) for sentence in sentences]
    return Concern(anchor, "doubt", f"{noun(len(cases), one)} {label}", "", cases)


def _kind_of(findings: Sequence[Finding]) -> str:
    kinds = {"window" if each.window else "image" if each.image else "file" for each in findings}
    return (
        noun(len(findings), kinds.pop()) if len(kinds) == 1 else "images and windows" if "window" in kinds else "images"
    )


def _case(finding: Finding, contents: Contents, note: str) -> Case:
    about = joined(eye_name(finding.columns), visit_name(finding.columns))
    return Case(joined(finding.label, window_name(finding)), contents.link_to(finding), about, note)


def _change(pair: VisitPair) -> float:
    return figures.density_change_percent if (figures := pair.comparison.figures) else 0


def _change_case(pair: VisitPair, contents: Contents) -> Case:
    comparison, figures = pair.comparison, pair.comparison.figures
    change = change_in_words(figures) if figures else ""
    about = joined(eye_name(comparison.about), visit_name(comparison.about))
    return Case(comparison.after, contents.link_to_pair(pair), about, joined(change, comparison.message, between="; "))
