"""All the figures of one image, from its cones."""

from dataclasses import replace
from typing import TYPE_CHECKING

from aocones.core.window import Window
from aocones.manifest.entry import Entry
from aocones.mosaic.cells import find_cells
from aocones.results.measurements.figures import Measurements
from aocones.results.measurements.regions import MarkedImage, measure_whole
from aocones.results.settings import MapSettings

if TYPE_CHECKING:
    from aocones.results.measurements.maps import Mapped


def measure_image(marked: MarkedImage, entry: Entry, mapping: MapSettings | None) -> tuple[Measurements, Mapped | None]:
    """Its figures, and with `mapping` also what its maps are drawn from."""
    frame = Window.of(marked.found.points.shape)
    cells = find_cells(marked.found.points.xy, frame, marked.found.areas)
    whole = measure_whole(marked.found, cells)
    if mapping is None:
        return Measurements(replace(whole, spectrum=marked.spectrum(frame) if marked.scale else None)), None
    # A plain count starts sooner without it.
    from aocones.results.measurements.maps import measure_map

    mapped = measure_map(marked, cells, entry, mapping)
    return Measurements(whole, mapped.figures), mapped
