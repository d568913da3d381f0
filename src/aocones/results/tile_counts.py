"""The cones that a stitched folder keeps: those of each tile, and those that the tiles gave each montage."""

import hashlib
import io
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from aocones.core.detection import Areas
from aocones.core.errors import InputError
from aocones.core.image import CELL, PixelSource
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks
from aocones.detection.sources import Reading
from aocones.detection.tiles import expand
from aocones.manifest.montages import stitched_montage


def encode_count(peaks: Peaks, areas: Areas) -> bytes:
    """Every peak, whatever its score, and areas in cells."""
    columns = np.column_stack([peaks.xy, peaks.scores, peaks.sizes]).astype(np.float32)
    masks = np.packbits([areas.imaged, areas.gradable], axis=-1)
    np.savez(
        buffer := io.BytesIO(),
        peaks=columns,
        masks=masks,
        width=areas.imaged.shape[1],
        doubt=areas.doubt,
        fault=areas.fault,
    )
    return buffer.getvalue()


def decode_count(content: bytes) -> tuple[Peaks, Areas]:
    """What `encode_count` was given. Raises an `InputError` if the bytes are damaged."""
    try:
        with np.load(io.BytesIO(content)) as kept:
            columns = kept["peaks"].astype(np.float64)
            imaged, gradable = np.unpackbits(kept["masks"], axis=-1, count=int(kept["width"])).view(bool)
            areas = Areas(imaged, gradable, float(kept["doubt"]), CELL, fault=str(kept["fault"]))
    except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
        raise InputError("its cones are missing or damaged; stitch the tiles again") from error
    return Peaks(columns[:, :2], columns[:, 2], columns[:, 3]), areas


def cones_file_of(path: Path) -> Path | None:
    """The file of a stitched montage's cones. None for any other image."""
    found = stitched_montage(path)
    return path.parent / found[1].cones_file if found and found[1].cones_file else None


def stitched_reading(path: Path, image: PixelSource, model: Model) -> Reading | None:
    """The cones that were counted in the tiles of a stitched montage. None for any other image."""
    if not (found := stitched_montage(path)):
        return None
    eye, montage = found
    if montage.cones_file is None:
        raise InputError("a dark-field image shows no cones; use the confocal or the split montage")
    if eye.onnx_sha256 != model.card.onnx_sha256:
        raise InputError(f"its tiles were counted by another model, {eye.model_name}; stitch them again with this one")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != montage.sha256:
            raise InputError("it has changed since it was stitched; stitch again, or move it to another folder")
    cones = path.parent / montage.cones_file
    peaks, areas = decode_count(cones.read_bytes() if cones.is_file() else b"")
    if image.cell == 1:
        imaged = image.whole().pixels > 0
        areas = replace(areas, imaged=imaged, gradable=imaged & expand(areas.gradable, CELL, image.shape), cell=1)
    return Reading(peaks[areas.gradable_at(peaks.xy)], areas, image)
