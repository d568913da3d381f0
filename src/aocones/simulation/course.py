"""One simulated retina at yearly visits, between which it loses cones."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pydantic import ConfigDict, Field

from aocones.core.strict import Strict
from aocones.simulation.retina import Photoreceptors, Retina
from aocones.simulation.textures import ramp


class Course(Strict):
    """How a simulated eye changes from year to year."""

    model_config = ConfigDict(allow_inf_nan=False)

    visits: int = Field(default=1, ge=1, le=20)
    yearly_loss: float = Field(default=0, ge=0, le=1)
    """The share of the first visit's cones that is lost here and there each year."""
    lesion_growth_px: float = Field(default=0, ge=0)
    """How far the edge of a round lesion moves each year. It starts from nothing at the first visit."""


def cells_by_year(
    rng: np.random.Generator, retina: Retina, cells: Photoreceptors, course: Course
) -> Iterator[Photoreceptors]:
    """`cells` are those of the first visit. A cone that is lost stays lost."""
    centre = np.array([retina.width, retina.height]) * (0.5 + rng.choice((-1, 1), 2) * rng.uniform(0.1, 0.2, 2))
    resistance = rng.random(len(cells.cones))
    y, x = np.ogrid[: retina.height, : retina.width]
    distances = np.hypot(x - centre[0], y - centre[1], dtype=np.float32)
    for year in range(course.visits):
        radius = year * course.lesion_growth_px
        remains = (resistance >= year * course.yearly_loss) & (np.hypot(*(cells.cones - centre).T) >= radius)
        yield replace(
            cells,
            cones=cells.cones[remains],
            sizes=cells.sizes[remains],
            rods=cells.rods[np.hypot(*(cells.rods - centre).T) >= radius],
            lesion=np.maximum(cells.lesion, ramp(distances, radius, radius - 2 * retina.spacing_px)),
            radii=None if cells.radii is None else cells.radii[remains],
            is_dark=None if cells.is_dark is None else cells.is_dark[remains],
        )
