"""Taking the edits that graders made in a stitched folder along to a study of its montages."""

from collections.abc import Iterable
from pathlib import Path

from aocones.formats.files import write_bytes
from aocones.formats.layout import EDITS, MONTAGES, is_results_folder
from aocones.manifest.entry import Entry
from aocones.results.hand_edits import is_edited_by_hand
from aocones.results.records import Record
from aocones.results.run import read_records


def carry_edits(entries: Iterable[Entry], results: Path) -> list[str]:
    """Copy each edit that `results` lacks. Returns a note for each folder whose edits were not all copied.

    Edits are known by their image's pixels and name, and a log only grows, so a copy needs no change.
    """
    notes = []
    for source in dict.fromkeys(entry.image.parent.resolve() for entry in entries):
        if source != results.resolve() and (source / MONTAGES).is_file():
            carried = [_carry(each, results / EDITS / each.name) for each in sorted((source / EDITS).glob("[!.]*"))]
            if any(is_edited_by_hand(source, record) for record in _records(source)):
                notes.append(
                    f"A points file in {source} was edited by hand, and the tables here leave that out. "
                    "To use it, give that folder as `output` too."
                )
            if not all(carried):
                notes.append(
                    f"A montage was edited both in {source} and here. The tables hold the edits that were made here."
                )
    return notes


def _records(folder: Path) -> list[Record]:
    return read_records(folder) if is_results_folder(folder) else []


def _carry(source: Path, target: Path) -> bool:
    """One image's edits. False if each folder has some that the other lacks."""
    newer: dict[Path, bytes] = {}
    # A log comes last, since it vouches for the points that it applies to.
    for path in sorted(
        source.rglob("[!.]*") if source.is_dir() else [source], key=lambda path: path.suffix == ".jsonl"
    ):
        if path.is_file():
            copy = target / path.relative_to(source)
            theirs, ours = path.read_bytes(), copy.read_bytes() if copy.is_file() else b""
            if not (theirs.startswith(ours) or ours.startswith(theirs)):
                return False
            newer |= {copy: theirs} if len(theirs) > len(ours) else {}
    for copy, content in newer.items():
        write_bytes(copy, content, durable=True)
    return True
