"""From the paths that a user names to a list of images."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from aocones.core.errors import InputError, SettingsError
from aocones.core.types import AnyPath
from aocones.formats.files import as_path
from aocones.formats.layout import TILE_COUNTS, pictures_written_to
from aocones.formats.points.reading import marks_beside
from aocones.formats.suffixes import IMAGE_SUFFIXES, MANIFEST_SUFFIXES
from aocones.manifest.entry import Entry
from aocones.manifest.montages import (
    as_in_manifest,
    automontage_entries,
    read_stitched,
    stitched_entries,
    with_stitched_facts,
)
from aocones.manifest.reading import read_manifest

Inputs = AnyPath | Iterable[AnyPath]
"""One path or several."""


def as_paths(inputs: Inputs) -> list[Path]:
    """What a caller named. At least one must exist; each that does not is later reported as an input that failed."""
    given = [inputs] if isinstance(inputs, str | os.PathLike) or not isinstance(inputs, Iterable) else list(inputs)
    if hasattr(inputs, "columns"):
        raise SettingsError("a manifest must be a file; save the table with to_csv, and give its path")
    if not given or not all(isinstance(each, str | os.PathLike) for each in given):
        raise SettingsError("the inputs must be one or more paths of images, folders or manifests")
    paths = list(map(as_path, given))
    if not any(path.exists() for path in paths):
        raise SettingsError(f"no such file or folder: {paths[0]}")
    return paths


def list_inputs(paths: Iterable[Path], as_montages: bool = False) -> list[Entry]:
    """An entry for each image in some files, folders and manifests. An image named twice by path is listed once.

    A stitched folder gives its montages. With `as_montages`, so does a folder that AOAutomontaging wrote.
    """
    entries: list[Entry] = []
    seen: set[Path] = set()
    for path in paths:
        if path.suffix.lower() in MANIFEST_SUFFIXES and not path.is_dir():
            entries += [entry for row in read_manifest(path) for entry in listed_by(row)]
            continue
        images = list(_images_under(path)) if path.is_dir() else [path]
        if as_montages and path.is_dir() and (layered := automontage_entries(images)):
            entries += layered
            continue
        if not images:
            raise SettingsError(f"{path} holds no TIFF, PNG, BMP or JPEG images")
        for image in images:
            if (resolved := image.resolve()) not in seen:
                seen.add(resolved)
                label = image.relative_to(path).as_posix() if image != path else image.name
                below = f"{path.resolve().name}/{label}" if image != path else ""
                entries.append(with_stitched_facts(Entry(image, label, marks_beside(image), path_in_input=below)))
    return _with_distinct_labels(entries)


def as_layers(paths: Sequence[Path]) -> list[Entry]:
    """All the images, as one montage named after their folder; or as several, if AOAutomontaging mixed them."""
    layers = tuple(entry.image for entry in list_inputs(paths))
    folder = paths[0] if paths[0].is_dir() else layers[0].parent
    return _in_layers(layers) or [Entry(folder.resolve(), folder.resolve().name, layers=layers)]


def _in_layers(files: Sequence[Path]) -> list[Entry]:
    """AOAutomontaging's montages among the files; none if all the files are the layers of one."""
    montages = automontage_entries(files)
    return [] if montages and len(montages[0].layers) == len(files) else montages


def tiles_under(folder: Path) -> list[Entry]:
    """The images in a folder. There are none if it is a file, or holds the montages of a stitcher."""
    if not folder.exists():
        raise InputError(f"there is no such folder or file: {folder}")
    if not folder.is_dir() or read_stitched(folder):
        return []
    # A stitched folder can lie among its tiles.
    tiles = [each for each in list_inputs([folder]) if not (each.image.parent / TILE_COUNTS).is_dir()]
    return [] if automontage_entries(each.image for each in tiles) else tiles


def listed_by(row: Entry) -> list[Entry]:
    """A manifest's row that names a folder stands for the montages that were stitched there, or for one in layers."""
    if not row.image.is_dir():
        return [with_stitched_facts(row)]
    files, eye = tuple(_images_under(row.image)), read_stitched(row.image)
    montages = stitched_entries(row.image, eye) if eye else _in_layers(files)
    return [as_in_manifest(montage, row) for montage in montages] or [replace(row, layers=files)]


def _images_under(top: Path) -> Iterator[Path]:
    visited: set[Path] = set()
    ours: set[Path] = set()
    for place, subfolders, names in os.walk(top, onerror=_refuse, followlinks=True):
        folder = Path(place)
        visited.add(folder.resolve())
        ours |= pictures_written_to(folder)
        if eye := read_stitched(folder):
            subfolders.clear()
            yield from (entry.image for entry in stitched_entries(folder, eye))
            continue
        subfolders[:] = sorted(
            name for name in subfolders if not name.startswith(".") and (folder / name).resolve() not in visited
        )
        for name in sorted(names):
            if not name.startswith(".") and Path(name).suffix.lower() in IMAGE_SUFFIXES and folder / name not in ours:
                yield folder / name


def _refuse(error: OSError) -> None:
    raise InputError(f"{error.filename}: {error.strerror}") from error


def _with_distinct_labels(entries: list[Entry]) -> list[Entry]:
    """Different files that share a name are labelled by their paths instead."""
    files: dict[str, set[Path]] = {}
    for entry in entries:
        files.setdefault(entry.label, set()).add(entry.image)
    return [replace(entry, label=entry.image.as_posix()) if len(files[entry.label]) > 1 else entry for entry in entries]
