"""Opening each tile, and counting it in its own pixels."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from aocones.core.detection import Areas
from aocones.core.errors import InputError, naming
from aocones.core.image import CELL, Image
from aocones.core.scale import Scale
from aocones.core.types import Progress, Shape, Write
from aocones.core.version import VERSION
from aocones.detection.detect import find_candidates
from aocones.detection.imaged import find_imaged
from aocones.detection.peaks import Peaks
from aocones.formats.layout import TILE_COUNTS
from aocones.manifest.entry import Entry
from aocones.manifest.modalities import DARK_FIELD, UNNAMED
from aocones.manifest.tiles import TileFiles
from aocones.results.pixels import pixels_hash
from aocones.results.tile_counts import decode_count, encode_count
from aocones.stitching.mosaic import TileCount
from aocones.study.executors import Runner, WorkerDiedError
from aocones.study.settings import CountSettings

_SIDES_PX = 48, 4096
"""A smaller tile holds too little to match, and a larger one is a montage."""
_MOST_TIMES_USUAL = 2.5
"""An image this many times as long as most tiles is a montage too."""


@dataclass(frozen=True, eq=False)
class CountedImage:
    """One modality of a tile."""

    shape: Shape
    kind: np.dtype
    pixels_sha256: str
    scale: Scale | None
    count: TileCount


@dataclass(frozen=True)
class _Task:
    tile: int
    modality: str
    entry: Entry
    stored: bytes | None
    """Its count from an earlier run, if there is one."""


def count_names(tiles: Sequence[TileFiles], settings: CountSettings) -> list[dict[str, str]]:
    """The file for the count of each modality of each tile, named by a hash of all that the count depends on."""
    assert settings.model is not None

    def name(modality: str, entry: Entry) -> str:
        about = VERSION, settings.model and settings.model.card.onnx_sha256, entry.plane, modality == DARK_FIELD
        digest = hashlib.sha256(ascii((about, settings.scaling.settings.ignore_metadata_scale)).encode())
        with suppress(OSError), entry.image.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"{TILE_COUNTS}/{digest.hexdigest()[:24]}.npz"

    return [{modality: name(modality, entry) for modality, entry in tile.entries.items()} for tile in tiles]


def count_tiles(
    tiles: Sequence[TileFiles],
    names: Sequence[Mapping[str, str]],
    settings: CountSettings,
    folder: Path,
    write: Write,
    runner: Runner,
    progress: Progress,
) -> list[dict[str, CountedImage | str]]:
    """For each modality of each tile, its count, or the message that says why it has none."""
    total = sum(len(tile.entries) for tile in tiles)
    outcomes: list[dict[str, CountedImage | str]] = [dict.fromkeys(tile.entries, "") for tile in tiles]

    def tasks() -> Iterator[_Task]:
        for number, tile in enumerate(tiles):
            for modality, entry in tile.entries.items():
                stored = folder / names[number][modality]
                content = stored.read_bytes() if stored.is_file() else None
                yield _Task(number, modality, entry.absolute() if runner.is_cluster else entry, content)

    for done, (task, outcome) in enumerate(runner.run(partial(_attempt, settings), tasks()), 1):
        if isinstance(outcome, str | WorkerDiedError):
            outcomes[task.tile][task.modality] = (
                outcome if isinstance(outcome, str) else f"{task.entry.image}: {outcome}"
            )
        else:
            outcomes[task.tile][task.modality], content = outcome
            write(names[task.tile][task.modality], content)
        progress("Counting tiles", done, total)
    return _without_strays(tiles, [_of_one_size(tile, each) for tile, each in zip(tiles, outcomes, strict=True)])


def read_tile(settings: CountSettings, entry: Entry) -> Image:
    """Its pixels, with a mask of the retina."""
    image = settings.scaling.open(entry)[0].whole()
    return replace(image, mask=find_imaged(image))


def _attempt(settings: CountSettings, task: _Task) -> tuple[CountedImage, bytes] | str:
    try:
        source, scale = settings.scaling.open(task.entry)
        with naming(task.entry.image):
            if min(source.shape) < _SIDES_PX[0] or max(source.shape) > _SIDES_PX[1]:
                raise InputError("a tile must be from {} to {:,} px on a side".format(*_SIDES_PX))
            image = source.whole()
            content = task.stored if _is_whole(task.stored) else None
            content = content or encode_count(*_count(settings, image, task.modality))
            if not (count := TileCount(*decode_count(content))).areas.imaged.any() or np.nanmin(
                image.pixels
            ) == np.nanmax(image.pixels):
                raise InputError("it is blank")
    except InputError as error:
        return str(error)
    return CountedImage(image.shape, image.pixels.dtype, pixels_hash(image.pixels), scale, count), content


def _is_whole(content: bytes | None) -> bool:
    with suppress(InputError):
        return bool(content and decode_count(content))
    return False


def _count(settings: CountSettings, image: Image, modality: str) -> tuple[Peaks, Areas]:
    """A dark-field image is not counted. Nor is one with an artefact, so that its neighbours stand in for it."""
    assert settings.model is not None
    if modality == DARK_FIELD:
        peaks, areas = Peaks.join([]), Areas(imaged := find_imaged(image), np.zeros_like(imaged))
    else:
        peaks, areas = find_candidates(settings.model, image)
    if areas.fault:
        peaks, areas = Peaks.join([]), replace(areas, gradable=np.zeros_like(areas.imaged))
    return peaks, areas.coarsened(CELL)


def _of_one_size(tile: TileFiles, images: dict[str, CountedImage | str]) -> dict[str, CountedImage | str]:
    counted = {name: each for name, each in images.items() if isinstance(each, CountedImage)}
    first = next(iter(counted), "")
    return images | {
        name: f"{tile.entries[name].image}: its size is not that of {tile.entries[first].label}, the same tile"
        for name, each in counted.items()
        if each.shape != counted[first].shape
    }


def _without_strays(
    tiles: Sequence[TileFiles], outcomes: Sequence[dict[str, CountedImage | str]]
) -> list[dict[str, CountedImage | str]]:
    """An overview or an earlier montage among the tiles would be counted at their scale, or in their place."""
    lengths = [max(each.shape) for own in outcomes for each in own.values() if isinstance(each, CountedImage)]
    are_named = 2 * sum(UNNAMED not in tile.entries for tile in tiles) > len(tiles)
    longest = _MOST_TIMES_USUAL * np.median(lengths or 0)

    def checked(entry: Entry, modality: str, outcome: CountedImage | str) -> CountedImage | str:
        if isinstance(outcome, CountedImage) and max(outcome.shape) > longest:
            return f"{entry.image}: it is far larger than the other tiles, so it is taken for a montage and left out"
        if isinstance(outcome, CountedImage) and are_named and modality == UNNAMED:
            return f"{entry.image}: its name gives no modality, as the other tiles' do, so it is left out"
        return outcome

    return [
        {modality: checked(tile.entries[modality], modality, each) for modality, each in own.items()}
        for tile, own in zip(tiles, outcomes, strict=True)
    ]
