"""Where each tile of a stitched montage lies, so that a grader can see a place in every tile that covers it."""

import io
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from aocones.core.errors import InputError
from aocones.core.image import Image
from aocones.core.types import Array, Shape
from aocones.formats.images.planes import Plane
from aocones.formats.images.reading import open_image
from aocones.formats.images.stored import Rules
from aocones.registration.warp import Warp
from aocones.results.pixels import pixels_hash
from aocones.results.tile_counts import cones_file_of

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class PlacedTile:
    """One modality of a tile."""

    label: str
    image: Path
    plane: Plane
    shape: Shape
    pixels_sha256: str
    warp: Warp
    """From its pixels to the montage's."""

    def read(self) -> Image:
        """Its pixels as they were counted. Raises an `InputError` if its file is gone or has changed."""
        for rules in (Rules.ALL_TAGS, Rules.NO_CALIBRATION):
            with suppress(InputError):
                if (
                    pixels_hash((image := open_image(self.image, self.plane, rules).whole()).pixels)
                    == self.pixels_sha256
                ):
                    return image
        raise InputError(f"{self.image} is missing, or is not the tile that was stitched")


@dataclass(frozen=True, eq=False)
class TilePlaces:
    """A montage's tiles by their numbers, and for each cell the number of the one that it is taken from."""

    tiles: Mapping[int, PlacedTile]
    owners: Array


def places_file(cones_file: str) -> str:
    """The name of the file that lies beside a montage's cones."""
    return cones_file.removesuffix(".npz") + ".places.npz"


def encode_tile_places(tiles: Mapping[int, PlacedTile], owners: Array, folder: Path) -> bytes:
    """`folder` is the stitched folder. Tiles are found again if it moves without them, or together with them."""
    about, arrays = [], {"owners": owners}
    for number, tile in tiles.items():
        paths = [str(tile.image.absolute())]
        with suppress(ValueError):
            paths.append(Path(os.path.relpath(tile.image, folder)).as_posix())
        about.append(
            {"number": number, "label": tile.label, "paths": paths, "page": tile.plane.page}
            | {"channel": tile.plane.channel, "shape": tile.shape, "pixels_sha256": tile.pixels_sha256}
            | {"matrix": tile.warp.matrix.tolist(), "step": tile.warp.step}
        )
        arrays[f"displacement_{number}"] = tile.warp.displacement.astype(np.float32)
    text = json.dumps({"format_version": FORMAT_VERSION, "tiles": about})
    np.savez_compressed(buffer := io.BytesIO(), allow_pickle=False, about=text, **arrays)
    return buffer.getvalue()


def read_tile_places(montage: Path) -> TilePlaces:
    """Those of a montage that `stitch` wrote. Raises an `InputError` if its folder does not hold them."""
    try:
        with np.load(places_file(str(cones_file_of(montage)))) as kept:
            about, tiles = json.loads(str(kept["about"])), {}
            if about["format_version"] > FORMAT_VERSION:
                raise InputError(f"{montage} was stitched by a newer aocones; upgrade to see its tiles")
            for each in about["tiles"]:
                paths = [montage.parent / path for path in each["paths"]]
                image = next((path for path in paths if path.is_file()), paths[0])
                warp = Warp(np.array(each["matrix"]), kept[f"displacement_{each['number']}"], each["step"])
                plane, (height, width) = Plane(each["page"], each["channel"]), each["shape"]
                tiles[each["number"]] = PlacedTile(
                    each["label"], image, plane, (height, width), each["pixels_sha256"], warp
                )
            return TilePlaces(tiles, kept["owners"])
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError(f"the places of the tiles of {montage} are not kept; stitch them again") from error
