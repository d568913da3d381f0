"""What a simulated retina is like, and the cells that follow from it."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from pydantic import ConfigDict, Field
from scipy.spatial import KDTree

from aocones.core.points import values_at
from aocones.core.strict import Strict
from aocones.core.types import Array, Mask, Shape
from aocones.simulation.packing import Topography, pack
from aocones.simulation.textures import patches, ramp


class Modality(StrEnum):
    """The kind of instrument: confocal, split-detector or flood-illuminated."""

    CONFOCAL = "confocal"
    SPLIT = "split"
    FLOOD = "flood"


class Retina(Strict):
    """Settings of a simulation. What they leave open, such as texture and contrast, the seed decides."""

    model_config = ConfigDict(allow_inf_nan=False)

    modality: Modality = Modality.CONFOCAL
    width: int = Field(default=400, ge=32, le=6000)
    height: int = Field(default=400, ge=32, le=6000)
    spacing_px: float = Field(default=10, ge=3, le=100)
    spacing_growth: float = Field(default=1.15, ge=1, le=15)
    fovea: bool = False
    disorder: float = Field(default=0.25, ge=0, le=1)
    dark_cones: float = Field(default=0.02, ge=0, le=1)
    rods: bool = False
    diffuse_loss: float = Field(default=0, ge=0, le=1)
    patchy_loss: float = Field(default=0, ge=0, le=1)
    enlargement: float = Field(default=1, ge=1, le=3)
    vessels: int = Field(default=0, ge=0, le=20)
    defocus: float = Field(default=0, ge=0, le=2)
    noise: float = Field(default=0.08, ge=0, le=5)
    split_angle: float = 0

    @property
    def shape(self) -> Shape:
        """The image's height and width, in pixels."""
        return self.height, self.width

    @property
    def is_diseased(self) -> bool:
        """Whether so many cones are lost that the others vary in size and shape."""
        return self.enlargement > 1 or self.diffuse_loss > 0.3


@dataclass(frozen=True, eq=False)
class Photoreceptors:
    """The x, y of a simulated retina's cones and rods, and its lesions."""

    cones: Array
    sizes: Array
    """Per cone, the spacing at which cones like it would pack."""
    rods: Array
    rod_spacing: float
    lesion: Array
    """1 inside a patch of loss, 0 outside."""
    radii: Array | None = None
    """Per cone, that of its inner segment. If None, each picture of the cells draws its own."""
    is_dark: Mask | None = None
    """Which cones reflect no light. If None, each picture dims some of its own."""


def draw_radii(rng: np.random.Generator, retina: Retina, sizes: Array) -> Array:
    """The radii of inner segments, which fill most of the room that each has."""
    radii: Array = sizes * rng.uniform(0.36, 0.54) * rng.lognormal(0, 0.13 if retina.is_diseased else 0.05, len(sizes))
    return radii


def grow_cells(rng: np.random.Generator, retina: Retina) -> Photoreceptors:
    """Pack the cones, take out those that are lost, and fill the gaps with any rods."""
    bearing = rng.uniform(0, 2 * np.pi)
    reach = 0 if retina.fovea else max(retina.shape) * rng.uniform(0.9, 2)
    fovea = retina.width / 2 + reach * np.cos(bearing), retina.height / 2 + reach * np.sin(bearing)
    spacing = retina.spacing_px * retina.enlargement
    topography = Topography(retina.shape, fovea, spacing, spacing * retina.spacing_growth)
    cones = pack(rng, topography, retina.disorder)
    sizes = topography.spacing_at(cones)
    cones += rng.normal(0, 0.02 + 0.08 * retina.disorder, cones.shape) * sizes[:, None]

    # Enlarged cones are packed more widely, which is already a loss.
    survives = rng.random(len(cones)) < (1 - retina.diffuse_loss) * retina.enlargement**2
    lesion = np.zeros(retina.shape, np.float32)
    if retina.patchy_loss:
        depth = patches(rng, retina.shape, spacing * rng.uniform(1.5, 7), retina.patchy_loss)
        survives &= values_at(depth, cones) < rng.normal(0, rng.uniform(0, 0.25), len(cones))
        survives &= retina.patchy_loss < 1
        lesion = ramp(depth, -0.1, 0.4)
    cones, sizes = cones[survives], sizes[survives]

    rod_spacing = max(2.0, retina.spacing_px * rng.uniform(0.2, 0.4))
    rods = np.empty((0, 2))
    if retina.rods and len(cones):
        rods = pack(rng, Topography(retina.shape, fovea, rod_spacing, rod_spacing), 0.3, relaxations=2)
        distances, nearest = KDTree(cones).query(rods)
        clear = distances > sizes[nearest] * rng.uniform(0.36, 0.46)
        rods = rods[clear & (values_at(lesion, rods) < 0.5)]
    return Photoreceptors(cones, sizes, rods, rod_spacing, lesion)
