"""An eye cut into overlapping tiles, each with the faults of its own recording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from pydantic import Field

from aocones.core.strict import Strict
from aocones.core.types import Array, Shape
from aocones.simulation.textures import blur, smooth_noise, white_noise


class Tiling(Strict):
    """How an eye is cut. Each fault is the most that a tile has of it, or its SD."""

    tile_px: int = Field(ge=64)
    tile_overlap: float = Field(default=0.3, ge=0.05, le=0.9)
    turn_degrees: float = 2
    shear: float = 0.01
    eye_motion_px: float = 1
    """The SD of the shift of a strip of rows."""
    blur_px: float = 0.8
    noise: float = 0.15
    """As a share of the tile's SD."""


@dataclass(frozen=True, eq=False)
class CutTile:
    """One tile of a simulated recording."""

    pixels: list[Array]
    """16-bit, for each of the eye's modalities."""
    centre: Array
    """The x, y in the eye of its middle pixel."""
    aim: Array
    """The x, y at which it was meant to be taken."""


def cut_tiles(modalities: Sequence[Array], tiling: Tiling, seed: int | Sequence[int] = 0) -> Iterator[CutTile]:
    """Rows of tiles that lie wholly on the eye. Each misses its aim by up to a fifth of the overlap."""
    rng, side = np.random.default_rng(seed), tiling.tile_px
    step, miss = side * (1 - tiling.tile_overlap), side * tiling.tile_overlap / 5
    margin = side / 2 * (1 + np.radians(tiling.turn_degrees) + tiling.shear) + miss + 3 * tiling.eye_motion_px
    down, across = (_aims(length, margin, step) for length in modalities[0].shape)
    for aim in np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2):
        x, y = _raster(rng, tiling, aim + rng.uniform(-miss, miss, 2))
        sigma = rng.uniform(0, tiling.blur_px)
        sampled = (cv2.remap(each, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT) for each in modalities)
        pixels = [_recorded(rng, blur(each.astype(np.float32), sigma), tiling.noise) for each in sampled]
        middle = slice((side - 1) // 2, side // 2 + 1)
        yield CutTile(pixels, np.array([x[middle, middle].mean(), y[middle, middle].mean()], float), aim)


def _aims(length: int, margin: float, step: float) -> Array:
    count = max(0, int((length - 2 * margin) // step) + 1)
    return (length - 1) / 2 + step * (np.arange(count) - (count - 1) / 2)


def _raster(rng: np.random.Generator, tiling: Tiling, centre: Array) -> tuple[Array, Array]:
    """Where on the eye each pixel is taken. The eye drifts while the rows are scanned."""
    steps = np.arange(tiling.tile_px) - (tiling.tile_px - 1) / 2
    shape: Shape = tiling.tile_px, 1
    drift = smooth_noise(rng, shape, 30) + 1j * smooth_noise(rng, shape, 30)
    rows = steps[:, None] * (1j + tiling.shear * rng.uniform(-1, 1)) + tiling.eye_motion_px * (drift - drift.mean())
    places = complex(*centre) + (steps + rows) * np.exp(1j * np.radians(tiling.turn_degrees) * rng.uniform(-1, 1))
    return places.real.astype(np.float32), places.imag.astype(np.float32)


def _recorded(rng: np.random.Generator, pixels: Array, most_noise: float) -> Array:
    levels = ((pixels - pixels.min()) / (np.ptp(pixels) or 1) + 0.02) ** rng.uniform(0.75, 1.3)
    levels += white_noise(rng, levels.shape[:2]) * levels.std() * rng.uniform(0, most_noise)
    spread = (levels - levels.min()) / (np.ptp(levels) or 1)
    return np.asarray(np.rint(rng.uniform(500, 4000) + spread * rng.uniform(35_000, 60_000)), np.uint16)
