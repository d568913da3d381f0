"""The pictures that a page holds within itself, and the room that they may take."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2

from aocones.core.types import Array
from aocones.formats.pictures import encode_jpeg, read_picture
from aocones.publish.pictures.scale_bar import ScaleBar
from aocones.publish.report.contents import file_link

_BYTES_A_PIXEL = 0.35
"""About what a JPEG of a cone mosaic takes."""
_LEAST_SIDE = 280
_FILE_KINDS = {"png": "PNG", "svg": "SVG", "tif": "TIFF", "csv": "CSV", "zip": "ZIP"}


@dataclass(frozen=True)
class Picture:
    """A picture, or just the links to its files if the page has no room for it."""

    caption: str
    files: Sequence[tuple[str, str]] = ()
    """The kind and the address of each file that holds it at full size."""
    scale_bar: ScaleBar | None = None
    key: Sequence[tuple[str, str]] = ()
    """Each of its colours, and what it means."""
    jpeg: bytes = b""
    width: int = 0
    height: int = 0

    @property
    def uri(self) -> str:
        """The picture as the source of an `img` element."""
        return f"data:image/jpeg;base64,{base64.b64encode(self.jpeg).decode()}"


class Album:
    """Room for about `expected` pictures. The more they are, the smaller each is; those that come last may get none."""

    def __init__(self, folder: Path, megabytes: float, expected: int) -> None:
        self._folder, self._room = folder, 1e6 * megabytes
        self._side = max(_LEAST_SIDE, (self._room / max(expected, 1) / _BYTES_A_PIXEL) ** 0.5)

    @property
    def has_room(self) -> bool:
        """Whether another picture can be taken in."""
        return self._room > 0

    def with_file(self, picture: Picture, name: str, longest_side: int = 720) -> Picture:
        """The picture with the pixels of this file of the results folder, if there is room and the file is there."""
        return self.with_files([picture], [name], longest_side)[0]

    def with_files(self, pictures: Sequence[Picture], names: Sequence[str], longest_side: int = 720) -> list[Picture]:
        """As `with_file`, for pictures that are of use only together."""
        if not self.has_room:
            return list(pictures)
        return [
            self.with_pixels(picture, read_picture(self._folder / name, colour=True), longest_side)
            for picture, name in zip(pictures, names, strict=True)
        ]

    def with_pixels(self, picture: Picture, pixels: Array | None, longest_side: int = 720) -> Picture:
        """The picture with these blue, green and red pixels, if there are any."""
        if pixels is None:
            return picture
        zoom = min(1, min(self._side, longest_side) / max(pixels.shape))
        width, height = (max(round(side * zoom), 1) for side in pixels.shape[1::-1])
        jpeg = encode_jpeg(cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA), 75)
        self._room -= len(jpeg)
        return replace(picture, jpeg=jpeg, width=width, height=height)


def files_among(folder: Path, *names: str) -> list[tuple[str, str]]:
    """The kind and the address of each of these files that the results folder holds."""
    return [
        (_FILE_KINDS[name.rpartition(".")[2]], file_link(name)) for name in names if name and (folder / name).is_file()
    ]


def hex_colour(colour: Sequence[int]) -> str:
    """A picture's blue, green and red, as a page writes a colour."""
    return f"#{bytes(colour[::-1]).hex()}"
