"""What a reader of a study's tables should know that no row says."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError
from aocones.core.text import some_of
from aocones.manifest.montages import read_stitched, stitched_montage
from aocones.publish.current import ImageResult
from aocones.results.grading.edits import Edits
from aocones.results.hand_edits import is_edited_by_hand, read_marks
from aocones.results.marks import BY_HAND
from aocones.results.pixels import is_missing, was_misread
from aocones.results.records import Record


@dataclass(frozen=True)
class Notices:
    """Each list holds the labels of the images that it is true of."""

    missing_images: Sequence[str] = ()
    unused_edits: Sequence[str] = ()
    """The images whose edits belong to none that is in the tables."""
    unused_points_files: Sequence[str] = ()
    """Those that were changed by hand, where a grader's edits come first."""
    images_by_grader: Counter[str] = field(default_factory=Counter)
    """How many images have each grader's marks; under an empty name, those that they were counted with."""
    has_imported_marks: bool = False
    """Whether any image began from a laboratory's own marks."""
    misread_images: Sequence[str] = ()
    """Those whose files the release that counted them read wrongly."""
    other_marks: Sequence[str] = ()
    """Those whose edits began from a model's cones where a points file's were asked for, or from another file's."""
    unpaired: Sequence[str] = ()
    """Those that are named as a pair's, and are none."""
    second_marks: Sequence[str] = ()
    """The duplicates whose marks are not those of their pair's lead."""
    adjudicated: Sequence[str] = ()
    """Those whose marks are an adjudicator's."""
    edited_since_adjudication: Sequence[str] = ()
    on_stitching: Sequence[str] = ()
    """Unlike the others, these are sentences: on what deserves a look in the montages' stitching."""
    failed_tiles: Sequence[str] = ()
    """And these say why each tile that the montages lack could not be used."""

    @property
    def sentences(self) -> list[str]:
        """One for each kind of thing that is missing or left out."""
        kinds = {
            "Images are no longer where they were counted": self.missing_images,
            "Edits are kept but not used for images that were changed or not counted": self.unused_edits,
            "Changes by hand are not used in points files whose images a grader has edited": self.unused_points_files,
            "New marks are not used where a grader has edited the earlier ones": self.other_marks,
            "Count these images again, since an earlier release misread their pixels or scale": self.misread_images,
            "Images were counted alone, though named as pairs; the pair_note column says why": self.unpaired,
            "These have other marks than their paired images, which alone are in the statistics": self.second_marks,
            "Graders' edits made since an image was adjudicated are not used": self.edited_since_adjudication,
        }
        return [f"{kind}: {some_of(names)}." for kind, names in kinds.items() if names] + [*self.on_stitching]

    @property
    def whose_marks(self) -> str:
        """Empty if all are the model's."""
        if not set(self.images_by_grader) - {""}:
            return ""
        owners = {
            "": "the uncorrected ones" if self.has_imported_marks else "the model's",
            BY_HAND: "a points file edited by hand",
        }
        parts = [
            owners.get(grader, f"{grader}'s") + f" for {count:,} image{'s' * (count != 1)}"
            for grader, count in sorted(self.images_by_grader.items(), key=lambda item: not item[0])
        ]
        settled = (
            f" Two graders' differences were adjudicated in {len(self.adjudicated):,}." if self.adjudicated else ""
        )
        return f"Marks used: {', '.join(parts)}.{settled}"


def notices_about(results: Path, images: Sequence[ImageResult], unused_edits: Sequence[str]) -> Notices:
    """`unused_edits` are the labels of the images whose edits belong to none of `images`."""
    records = [image.record for image in images]
    graders = [image.correction.grader if image.correction else "" for image in images]
    overruled = (record for record, grader in zip(records, graders, strict=True) if grader not in ("", BY_HAND))
    adjudicated = [each.record for each in images if each.correction and each.correction.adjudicated_between]
    folders = dict.fromkeys(each.entry.image.parent for each in records if stitched_montage(each.entry.image))
    stitched = {folder: eye for folder in folders if (eye := read_stitched(folder))}
    return Notices(
        [record.entry.label for record in records if is_missing(record)],
        unused_edits,
        [record.points_file for record in overruled if _has_unused_hand_edits(results, record)],
        Counter(graders),
        any(record.model is None for record in records),
        [record.entry.label for record in records if was_misread(results, record)],
        [image.record.entry.label for image in images if _began_from_other_marks(image)],
        [record.entry.label for record in records if record.why_unpaired],
        _with_second_marks(images),
        [record.entry.label for record in adjudicated],
        [record.entry.label for record in adjudicated if _is_edited_since_adjudication(Edits(results, record))],
        [
            note if folder == results.absolute() else f"In {folder.name}: {note}"
            for folder, eye in stitched.items()
            for note in eye.notes
        ],
        [message for eye in stitched.values() for message in eye.errors],
    )


def _is_edited_since_adjudication(edits: Edits) -> bool:
    return any(log.adjudicates and log.is_usable and edits.has_moved_on(log) for log in edits.logs())


def _with_second_marks(images: Sequence[ImageResult]) -> list[str]:
    versions = {image.record.stem: image.marks_version for image in images}
    return [
        image.record.entry.label
        for image in images
        if image.is_duplicate
        and image.record.pairing
        and versions[image.record.pairing.stem or ""] != image.marks_version
    ]


def _began_from_other_marks(image: ImageResult) -> bool:
    """Two models' marks are much alike, so only a change to or from a laboratory's marks is worth saying."""
    record, origin = image.record, image.origin
    return not (record.model and origin.model) and not record.has_cones_of(origin)


def _has_unused_hand_edits(results: Path, record: Record) -> bool:
    """Changes that were made before a grader began are in the marks that the grader began from."""
    if not is_edited_by_hand(results, record):
        return False
    with suppress(InputError):
        now, start = read_marks(results, record).points.xy, Edits(results, record).start().points.xy
        return now.shape != start.shape or not np.allclose(now, start, rtol=0, atol=0.01)
    return True
