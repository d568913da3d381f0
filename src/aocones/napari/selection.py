"""What detection needs from an image layer: the pixels in view, their scale, and their place in the viewer."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image as ImageLayer

from aocones.core.errors import InputError
from aocones.core.grid import StoredGrid
from aocones.core.image import Image, PixelSource
from aocones.core.types import Shape
from aocones.formats.images.reading import as_image
from aocones.napari.layers import Placement
from aocones.napari.pyramids import Level

_SQUARE_WITHIN = 0.01
"""Sides that differ by less are one figure rounded twice, as in an image file."""


@dataclass(frozen=True, eq=False)
class _Slice(PixelSource):
    """One slice of a layer's data, which may be a lazy array of any library."""

    data: Any
    index: tuple[int, ...]
    um_per_px: float | None = None
    stored_grid: StoredGrid | None = None

    @property
    def shape(self) -> Shape:
        return self.data.shape[len(self.index)], self.data.shape[len(self.index) + 1]

    def crop(self, rows: slice, columns: slice = slice(None)) -> Image:
        samples = np.asanyarray(self.data[*self.index, rows, columns])
        try:
            return as_image(samples).whole()
        except InputError as error:
            if samples.ndim == 2:
                raise
            raise InputError("the layer is in colour; right-click it, choose Split RGB, and select one part") from error


def um_per_px_of(layer: ImageLayer) -> float | None:
    """None unless the layer's units are lengths: a bare scale, such as napari's default of 1, could be of anything."""
    if (units := _um_per_unit(layer)) is None:
        return None
    origin, down, across = (
        np.array(layer.data_to_world([0] * (layer.ndim - 2) + step)[-2:]) * units for step in ([0, 0], [1, 0], [0, 1])
    )
    return float(f"{math.sqrt(abs(np.linalg.det([down - origin, across - origin]))):.10g}")


def slice_in_view(viewer: ViewerModel, layer: ImageLayer) -> tuple[int, ...]:
    """The index of the slice of a stack that the sliders choose. It is empty for a single image."""
    if layer.ndim == 2:
        return ()
    dims = viewer.dims
    if sorted(dims.displayed) != [dims.ndim - 2, dims.ndim - 1]:
        raise InputError("cones are found in one slice of a stack; show its last two axes in the 2-D view")
    point = list(dims.point[-layer.ndim :])
    if viewer.layers.units:
        # The sliders are in the smallest unit of any layer.
        units = zip(point, viewer.layers.units[-layer.ndim :], layer.units, strict=True)
        point = [(value * shown).m_as(own) for value, shown, own in units]
    index = tuple(round(each) for each in layer.world_to_data(point)[:-2])
    if not all(0 <= each < length for each, length in zip(index, layer.level_shapes[0], strict=False)):
        raise InputError("the layer has no slice where the sliders are; move them to one that it has")
    return index


def pixels_of(layer: ImageLayer, index: tuple[int, ...]) -> PixelSource:
    """That slice at its full resolution. Nothing is read yet, and reading it later does not touch the layer."""
    height, width = np.abs(layer.scale[-2:]) * (_um_per_unit(layer) or 1)
    if not math.isclose(height, width, rel_tol=_SQUARE_WITHIN):
        raise InputError("the layer's pixels are not square; count its file with aocones, which resamples them")
    data = layer.data[0] if layer.multiscale else layer.data
    if isinstance(data, Level):
        if data.source is None:
            raise InputError("this layer is only a reduced preview, since its image is missing")
        return data.source
    return _Slice(data, index)


def placement_of(layer: ImageLayer, index: tuple[int, ...]) -> Placement:
    """The place that puts other layers on the pixels of that slice."""
    transform = {name: np.array(getattr(layer, name)) for name in ("scale", "translate", "rotate", "shear")}
    others = {"affine": np.array(layer.affine.affine_matrix), "units": tuple(layer.units)}
    origin = tuple(layer.affine.inverse(layer.data_to_world([*index, 0, 0]))) if index else None
    return Placement({**transform, **others, "axis_labels": tuple(layer.axis_labels)}, index, origin)


def _um_per_unit(layer: ImageLayer) -> list[float] | None:
    """Of its last two axes, if both are lengths."""
    units = layer.units[-2:]
    return [(1 * unit).m_as("um") for unit in units] if all(unit.is_compatible_with("um") for unit in units) else None
