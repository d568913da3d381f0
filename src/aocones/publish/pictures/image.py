"""The picture files of one image."""

from typing import TYPE_CHECKING

from aocones.core.detection import Detection
from aocones.core.types import Array
from aocones.formats.layout import OVERLAYS
from aocones.publish.pictures.overlay import draw_overlay, stretch

if TYPE_CHECKING:
    from aocones.results.measurements.maps import Mapped


def draw_image(stem: str, found: Detection, pixels: Array, mapped: Mapped | None) -> dict[str, bytes]:
    """Its overlay and any maps, by their names in the results folder. `pixels` lie on the grid of its areas."""
    files = {f"{OVERLAYS}/{stem}.png": draw_overlay(pixels, found)}
    # The plotting library takes longer to load than a crop takes to count.
    if found.density_map is not None:
        from aocones.publish.pictures.buckets import draw_buckets

        grey = stretch(pixels, found.areas.imaged)
        files[f"density/{stem}.png"] = draw_buckets(grey, found.density_map, found.areas.gradable)
    if mapped:
        from aocones.publish.pictures.maps import draw_maps

        files |= draw_maps(stem, found, mapped)
    return files
