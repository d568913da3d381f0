"""Counting a list of images into a results folder."""

import hashlib
import os
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

from aocones.core.errors import InputError
from aocones.core.types import Progress, no_progress
from aocones.io.manifests import Entry
from aocones.io.records import Failure, Record
from aocones.io.results import Results
from aocones.study.analyse import Options, analyse
from aocones.study.publish import publish
from aocones.study.table import Table

_LONGEST_STEM_BYTES = 200


def count_images(
    entries: Sequence[Entry],
    results: Results,
    options: Options,
    choices: Mapping[str, object],
    progress: Progress = no_progress,
) -> Table:
    """Write each image's files, then the tables and the report."""
    outcomes: list[Record | Failure] = [Failure.of(entry, "not counted: the run was stopped") for entry in entries]
    try:
        for done, (entry, stem) in enumerate(zip(entries, output_stems(entries), strict=True)):
            progress("Counting", done, len(entries))
            try:
                record, files = analyse(entry, stem, options, progress)
            except InputError as error:
                outcomes[done] = Failure.of(entry, str(error))
            except MemoryError:
                outcomes[done] = Failure.of(entry, f"{entry.image}: too large for this computer's memory")
            else:
                results.write_all(files)
                outcomes[done] = record
        progress("Counting", len(entries), len(entries))
    finally:
        # After an interruption too, or an earlier run's summary would stand beside this run's points.
        results.note("images", [each.stem if isinstance(each, Record) else each.model_dump() for each in outcomes])
        results.note("sampling", options.sampling and options.sampling.model_dump(mode="json"))
        table = publish(outcomes, results, {"controls": None, "compare": None, **choices}, progress)
    return table


def output_stems(entries: Sequence[Entry]) -> list[str]:
    """Each image's stem, with a tag where stems would collide on any file system."""
    stems = [os.fsencode(entry.image.stem)[:_LONGEST_STEM_BYTES].decode(errors="ignore") for entry in entries]
    keys = [unicodedata.normalize("NFC", stem).casefold() for stem in stems]
    uses, repeats = Counter(keys), Counter[str]()
    for at, (entry, key) in enumerate(zip(entries, keys, strict=True)):
        if uses[key] > 1:
            stems[at] += f"-{hashlib.sha256(os.fsencode(entry.label)).hexdigest()[:8]}"
            # A manifest may list one image twice, with another scale or other columns.
            repeats[stems[at]] += 1
            stems[at] += f"-{repeats[stems[at]]}" if repeats[stems[at]] > 1 else ""
    return stems
