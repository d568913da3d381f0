"""The picture files of one image."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from aocones.core.detection import Detection
from aocones.core.types import Array
from aocones.formats.layout import MAPS, OVERLAYS
from aocones.publish.pictures.overlay import draw_overlay, stretch

if TYPE_CHECKING:
    from aocones.results.measurements.maps import Mapped


def draw_image(stem: str, found: Detection, pixels: Array, maps: Mapping[str, bytes]) -> dict[str, bytes]:
    """Its overlay and the `maps_of` it, by their names in the results folder. `pixels` lie on the grid of its areas."""
    files = {f"{OVERLAYS}/{stem}.png": draw_overlay(pixels, found)}
    # The plotting library takes longer to load than a crop takes to count.
    if found.density_map is not None:
        from aocones.publish.pictures.buckets import draw_buckets

        grey = stretch(pixels, found.areas.imaged)
        files[f"density/{stem}.png"] = draw_buckets(grey, found.density_map, found.areas.gradable)
    return files | named_maps(stem, maps)


def maps_of(found: Detection, mapped: Mapped | None) -> dict[str, bytes]:
    """Any maps, by how their files' names end. The two images of a pair share them."""
    if mapped is None:
        return {}
    from aocones.publish.pictures.maps import draw_maps

    return draw_maps(found, mapped)


def named_maps(stem: str, maps: Mapping[str, bytes]) -> dict[str, bytes]:
    """The maps by their names in the results folder."""
    return {f"{MAPS}/{stem}-{ending}": content for ending, content in maps.items()}
