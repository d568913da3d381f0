"""Comparing one eye, as work that writes nothing and so can run anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from aocones.core.errors import InputError
from aocones.core.version import VERSION
from aocones.formats.files import sha256
from aocones.manifest.timeline import Moment
from aocones.publish.changes.comparisons import ChangeFigures, Comparison, EyeChanges, EyeRepeats
from aocones.publish.changes.following import EyeFollower
from aocones.publish.changes.matching import VisitMatcher
from aocones.publish.current import ImageResult
from aocones.results.pixels import is_missing
from aocones.results.settings import CompareSettings
from aocones.visits.balance import Verdict
from aocones.visits.repeatability import Repeatability


@dataclass(frozen=True, eq=False)
class EyeImages:
    """The images of one eye in a results `folder`, by the rows of their `moments`."""

    folder: Path
    images: Mapping[int, ImageResult]
    moments: Sequence[Moment]
    grader: str | None
    is_pair: bool
    """Whether the two were put in order as they were given, and not by their columns."""

    @cached_property
    def basis(self) -> str:
        """A hash of all that a comparison takes from them."""
        return _hash(VERSION, self.is_pair, [_state(self.images[moment.row]) for moment in self.moments])

    @property
    def labels(self) -> list[str]:
        """From the earliest."""
        return [self.images[moment.row].record.entry.label for moment in self.moments]

    @property
    def has_repeats(self) -> bool:
        """Whether any visit has several images."""
        return len({moment.time for moment in self.moments}) < len(self.moments)

    @property
    def has_later_visit(self) -> bool:
        """Whether there is any change to measure."""
        return len({moment.time for moment in self.moments}) > 1

    @property
    def matcher(self) -> VisitMatcher:
        """It reads the images as they are needed."""
        return VisitMatcher(self.folder, {row: each.record for row, each in self.images.items()}, self.grader)

    def repeats(self) -> EyeRepeats:
        """Each image that repeats a better one of its day, against that one."""
        repeats = (
            replace(Comparison.between(best, other, change.verdict, change.doubt), figures=ChangeFigures.of(change))
            for best, other, change in self.matcher.repeats(self.moments)
        )
        return EyeRepeats(self.basis, tuple(repeats))


@dataclass(frozen=True, eq=False)
class EyeTask:
    """Following one eye through its visits."""

    eye: EyeImages
    repeatability: Repeatability | None
    settings: CompareSettings
    makes_files: bool

    @classmethod
    def of(
        cls, eye: EyeImages, repeatability: Repeatability | None, settings: CompareSettings, makes_files: bool
    ) -> Self:
        """With only those regions that were drawn on this eye."""
        drawn = tuple(each for each in settings.drawn if any(each.is_on(own.record) for own in eye.images.values()))
        return cls(eye, repeatability, settings.model_copy(update={"drawn": drawn}), makes_files)

    @property
    def basis(self) -> str:
        """A hash of all that the result is worked out from."""
        return _hash(self.eye.basis, self.repeatability, self.settings)

    def follow(self) -> tuple[EyeChanges, dict[str, bytes]]:
        """The changes, and their files by their names in the results folder."""
        eye, files = self.eye, dict[str, bytes]()
        write = files.__setitem__ if self.makes_files else None
        follower = EyeFollower(eye.folder, eye.images, eye.matcher, self.repeatability, self.settings, write)
        try:
            return follower.follow(eye.moments, self.basis), files
        except InputError as error:
            return self.failed(error), {}
        except MemoryError:
            return self.failed("the eye is too large for the memory at hand"), {}

    def failed(self, cause: object) -> EyeChanges:
        """A row that says why, for each later image. It has no basis, so the next run tries again."""
        first, images = self.eye.moments[0], self.eye.images
        later = (images[moment.row].record for moment in self.eye.moments if moment.time > first.time)
        pairs = tuple(Comparison.between(None, each, Verdict.CANNOT_TELL, f"not compared: {cause}") for each in later)
        return EyeChanges("", pairs, (), (), ())


def _state(image: ImageResult) -> tuple[object, ...]:
    """All that a comparison takes from an image."""
    record, mapped = image.record, image.measurements.map
    places = mapped and (mapped.fovea, [each.centre for each in mapped.windows])
    return (
        record.fingerprint,
        record.stem,
        record.entry.label,
        record.entry.columns,
        is_missing(record),
        image.marks_version,
        places,
    )


def _hash(*parts: object) -> str:
    return sha256(ascii(parts).encode())
