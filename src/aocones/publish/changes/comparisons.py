"""What comparing a study's visits found, and its rows."""

from dataclasses import asdict, dataclass
from functools import cached_property

from aocones.core.strict import Strict
from aocones.formats.tables.writing import Row
from aocones.publish.eyes.course import EyeCourse
from aocones.results.records import Record
from aocones.visits.balance import Verdict
from aocones.visits.change import Change
from aocones.visits.new_retina import new_share
from aocones.visits.rate import Rate
from aocones.visits.repeatability import Repeatability
from aocones.visits.zones import Zone

NOT_REGISTERED = "not_registered"
"""The verdict on a later image that shows other retina than any earlier one."""
_PERCENTS = ("density_change_percent", "change_low_percent", "change_high_percent")
_FILE_ENDINGS = {"cones": "csv", "patches": "csv", "before": "png", "after": "png", "map": "png"}


@dataclass(frozen=True)
class ChangeFigures:
    """The figures of one pair of images, under the names of their columns, which docs/visits.md defines."""

    density_change_percent: float
    change_low_percent: float
    change_high_percent: float
    lost_area_mm2: float | None
    lost_area_px: float | None
    lost_patches: int
    density_before_per_mm2: float | None
    density_after_per_mm2: float | None
    area_mm2: float | None
    seen_at_both: int
    only_before: int
    only_after: int
    paired_fraction: float
    unsettled_fraction: float
    not_compared_fraction: float
    newly_ungradable_fraction: float
    outside_before_fraction: float
    rotation_deg: float
    magnification: float
    match_evidence_sd: float
    limit_percent: float
    repeatability: str
    """Where the limit comes from."""

    @classmethod
    def of(cls, change: Change) -> ChangeFigures:
        """The figures alone, so that the pair's pixels and cones need not be kept."""
        (low, high), area, warp = change.change_interval_percent, change.area_mm2, change.registration.warp
        density = change.count_before / area if area else None
        return cls(
            density_change_percent=change.density_change_percent,
            change_low_percent=low,
            change_high_percent=high,
            lost_area_mm2=change.lost_area_mm2,
            lost_area_px=change.lost_area_px,
            lost_patches=len(change.lost_patches),
            density_before_per_mm2=density,
            density_after_per_mm2=density and density * (1 + change.density_change_percent / 100),
            area_mm2=area,
            seen_at_both=len(change.seen_at_both),
            only_before=len(change.only_before),
            only_after=len(change.only_after),
            paired_fraction=change.paired_fraction,
            unsettled_fraction=change.fraction(Zone.UNSETTLED),
            not_compared_fraction=change.fraction(Zone.NOT_COMPARED),
            newly_ungradable_fraction=change.newly_ungradable,
            outside_before_fraction=new_share(change.after, change.before, warp),
            rotation_deg=warp.rotation_degrees,
            magnification=warp.magnification,
            match_evidence_sd=change.registration.evidence,
            limit_percent=change.limit_percent,
            repeatability=change.limit_source,
        )


@dataclass(frozen=True)
class Darkening:
    """What became of the light of the cones that two visits' pairs share, under the names of its columns."""

    went_dark: int
    lit_up: int
    dark_fraction_before: float
    dark_fraction_after: float

    @classmethod
    def of(cls, change: Change) -> Darkening | None:
        """None unless both visits are pairs."""
        if change.went_dark is None or change.lit_up is None or (fractions := change.dark_fractions) is None:
            return None
        return cls(len(change.went_dark), len(change.lit_up), *fractions)


@dataclass(frozen=True)
class Comparison:
    """A later image against the first that shows the same retina."""

    before: str | None
    """The earlier image's label. None if there were several, and none matched."""
    after: str
    stem: str
    """Of the later image's record."""
    about: dict[str, str]
    """The later image's subject, eye, visit and date, as far as the manifest gives them."""
    verdict: str
    message: str
    figures: ChangeFigures | None = None
    """None if the images could not be compared."""
    years: float | None = None
    rate: Rate | None = None
    """Only the best image of an eye's last visit has one."""
    darkening: Darkening | None = None
    first_stem: str | None = None
    """The earlier image's, if the later one is also compared with another that it shares more with."""

    @classmethod
    def between(cls, before: Record | None, after: Record, verdict: str, message: str) -> Comparison:
        """A comparison that has no figures yet."""
        return cls(
            before.entry.label if before else None,
            after.entry.label,
            after.stem,
            after.entry.who,
            str(verdict),
            message,
        )

    @property
    def gravity(self) -> tuple[bool, ...]:
        """What to sort an image's comparisons by, so that the one which matters most comes last."""
        return self.verdict == Verdict.LOSS, self.verdict == Verdict.CANNOT_TELL, self.first_stem is None

    def file(self, kind: str) -> str:
        """The name in the results folder of its table of cones, patches or darkening, or of a picture."""
        name = f"{self.stem}-against-{self.first_stem}" if self.first_stem else self.stem
        return f"changes/{name}-{kind}.{_FILE_ENDINGS.get(kind, 'csv')}"

    def row(self) -> Row:
        """Its row of `changes.csv`."""
        row: Row = {"before": self.before, "after": self.after, **self.about}
        if self.figures is None:
            return row | {
                "verdict": self.verdict,
                **dict.fromkeys((*_PERCENTS, "lost_area_mm2")),
                "message": self.message,
            }
        row["years"] = self.years
        if rate := self.rate:
            row |= {"rate_percent_per_year": rate.value, "rate_low": rate.low, "rate_high": rate.high}
            row["rate_visits"] = rate.visits
        row |= {"verdict": self.verdict, **asdict(self.figures)}
        row |= (asdict(self.darkening) if self.darkening else {}) | {"message": self.message}
        kinds = [*_FILE_ENDINGS, *(["darkening"] if self.darkening else [])]
        return row | {f"{kind}_file": self.file(kind) for kind in kinds}

    def summary_columns(self) -> Row:
        """What it adds to the later image's row of `summary.csv`."""
        row: Row = {"compared_with": self.before, "verdict": self.verdict}
        row |= {name: getattr(self.figures, name, None) for name in _PERCENTS}
        return row | ({"rate_percent_per_year": self.rate.value} if self.rate else {})


@dataclass(frozen=True)
class EyeRepeats:
    """Each image of one eye that repeats or widely overlaps a better one of the same day, against that one."""

    basis: str
    """A hash of all that they were worked out from, which shows whether a stored copy still holds."""
    repeats: tuple[Comparison, ...]


@dataclass(frozen=True)
class EyeChanges:
    """One eye's later visits against its first."""

    basis: str
    """As for `EyeRepeats`."""
    pairs: tuple[Comparison, ...]
    courses: tuple[EyeCourse, ...]
    outlined: tuple[str, ...]
    """The stems of the images whose drawn regions were measured."""
    files: tuple[str, ...]
    """Those that were written for it."""


class Comparisons(Strict):
    """All the comparisons of a study."""

    repeats_by_eye: tuple[EyeRepeats, ...]
    changes_by_eye: tuple[EyeChanges, ...]
    alone: tuple[str, ...]
    """The labels of the images of eyes that have only one visit."""
    repeatability: Repeatability | None
    """The limit that the user gave or that same-day repeats showed, if any."""

    @cached_property
    def pairs(self) -> tuple[Comparison, ...]:
        """Each later image against its first."""
        return tuple(pair for eye in self.changes_by_eye for pair in eye.pairs)

    @cached_property
    def repeats(self) -> tuple[Comparison, ...]:
        """Each repeat against the best image of its day."""
        return tuple(repeat for eye in self.repeats_by_eye for repeat in eye.repeats)

    @cached_property
    def eyes(self) -> tuple[EyeCourse, ...]:
        """Each place that was followed."""
        return tuple(course for eye in self.changes_by_eye for course in eye.courses)
