"""Writing a montage as a pyramidal OME-TIFF, a band of rows at a time."""

import io
import uuid
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
import tifffile

from aocones.core.threads import thread_count
from aocones.core.types import Array, Shape

BAND_ROWS = 512
"""The side of the file's squares, and so the height of each band."""


def encode_pyramid(bands: Iterable[Array], shape: Shape, kind: np.dtype, name: str, um_per_px: float | None) -> bytes:
    """Each level is half as wide as the last, down to a single square. The same pixels give the same bytes."""
    halves: list[Array] = []

    def squares() -> Iterator[Array]:
        for band in bands:
            halves.append(_halved(band))
            yield from (band[:, left : left + BAND_ROWS] for left in range(0, shape[1], BAND_ROWS))

    levels = max(0, (max(shape) - 1).bit_length() - (BAND_ROWS - 1).bit_length())
    metadata: dict[str, object] = {"axes": "YX", "Name": name, "UUID": str(uuid.uuid5(uuid.NAMESPACE_OID, name))}
    if um_per_px:
        metadata |= {"PhysicalSizeX": um_per_px, "PhysicalSizeY": um_per_px}
    buffer = io.BytesIO()
    with tifffile.TiffWriter(buffer, bigtiff=True, ome=True) as tiff:

        def write(pixels: Array | Iterator[Array], level: int, **options: object) -> None:
            per_cm = 1e4 / um_per_px / 2**level if um_per_px else 1
            tiff.write(
                pixels,
                tile=(BAND_ROWS, BAND_ROWS),
                compression="zlib",
                compressionargs={"level": 1},
                resolution=(per_cm, per_cm),
                resolutionunit="centimeter" if um_per_px else "none",
                maxworkers=thread_count(),
                buffersize=2**24,
                **options,  # type: ignore[arg-type]
            )

        write(squares(), 0, shape=shape, dtype=kind, subifds=levels, metadata=metadata)
        pixels = np.concatenate(halves)
        halves.clear()
        for level in range(1, levels + 1):
            write(pixels, level, subfiletype=1, metadata=None)
            pixels = _halved(pixels)
    return buffer.getvalue()


def _halved(pixels: Array) -> Array:
    even = cv2.copyMakeBorder(pixels, 0, len(pixels) % 2, 0, pixels.shape[1] % 2, cv2.BORDER_REPLICATE)
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
