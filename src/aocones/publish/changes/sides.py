"""Which image of each pair is compared between visits."""

from collections import defaultdict
from collections.abc import Sequence

from aocones.manifest.locations import known_eye
from aocones.publish.current import ImageResult


def images_to_compare(images: Sequence[ImageResult]) -> list[ImageResult]:
    """Both images of a pair have its cones, so one is enough: that of the same modality at all of an eye's visits.

    It is the modality of the eye's unpaired images. If it has none, it is split wherever any pair leads with that.
    """
    eyes: dict[tuple[str, str | None], list[ImageResult]] = defaultdict(list)
    for image in images:
        eyes[_eye_of(image)].append(image)
    sides = {eye: _sides(own) for eye, own in eyes.items()}
    return [image for image in images if not _has_twin(image) or _is_split(image) in sides[_eye_of(image)]]


def _eye_of(image: ImageResult) -> tuple[str, str | None]:
    entry = image.record.entry
    return entry.person, known_eye(entry.columns.get("eye", ""))


def _sides(eye: Sequence[ImageResult]) -> set[bool]:
    """True stands for split."""
    alone = {_is_split(image) for image in eye if not _has_twin(image)}
    corrected = {_is_split(image) for image in eye if image.correction and not image.origin.pairing}
    return alone | corrected or {any(_is_split(image) for image in eye if not image.is_duplicate)}


def _has_twin(image: ImageResult) -> bool:
    return bool(image.record.pairing and image.record.pairing.stem)


def _is_split(image: ImageResult) -> bool:
    pairing = image.record.pairing
    return pairing.is_split if pairing else image.record.measurements.whole.diameters is not None
