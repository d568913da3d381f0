"""Reading the regions that a user has drawn, and finding the image that each belongs to."""

import re
from collections.abc import Sequence
from pathlib import Path

from aocones.core.errors import InputError, naming
from aocones.core.text import some_of
from aocones.formats.points.area_rois import ROI_SUFFIXES, read_area_rois
from aocones.manifest.entry import Entry
from aocones.results.drawn import DrawnRegion


def read_drawn_regions(
    paths: Sequence[Path], entries: Sequence[Entry], stems: Sequence[str], usual: int | None
) -> tuple[DrawnRegion, ...]:
    """From ImageJ files or folders. Each belongs to the image that it is named after, or else to row `usual`."""
    regions: dict[tuple[str, str], DrawnRegion] = {}
    for path in (file for each in paths for file in _files_in(each)):
        with naming(path):
            selections, stem = read_area_rois(path), stems[_row_for(path, entries, stems, usual)]
        for name, outlines in selections:
            names = (name, *(f"{name} ({number})" for number in range(2, len(regions) + 2)))
            free = next(each for each in names if (stem, each) not in regions)
            regions[stem, free] = DrawnRegion(free, stem, tuple(tuple(map(tuple, each.tolist())) for each in outlines))
    return tuple(regions.values())


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(each for each in path.iterdir() if each.suffix.lower() in ROI_SUFFIXES and each.name[0] != ".")
    if not files:
        raise InputError(f"{path} holds no ImageJ .roi or .zip file")
    return files


def _row_for(path: Path, entries: Sequence[Entry], stems: Sequence[str], usual: int | None) -> int:
    """The image with the longest name that the file's name starts with: its name in the results, or its own."""
    for names in (stems, [each.image.stem for each in entries]):
        fits = [row for row, name in enumerate(names) if re.match(rf"{re.escape(name)}(?![^\W_])", path.stem, re.I)]
        longest = [row for row in fits if len(names[row]) == max(len(names[each]) for each in fits)]
        if len(longest) == 1:
            return longest[0]
        if longest:
            raise InputError(
                f"several images have this name; call it after one of {some_of([stems[row] for row in longest])}"
            )
    if usual is None:
        raise InputError(f"name it after the image that it was drawn on, such as {stems[0]}{path.suffix}")
    return usual
