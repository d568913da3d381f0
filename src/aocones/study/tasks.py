"""The units of work in a count: an image, or the two images of a pair."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from aocones.core.errors import InputError
from aocones.core.types import Progress, Spread
from aocones.core.version import VERSION
from aocones.formats.files import sha256
from aocones.formats.images.reading import is_read_in_bands
from aocones.manifest.entry import Entry
from aocones.manifest.pairs import Partner
from aocones.results.records import Failure
from aocones.results.run import FORMAT_VERSION
from aocones.results.settings import MapSettings
from aocones.results.tile_counts import cones_file_of
from aocones.study.analyse import Analysis, analyse
from aocones.study.analyse_pair import PairedImage, analyse_pair
from aocones.study.executors import WorkerDiedError
from aocones.study.settings import CountSettings

_LONGEST_STEM_BYTES = 200
"""File systems allow 255, which leaves room for a tag and an ending."""


@dataclass(frozen=True)
class Task:
    """An image, with the other image of its pair if it has one. Those with a stem are at these `rows` of the study."""

    rows: tuple[int, ...]
    images: tuple[PairedImage, ...]
    is_stated_pair: bool
    fingerprint: str
    """A hash of everything that its results depend on."""

    @property
    def listed(self) -> list[tuple[int, Entry, str]]:
        """The row, the entry and the stem of each image that is to have results."""
        images = [(each.entry, each.stem) for each in self.images if each.stem is not None]
        return [(row, entry, stem) for row, (entry, stem) in zip(self.rows, images, strict=True)]

    def failed(self, cause: object) -> list[Analysis | Failure]:
        """A failure for each image that was to have results."""
        return [Failure.of(entry, f"{entry.image}: {cause}") for _, entry, _ in self.listed]


def is_huge(entry: Entry) -> bool:
    """Whether an image is too large to hold several at once."""
    return bool(entry.layers) or is_read_in_bands(entry.image)


def list_tasks(
    entries: dict[int, Entry],
    stems: Sequence[str],
    partners: dict[int, Partner],
    settings: CountSettings,
    mapping: MapSettings | None,
) -> Iterator[Task]:
    """`entries` are those to count, by their rows. Each is in one task."""
    for row, entry in entries.items():
        partner, rows, images = partners.get(row), [row], [PairedImage(entry, stems[row])]
        if partner and partner.row is None:
            images.append(PairedImage(partner.entry, None))
        elif partner and partner.row is not None:
            if partner.row < row:
                continue
            rows.append(partner.row)
            images.append(PairedImage(entries[partner.row], stems[partner.row]))
        yield Task(
            tuple(rows), tuple(images), bool(partner and partner.is_stated), _fingerprint(images, settings, mapping)
        )


def attempt(
    settings: CountSettings, mapping: MapSettings | None, progress: Progress, spread: Spread, task: Task
) -> list[Analysis | Failure]:
    """For each of the task's rows, its result or the failure whose message says why there is none."""
    _, entry, stem = task.listed[0]
    try:
        if len(task.images) > 1:
            return analyse_pair(task.images, task.is_stated_pair, settings, mapping, progress, spread)
        return [analyse(entry, stem, settings, mapping, progress, spread)]
    except InputError as error:
        return [Failure.of(entry, str(error)) for _, entry, _ in task.listed]
    except MemoryError, WorkerDiedError:
        return task.failed("too large for the memory at hand")


def _fingerprint(images: Sequence[PairedImage], settings: CountSettings, mapping: MapSettings | None) -> str:
    cones_from = settings.model.card.identity if settings.model else settings.marks
    named = [(each.entry.absolute(), each.stem) for each in images]
    digest = hashlib.sha256(
        ascii((VERSION, FORMAT_VERSION, named, cones_from, settings.scaling.identity, mapping)).encode()
    )
    for entry, _ in named:
        for path in filter(None, (*entry.files, cones_file_of(entry.image) if settings.model else entry.points)):
            with suppress(OSError), path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def output_stems(entries: Sequence[Entry]) -> list[str]:
    """Each image's stem, with a tag where stems would collide on any file system."""
    stems = [os.fsencode(entry.image.stem)[:_LONGEST_STEM_BYTES].decode(errors="ignore") for entry in entries]
    keys = [unicodedata.normalize("NFC", stem).casefold() for stem in stems]
    uses, repeats = Counter(keys), Counter[str]()
    for at, (entry, key) in enumerate(zip(entries, keys, strict=True)):
        if uses[key] > 1:
            stems[at] += f"-{sha256(os.fsencode(entry.label))[:8]}"
            # A manifest may list one image twice, with another scale or other columns.
            repeats[stems[at]] += 1
            stems[at] += f"-{repeats[stems[at]]}" if repeats[stems[at]] > 1 else ""
    return stems
