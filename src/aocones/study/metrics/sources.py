"""From the paths that a user names to sets of points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aocones.core.errors import SettingsError
from aocones.formats.layout import is_results_folder
from aocones.formats.points import other_tools
from aocones.formats.points.reading import image_stem
from aocones.formats.suffixes import IMAGE_SUFFIXES, TEXT_SUFFIXES
from aocones.manifest.entry import Entry
from aocones.manifest.inputs import list_inputs
from aocones.manifest.reading import is_manifest
from aocones.results.records import Failure, Record
from aocones.results.run import read_outcomes, read_run

_POINTS_SUFFIXES = TEXT_SUFFIXES | other_tools.SUFFIXES


@dataclass(frozen=True)
class CountedImage:
    """An image in a results folder."""

    folder: Path
    record: Record
    grader: str | None
    """The one chosen for the folder's tables."""


PointSource = Entry | CountedImage | Failure
"""Files, an image that a results folder holds, or one that it lacks."""


def list_sources(paths: Sequence[Path]) -> list[PointSource]:
    """From points files, images, folders of either, manifests and results folders."""
    return [source for path in paths for source in _sources_in(path)]


def _sources_in(path: Path) -> Iterator[PointSource]:
    suffix = path.suffix.lower()
    if is_results_folder(path):
        grader = read_run(path).grader
        yield from (
            CountedImage(path, each, grader) if isinstance(each, Record) else each for each in read_outcomes(path)
        )
    elif path.is_dir():
        try:
            yield from list_inputs([path])
        except SettingsError:
            files = sorted(each for each in path.glob("[!.]*") if each.suffix.lower() in _POINTS_SUFFIXES)
            if not files:
                raise SettingsError(f"{path} holds no images and no points files") from None
            yield from (
                replace(_points_entry(each), path_in_input=f"{path.resolve().name}/{each.name}") for each in files
            )
    elif suffix in _POINTS_SUFFIXES and not (suffix in TEXT_SUFFIXES and is_manifest(path)):
        yield _points_entry(path)
    else:
        yield from list_inputs([path])


def _points_entry(points: Path) -> Entry:
    """With the image beside it, if there is one; otherwise the file stands in for it."""
    names = (
        image_stem(points) + case(suffix)
        for suffix in sorted(IMAGE_SUFFIXES, reverse=True)
        for case in (str, str.upper)
    )
    return Entry(
        next((path for name in names if (path := points.parent / name).is_file()), points), points.name, points
    )
