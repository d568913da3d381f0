"""A detection as napari's layers and as words. The reader and the widget both show theirs through here."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from napari.utils.colormaps import DirectLabelColormap

from aocones.core.detection import Areas, Detection
from aocones.core.types import Array
from aocones.napari.pyramids import label_pyramid
from aocones.publish.pictures.overlay import (
    CLEAR,
    DARK,
    DOUBTFUL,
    DOUBTFUL_BELOW,
    HIDDEN,
    OUTSIDE,
    UNCLASSED,
    UNSETTLED,
)
from aocones.results.traits import cone_columns

AREA_NAMES = ("gradable", "unsettled", "hidden", "padding")
"""By their value in the areas layer."""
_TINT = 0.25
"""The opacity of the overlay's tints."""
_MARK_SHARE = 0.35
"""A mark's diameter, as a share of the usual spacing. The cone still shows around it."""


class LayerData(NamedTuple):
    """What napari makes a layer from."""

    data: Any
    settings: dict[str, Any]
    kind: str


@dataclass(frozen=True)
class Placement:
    """Where an image lies in the viewer."""

    transform: Mapping[str, Any] = field(default_factory=dict)
    """Its layer's scale, units, translate and so on, by napari's keywords."""
    index: tuple[int, ...] = ()
    """Of its slice, if its layer is a stack."""
    slice_origin: tuple[float, ...] | None = None
    """The translate that puts a layer of one slice in the place of that slice."""


def detection_layers(
    found: Detection,
    name: str,
    placement: Placement,
    metadata: Mapping[str, Any] | None = None,
    count: int | None = None,
) -> list[LayerData]:
    """The areas and then the cones, on the pixels of the image called `name`.

    `count` stands in for the number of cones where a model summed a density map that is no longer at hand.
    """
    count = found.count if count is None else count
    about = {
        "status": str(found.status),
        "reason": found.reason,
        "count": count,
        "um_per_px": found.points.um_per_px,
        "summary": describe(found, count),
        **(metadata or {}),
    }
    return [
        _areas_layer(found.areas, placement, {"name": f"{name} areas", "metadata": dict(about)}),
        _cones_layer(found, placement, {"name": f"{name} cones ({found.status})", "metadata": dict(about)}),
    ]


def describe(found: Detection, count: int) -> str:
    """The status, the count, the density and any reason for the status, a line each."""
    um_per_px, coverage = found.points.um_per_px, found.areas.coverage
    interval = " (95%: {:,} to {:,})".format(*found.count_interval) if found.count_interval else ""
    if um_per_px is None:
        density = "No density, since the scale is unknown"
    elif not coverage.gradable_px:
        density = "No density, since nothing is gradable"
    else:
        if_hidden = f"{coverage.density_per_mm2(count, um_per_px):,.0f}"
        if_lost = f"{coverage.density_if_lost_per_mm2(count, um_per_px):,.0f}"
        cases = "" if if_lost == if_hidden else f" if ungradable cones are hidden, {if_lost} if they are lost,"
        density = f"{if_hidden} per mm²{cases} at {um_per_px:.4g} µm per pixel"
    reason = f"\nReason: {found.reason}" if found.reason else ""
    dark = "" if found.dark_fraction is None else f", {found.dark_fraction:.1%} dark"
    return f"Status: {found.status}\n{count:,} cones{interval}{dark}\n{density}{reason}"


def _areas_layer(areas: Areas, placement: Placement, settings: dict[str, Any]) -> LayerData:
    labels = np.zeros(areas.imaged.shape, np.uint8)
    for name, where in (("unsettled", areas.unsettled), ("hidden", areas.hidden), ("padding", ~areas.imaged)):
        if where is not None:
            labels[where] = AREA_NAMES.index(name)
    clear = np.zeros(4)
    colours = [clear, _rgba(UNSETTLED, _TINT), _rgba(HIDDEN, _TINT), _rgba(OUTSIDE)]
    settings |= {
        **placement.transform,
        **({} if placement.slice_origin is None else {"translate": placement.slice_origin}),
        "colormap": DirectLabelColormap(color_dict=dict([(None, clear), *enumerate(colours)])),
        "features": {"index": list(range(len(AREA_NAMES))), "area": list(AREA_NAMES)},
        "opacity": 1,
        "multiscale": areas.cell > 1,
    }
    leading = len(placement.index)
    data = label_pyramid(labels, areas.cell, leading) if areas.cell > 1 else labels[(None,) * leading]
    return LayerData(data, settings, "labels")


def _cones_layer(found: Detection, placement: Placement, settings: dict[str, Any]) -> LayerData:
    yx, doubtful = found.points.xy[:, ::-1], found.scores < DOUBTFUL_BELOW
    colours = np.where(doubtful[:, None], _rgba(DOUBTFUL), _rgba(CLEAR))
    if (classes := found.classes) is not None:
        colours[classes == "dark"] = _rgba(DARK)
        colours[(classes == "unknown") & ~doubtful] = _rgba(UNCLASSED)
    settings |= {
        **placement.transform,
        "ndim": len(placement.index) + 2,
        "features": {**cone_columns(found), "doubtful": doubtful, **({} if classes is None else {"class": classes})},
        "face_color": colours if len(yx) else _rgba(CLEAR),
        "size": _MARK_SHARE * float(np.median(found.sizes)) if len(yx) else 1,
        "border_width": 0,
        # With napari's least size of 2 px, or with soft edges, the marks of a montage would cover it.
        "antialiasing": int(found.areas.cell == 1),
        "canvas_size_limits": (0, 10_000),
    }
    return LayerData(np.hstack([np.tile(placement.index, (len(yx), 1)), yx]), settings, "points")


def _rgba(bgr: tuple[int, int, int], opacity: float = 1) -> Array:
    return np.array([*(value / 255 for value in reversed(bgr)), opacity], np.float32)
