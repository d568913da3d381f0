"""A manifest's images as training examples."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError, naming
from aocones.core.image import Image
from aocones.core.points import Points
from aocones.core.types import Mask
from aocones.detection.detect import detect
from aocones.detection.imaged import find_imaged
from aocones.detection.model import Model
from aocones.detection.sources import as_one_image
from aocones.detection.tiles import expand
from aocones.formats.images.reading import read_image
from aocones.formats.layout import is_results_folder
from aocones.formats.points.reading import read_points_on
from aocones.manifest import cunefare
from aocones.manifest.entry import Entry
from aocones.manifest.inputs import list_inputs
from aocones.manifest.scaling import open_entry
from aocones.mosaic.rasters import nearest_cone
from aocones.results.grading.edits import Edits
from aocones.results.marks import current_marks
from aocones.results.pixels import counted_image
from aocones.results.run import read_records, read_run
from aocones.simulation.textures import blur
from aocones.training.examples import Example, pieces
from aocones.training.marks import centre_marks, marked_example

_SMALLEST_SIDE = 32
_TRUSTED_SCORE = 0.65


@dataclass(frozen=True)
class Item:
    """An image to train on: its entry, with its pixels and any marks read."""

    entry: Entry
    image: Image
    marks: Points | None
    paired: Image | None
    gradable: Mask | None = None
    """In a reviewed image, where the marks are complete. The rest is ungradable."""

    @cached_property
    def imaged(self) -> Mask:
        """A mask of the retina, without padding."""
        return find_imaged(self.image)

    @property
    def subject(self) -> str:
        """The person whose eye it shows; empty if unknown."""
        return self.entry.person

    @property
    def directional(self) -> bool | None:
        """Whether it is a split-detector image; None if the manifest gives no modality."""
        modality = self.entry.columns.get("modality", "").lower()
        return modality.startswith("split") if modality else None


def read_inputs(paths: Sequence[Path], origin: int | None, needs_marks: bool = True) -> list[Item]:
    """Read the images of manifests and benchmark clones, and the accepted images of reviewed results folders."""
    reviewed = [path for path in paths if is_results_folder(path)]
    accepted = [item for path in reviewed for item in _accepted_items(path)]
    entries = list_training_inputs([path for path in paths if path not in reviewed])
    if needs_marks and not accepted:
        return read_items(entries, origin)
    return accepted + [_read_item(entry, origin) for entry in entries]


def _accepted_items(results: Path) -> list[Item]:
    items, grader = [], read_run(results).grader
    for record in read_records(results):
        # Earlier formats did not keep which layer each place of a montage was marked on.
        has_pixels = not (record.entry.layers and record.is_outdated)
        if has_pixels and (log := Edits(results, record).log_for_tables(grader)) and log.review == "accepted":
            found = current_marks(results, record, grader).found
            if (image := counted_image(results, record)) is None:
                raise InputError(f"{record.entry.image} is missing, or has changed since it was reviewed")
            gradable = expand(found.areas.gradable, found.areas.cell, record.shape)
            item = _checked(Item(record.entry, image.whole(), found.points, None, gradable))
            items += [item] if gradable.any() else []
    if not any(item.marks for item in items):
        raise InputError(f"{results} holds no accepted image with cones; accept some in: aocones review {results}")
    return items


def list_training_inputs(paths: Sequence[Path]) -> list[Entry]:
    """As `list_inputs`, but a clone of the public benchmark gives only its training images."""
    entries = list_inputs(path for path in paths if not cunefare.is_clone(path))
    for clone in filter(cunefare.is_clone, paths):
        entries += [entry for collection in cunefare.COLLECTIONS for entry in collection.entries(clone, "Training")]
    return entries


def read_items(entries: Sequence[Entry], origin: int | None) -> list[Item]:
    """Read everything now, so that a bad file stops the run before it has trained for an hour."""
    items = [_read_item(entry, origin) for entry in entries]
    if not any(item.marks for item in items):
        raise InputError(
            "no image has any marks; give a manifest whose points column names their files, "
            "or adapt the bundled model to unmarked images with `start='default'`"
        )
    return items


def _read_item(entry: Entry, origin: int | None) -> Item:
    image = as_one_image(open_entry(entry))
    paired = read_image(entry.paired) if entry.paired else None
    scaled = replace(image, um_per_px=entry.scale.um_per_px) if entry.scale else image
    marks = Points(read_points_on(entry.points, scaled, origin), image.shape) if entry.points else None
    return _checked(Item(entry, image, marks, paired))


def _checked(item: Item) -> Item:
    with naming(item.entry.image):
        if min(item.image.shape) < _SMALLEST_SIDE or not item.imaged.any():
            raise InputError(f"training needs at least {_SMALLEST_SIDE} × {_SMALLEST_SIDE} px of retina")
        if item.paired and item.paired.shape != item.image.shape:
            raise InputError(f"its paired image, {item.entry.paired}, has another size")
    return item


def fingerprint(items: Sequence[Item], settings: str) -> str:
    """A hash of the pixels, marks and settings, so that a checkpoint resumes only the run that made it."""
    digest = hashlib.sha256(settings.encode())
    for item in items:
        digest.update(f"{item.subject} {item.directional}".encode())
        digest.update(item.image.pixels.tobytes())
        digest.update(b"" if item.marks is None else item.marks.xy.tobytes())
        digest.update(b"" if item.gradable is None else item.gradable.tobytes())
        digest.update(b"" if item.paired is None else item.paired.pixels.tobytes())
    return digest.hexdigest()


def manual_examples(items: Sequence[Item]) -> list[Example]:
    """The marked images as examples, cut into pieces, with the marks of split images centred."""
    groups: dict[str, list[Example]] = {}
    for item in items:
        if item.marks is not None:
            known = item.imaged if item.gradable is None else item.gradable
            example = marked_example(item.image.pixels, item.marks.xy, item.imaged, known, item.directional)
            if item.gradable is not None:
                # Left untaught, these areas would soon pass for retina, and be filled with cones.
                example = replace(example, hidden=(item.imaged & ~item.gradable).astype(np.float32))
            groups.setdefault(item.subject or item.entry.label, []).append(example)
    return [piece for group in groups.values() for example in centre_marks(group) for piece in pieces(example)]


def model_labelled_examples(items: Sequence[Item], model: Model) -> list[Example]:
    """Unmarked images, labelled where `model` is sure of them or of their paired image."""
    examples: list[Example] = []
    for item in items:
        if item.marks is None and (found := detect(item.paired or item.image, model=model)).count:
            nearest, distance = nearest_cone(found.points.xy, item.image.shape)
            near = distance < found.sizes[nearest]
            sureness = blur((found.scores[nearest] * near).astype(np.float32), float(np.median(found.sizes)))
            trusted: Mask = found.areas.gradable & (sureness > _TRUSTED_SCORE)
            example = marked_example(item.image.pixels, found.points.xy, item.imaged, trusted, item.directional)
            examples += pieces(example)
    return examples
