"""How two graders agree, in each image or window and over all of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from aocones.core.detection import Coverage
from aocones.core.text import some_of
from aocones.evaluation.agreement import Agreement, BlandAltman
from aocones.evaluation.matching import Match
from aocones.manifest.entry import Entry
from aocones.results.grading.verdicts import FINISHED
from aocones.study.evaluation.trials import TrialResult


@dataclass(frozen=True)
class OwnFigures:
    """One grader's count and areas, as the summary would give them."""

    count: int
    coverage: Coverage
    um_per_px: float | None

    @property
    def density_per_mm2(self) -> float | None:
        """None without a scale or a gradable area."""
        return self.um_per_px and self.coverage.density_per_mm2(self.count, self.um_per_px)


@dataclass(frozen=True, eq=False)
class GradedTwice:
    """An image or one of its windows. Each tuple has an item for each grader. Only what both accepted has figures."""

    entry: Entry
    window: str
    graders: tuple[str, str]
    reviews: tuple[str, str]
    is_apart: bool = False
    """Whether they have the window in different places."""
    own: tuple[OwnFigures, OwnFigures] | None = None
    area_agreement: float | None = None
    """The share of the imaged area that both call gradable, both call hidden, or both leave unsettled."""
    shared_fraction: float | None = None
    """The share that both call gradable. Marks are matched there alone."""
    match: Match | None = None

    @property
    def name(self) -> str:
        """For a message."""
        return f"{self.entry.label} ({self.window})" if self.window else self.entry.label

    @property
    def is_finished(self) -> bool:
        """Whether both gave a verdict on the same retina."""
        return all(each in FINISHED for each in self.reviews) and not self.is_apart

    @property
    def why_unmatched(self) -> str:
        """Empty if its marks were matched."""

        def who(reviews: Sequence[str]) -> str:
            return " and ".join(name for name, own in zip(self.graders, self.reviews, strict=True) if own in reviews)

        if unfinished := who(("", "edited")):
            return f"not finished by {unfinished}"
        if self.is_apart:
            return "the two have the window in different places"
        if rejecting := who(("rejected",)):
            return f"rejected by {rejecting}"
        return "" if self.match else "no part of it is gradable to both"


@dataclass(frozen=True)
class GraderAgreement:
    """What Dice cannot show. The two shares are means over what both accepted, and None if there is nothing such."""

    finished_by_both: int
    rejected_by_both: int
    rejected_by_one: int
    area_agreement: float | None
    shared_fraction: float | None
    left_out: int
    """Of the scores of the marks."""


@dataclass(frozen=True)
class GraderTrial(TrialResult):
    """Two graders, on whole images or on windows. `method` is the second, whose marks are scored on the first's."""

    parts: Sequence[GradedTwice]
    noun: str

    @classmethod
    def of(cls, images: str, second: str, parts: Sequence[GradedTwice], are_windows: bool) -> Self:
        """`images` names the first grader's marks."""
        matches = [(each.entry, each.match) for each in parts if each.match]
        return cls(images, second, matches, [], parts, "windows" if are_windows else "images")

    @property
    def differences(self) -> BlandAltman:
        """Of each grader's density over their own gradable area, so that it shows a difference in their areas.

        Without a scale, a count is that which the same density would give all the imaged area.
        """
        pairs = [each.own for each in self.parts if each.match and each.own]
        is_scaled = all(own.um_per_px for pair in pairs for own in pair)
        first, second = (
            np.array([own.density_per_mm2 if is_scaled else own.count / own.coverage.gradable_fraction for own in side])
            for side in zip(*pairs, strict=True)
        )
        return BlandAltman(first, second, "cones/mm²" if is_scaled else "cones")

    @property
    def scores(self) -> Agreement | None:
        if (scores := super().scores) is None:
            return None
        own = self.differences
        return replace(scores, icc=own.icc, bias=own.bias, limits=own.limits, unit=own.unit)

    @property
    def beyond_marks(self) -> GraderAgreement:
        """Their areas and rejections."""
        rejections = [each.reviews.count("rejected") for each in self.parts if each.is_finished]
        shares = [(each.area_agreement, each.shared_fraction) for each in self.parts if each.own]
        alike, shared = np.mean(np.array(shares, float), axis=0).tolist() if shares else (None, None)
        left_out = len(self.parts) - len(self.matches)
        return GraderAgreement(len(rejections), rejections.count(2), rejections.count(1), alike, shared, left_out)

    @property
    def notes(self) -> list[str]:
        """A sentence for each reason why any is left out of the scores of the marks."""
        reasons = dict.fromkeys(each.why_unmatched for each in self.parts if not each.match)
        return [
            f"Left out of {self.method} on {self.images} ({reason}): "
            f"{some_of([each.name for each in self.parts if each.why_unmatched == reason])}."
            for reason in reasons
        ]
