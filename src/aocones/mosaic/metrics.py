"""The mosaic metrics of Metricks (Cooper et al. 2016). docs/metrics.md defines them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.errors import InputError
from aocones.core.points import Points
from aocones.core.scale import Scale
from aocones.core.types import Array
from aocones.core.window import Window
from aocones.mosaic.cells import Cells, find_cells
from aocones.mosaic.units import Unit

_POWERS = {
    **dict.fromkeys(("n_unbound", "n_bound"), 0),
    **dict.fromkeys(("unbound_density", "bound_density"), -2),
    **dict.fromkeys(("total_area", "bound_area", "bound_mean_voronoi_area"), 2),
    **dict.fromkeys((f"{kind}_{name}" for kind in ("bound", "unbound") for name in ("nnd", "icd", "furthest")), 1),
    **dict.fromkeys(("bound_percent_six_sided", "bound_area_ri", "bound_sides_ri", "bound_icd_ri", "nnd_ri"), 0),
}
"""Each metric, and the power of length in it."""
ValueOrReason = float | str
"""A value, or why there is none."""


@dataclass(frozen=True)
class Metrics:
    """The density, spacing and regularity of a mosaic, as `measure` returns them.

    A cone's Voronoi cell is bound if it lies wholly on the window's gradable retina. `bound_` metrics are of those
    cells, and `unbound_` ones of all cones. A metric that is undefined, or needs an unknown scale, is None.

    Attributes:
        n_unbound, n_bound: The number of all cones, and of bound cells.
        unbound_density_per_mm2, bound_density_per_mm2: Those numbers over `total_area_um2` and `bound_area_um2`.
        total_area_um2: The window's gradable area.
        bound_area_um2, bound_mean_voronoi_area_um2: The sum and the mean of the bound cells' areas.
        bound_nnd_um, unbound_nnd_um: The mean distance from a cone to its nearest neighbour.
        bound_icd_um, unbound_icd_um: The mean intercell distance, which is a cone's mean distance to its neighbours.
        bound_furthest_um, unbound_furthest_um: The mean distance from a cone to its furthest neighbour.
        bound_percent_six_sided: The percentage of bound cells that have six sides.
        bound_area_ri, bound_sides_ri, bound_icd_ri: Regularity indices: the mean over the SD of the bound cells' areas,
            numbers of sides and intercell distances.
        nnd_ri: The regularity index of the nearest-neighbour distance, over all cones.
        reasons: Why each metric that is None has no value, by its name.
        in_px: Each metric in pixels, or why it is undefined, by its name without a unit.
    """

    n_unbound: int
    n_bound: int
    unbound_density_per_mm2: float | None
    bound_density_per_mm2: float | None
    total_area_um2: float | None
    bound_area_um2: float | None
    bound_mean_voronoi_area_um2: float | None
    bound_nnd_um: float | None
    bound_icd_um: float | None
    bound_furthest_um: float | None
    unbound_nnd_um: float | None
    unbound_icd_um: float | None
    unbound_furthest_um: float | None
    bound_percent_six_sided: float | None
    bound_area_ri: float | None
    bound_sides_ri: float | None
    bound_icd_ri: float | None
    nnd_ri: float | None
    reasons: Mapping[str, str]
    in_px: Mapping[str, ValueOrReason] = field(repr=False)

    def in_unit(self, unit: Unit) -> tuple[dict[str, float | None], dict[str, str]]:
        """The metrics converted to `unit`, by column name, and the reasons for those that are None."""
        return _convert(self.in_px, unit)


def measure(points: Points | Detection, window: Window | None = None) -> Metrics:
    """Measure the density, spacing and regularity of a mosaic.

    Args:
        points: A `Detection`, or any tool's `Points`. Give a detection itself and not its points, so that padding and
            ungradable retina are left out.
        window: Measure only here. The default is the whole image.

    Returns:
        Every metric. One that is undefined, or needs a scale that is unknown, is None.

    Raises:
        AOConesError: If `points` is neither of those, or `window` lies outside the image.
    """
    if not isinstance(points, Points | Detection):
        raise InputError("measure takes a Detection, or positions as Points(xy, shape=(height, width))")
    points, areas = (points.points, points.areas) if isinstance(points, Detection) else (points, None)
    window = window.within(Window.of(points.shape)) if window else Window.of(points.shape)
    return measure_cells(find_cells(points.xy, window, areas), window, areas, points.um_per_px)


def measure_cells(cells: Cells, window: Window, areas: Areas | None, um_per_px: float | None) -> Metrics:
    """As `measure`, for cells that have already been found in `window`."""
    area = window.width * window.height * (1 if areas is None else areas.gradable_share_of(window))
    figures = _figures(cells, area)
    values, reasons = _convert(figures, Unit.named("um", Scale(um_per_px) if um_per_px else None))
    return Metrics(**values, reasons=reasons, in_px=figures)  # type: ignore[arg-type]


def _figures(cells: Cells, area: float) -> dict[str, ValueOrReason]:
    count, bound, joined = len(cells.xy), cells.bound, np.isfinite(cells.nearest)
    figures: dict[str, ValueOrReason] = {"n_unbound": count, "n_bound": int(bound.sum()), "total_area": area}
    figures["unbound_density"] = count / area if area else "no gradable area"
    distances = {"nnd": cells.nearest, "icd": cells.mean_distance, "furthest": cells.furthest}
    if joined.any():
        figures |= {f"unbound_{name}": float(values[joined].mean()) for name, values in distances.items()}
        figures["nnd_ri"] = _regularity(cells.nearest[joined])
    if bound.any():
        figures |= {f"bound_{name}": float(values[bound].mean()) for name, values in distances.items()}
        figures |= {
            "bound_area": float(cells.area[bound].sum()),
            "bound_mean_voronoi_area": float(cells.area[bound].mean()),
            "bound_density": 1 / float(cells.area[bound].mean()),
            "bound_percent_six_sided": 100 * float(np.mean(cells.sides[bound] == 6)),
            "bound_area_ri": _regularity(cells.area[bound]),
            "bound_sides_ri": _regularity(cells.sides[bound]),
            "bound_icd_ri": _regularity(cells.mean_distance[bound]),
        }
    why = "no bound cell" if joined.any() else "fewer than 3 cones" if count < 3 else "the cones lie on one line"
    return {name: figures.get(name, why) for name in _POWERS}


def _regularity(values: Array) -> ValueOrReason:
    if len(values) < 2:
        return "only one bound cell"
    mean, spread = float(values.mean()), float(values.std(ddof=1))
    return mean / spread if spread > 1e-9 * mean else "all cells are alike, so regularity is infinite"


def _convert(figures: Mapping[str, ValueOrReason], unit: Unit) -> tuple[dict[str, float | None], dict[str, str]]:
    values, reasons = {}, {}
    for name, figure in figures.items():
        column = unit.column(name, _POWERS[name])
        values[column] = None if isinstance(figure, str) else unit.convert(figure, _POWERS[name])
        if values[column] is None:
            reasons[column] = figure if isinstance(figure, str) else "no scale"
    return values, reasons
