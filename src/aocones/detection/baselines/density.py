"""Counting as the papers do: a network draws a density map, whose sum is the count."""

import math
from fractions import Fraction

import cv2
import numpy as np

from aocones.core.points import values_at
from aocones.core.types import Array, Mask, Progress, no_progress
from aocones.detection import prepare
from aocones.detection.baselines.transport import transport_points
from aocones.detection.card import DensityReading
from aocones.detection.model import Model
from aocones.detection.peaks import Peaks, find_maxima, strongest
from aocones.detection.tiles import cut_tiles

_TILE_SIDE = 768
_POINTS_TILE_SIDE = 2048
"""Points are placed in tiles of about this many pixels a side."""
_POINTS_MARGIN = 64
"""How many pixels of the map round a tile are read with it."""
_LEAST_DISTANCE = 2.0
"""The least distance between two maxima, in SDs of a cone's Gaussian."""


def density_map(
    pixels: Array, imaged: Mask, model: Model, progress: Progress = no_progress, tile_side: int = _TILE_SIDE
) -> Array:
    """Cones per pixel, before any correction of the count."""
    card = model.card
    assert card.density is not None
    zoom = Fraction(card.density.zoom)
    margin = math.ceil((card.reach + prepare.REACH + 2) / zoom)
    tiles = list(cut_tiles(pixels.shape[:2], tile_side, margin, card.stride * zoom.denominator))
    density = np.zeros(pixels.shape, np.float32)
    for done, tile in enumerate(tiles, 1):
        if imaged[tile.core].any():
            channels, shown = prepare.prepare(pixels[tile.window], imaged[tile.window], zoom, stride=card.stride)
            height, width = shown.shape
            plane = model.run(channels)[0][:height, :width]
            plane = cv2.resize(plane, (int(width / zoom), int(height / zoom)), interpolation=cv2.INTER_AREA)
            density[tile.core] = plane[tile.core_in_window] * float(zoom) ** 2
        progress("Tiles", done, len(tiles))
    density *= imaged
    return density


def place_points(density: Array, reading: DensityReading, threshold: float) -> tuple[Array, Array]:
    """Positions, and as scores the map's height there against that of one clear cone."""
    sigma = reading.sigma_px / reading.zoom
    heights = cv2.GaussianBlur(density, (0, 0), 0.5) * (2 * math.pi * (sigma**2 + 0.25))
    parts = []
    for tile in cut_tiles(density.shape[:2], _POINTS_TILE_SIDE, _POINTS_MARGIN, 2):
        window = heights[tile.window].clip(0)
        xy, scores = find_maxima(window, np.ones(window.shape, bool), threshold)
        xy = xy[strongest(Peaks(xy, scores, np.full(len(xy), 2 * _LEAST_DISTANCE * sigma)))]
        if reading.points == "transport":
            xy = transport_points(density[tile.window], xy)
        xy += tile.origin[::-1]
        parts.append(xy[tile.owns(xy)])
    xy = np.concatenate(parts)
    return xy, values_at(heights, xy).clip(0, 1)
