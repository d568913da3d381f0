"""Finding a study's images again after they were moved or renamed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aocones.core.errors import InputError
from aocones.core.types import Progress
from aocones.manifest.inputs import list_inputs
from aocones.results.pixels import counted_image, is_missing, open_as_counted, pixels_hash, rules_of
from aocones.results.records import Record, encode_record, with_way_to_image
from aocones.results.writer import ResultsWriter


def relocate(writer: ResultsWriter, records: Sequence[Record], folder: Path, progress: Progress) -> None:
    """Points each record whose image is missing or changed to the file under `folder` that has its pixels."""
    search = _Search(writer.folder, [entry.image.absolute() for entry in list_inputs([folder])])
    for done, record in enumerate(records, 1):
        is_lost = is_missing(record) or not (record.entry.layers or search.shows(record))
        if is_lost and (moved := search.layers_of(record) if record.entry.layers else search.image_of(record)):
            writer.write_all(encode_record(with_way_to_image(moved, writer.folder)))
        progress("Finding images", done, len(records))


class _Search:
    def __init__(self, results: Path, files: Sequence[Path]) -> None:
        self._results = results
        self._named: dict[str, list[Path]] = defaultdict(list)
        for path in files:
            self._named[path.name].append(path)
        self._files, self._hashes = files, dict[object, dict[str, Path]]()

    def shows(self, record: Record) -> bool:
        """Whether the file that the record names has the pixels that were counted."""
        with suppress(InputError):
            return counted_image(self._results, record) is not None
        return False

    def image_of(self, record: Record) -> Record | None:
        """By its name if that is still the same, which spares reading every file."""
        for path in self._candidates(record):
            moved = record.model_copy(update={"entry": replace(record.entry, image=path)})
            if self.shows(moved):
                return moved
        return None

    def layers_of(self, record: Record) -> Record | None:
        """Layers have no hash of their own, so they are known by lying together under their old names."""
        names = [path.name for path in record.entry.layers]
        folders = [path.parent for path in self._named[names[0]]]
        folders = [each for each in folders if all((each / name).is_file() for name in names)]
        folders = [each for each in folders if len(folders) == 1 or each.name == record.entry.image.name]
        if len(folders) != 1:
            return None
        entry = replace(record.entry, image=folders[0], layers=tuple(folders[0] / name for name in names))
        return record.model_copy(update={"entry": entry})

    def _candidates(self, record: Record) -> Iterator[Path]:
        reading = record.entry.plane, rules_of(record)
        # Only its size vouches for a montage that is opened, so its name is not enough.
        yield from () if record.is_reduced else self._named[record.entry.image.name]
        if reading not in self._hashes:
            self._hashes[reading] = {}
            for path in self._files:
                with suppress(InputError):
                    self._hashes[reading].setdefault(pixels_hash(open_as_counted(path, record).overview()), path)
        if path_found := self._hashes[reading].get(record.pixels_sha256):
            yield path_found
