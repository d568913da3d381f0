"""A whole simulated image with its true cone positions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from aocones.core.image import Image
from aocones.core.points import Points, inside
from aocones.core.traits import ConeClass, Traits
from aocones.core.types import Array
from aocones.simulation.course import Course, cells_by_year
from aocones.simulation.degrade import cast_shadow, hidden_by_blur
from aocones.simulation.optics import render
from aocones.simulation.retina import Modality, Photoreceptors, Retina, draw_radii, grow_cells
from aocones.simulation.textures import blur, white_noise

_PAIR = Modality.CONFOCAL, Modality.SPLIT
_CONE_SD = 0.25
"""The SD of a rendered mosaic, which the noise setting is a share of."""


@dataclass(frozen=True, eq=False)
class Scene:
    """A simulated image, and the truth about its cones."""

    image: Image
    points: Points
    sizes: Array
    """Per cone, the spacing at which cones like it would pack."""
    hidden: Array
    """Per pixel, from 0 where cones can be seen to 1 where shadow or defocus hides them."""
    traits: Traits
    """In a pair, each cone's class and diameter."""


def simulate(retina: Retina, *, seed: int = 0, um_per_px: float | None = None) -> Scene:
    """A 16-bit image of `retina`. The same settings and seed give the same scene."""
    rng = np.random.default_rng(seed)
    return _picture(rng, retina, grow_cells(rng, retina), um_per_px, shadows=rng)


def simulate_pair(retina: Retina, *, seed: int = 0, um_per_px: float | None = None) -> tuple[Scene, Scene]:
    """The confocal and the split image of `retina`, whatever its modality. Dark cones show in the second alone."""
    rng = np.random.default_rng(seed)
    confocal, split = _pictures(rng, retina, _cells_of_pair(rng, retina), _PAIR, um_per_px, seed)
    return confocal, split


def simulate_visits(
    retina: Retina, course: Course, *, is_pair: bool = False, seed: int = 0, um_per_px: float | None = None
) -> Iterator[list[Scene]]:
    """For each yearly visit its image, or the two of a pair. Each has a look and cone brightnesses of its own."""
    rng = np.random.default_rng(seed)
    first = _cells_of_pair(rng, retina) if is_pair else grow_cells(rng, retina)
    for cells in cells_by_year(rng, retina, first, course):
        yield _pictures(rng, retina, cells, _PAIR if is_pair else [retina.modality], um_per_px, seed)


def _cells_of_pair(rng: np.random.Generator, retina: Retina) -> Photoreceptors:
    cells = grow_cells(rng, retina)
    radii = draw_radii(rng, retina, cells.sizes)
    return replace(cells, radii=radii, is_dark=rng.random(len(cells.cones)) < retina.dark_cones)


def _pictures(
    rng: np.random.Generator,
    retina: Retina,
    cells: Photoreceptors,
    modalities: Sequence[Modality],
    um_per_px: float | None,
    seed: int,
) -> list[Scene]:
    """All those of one `seed` have the same vessels."""
    return [
        _picture(rng, retina.model_copy(update={"modality": each}), cells, um_per_px, np.random.default_rng([seed, 1]))
        for each in modalities
    ]


def _picture(
    rng: np.random.Generator,
    retina: Retina,
    cells: Photoreceptors,
    um_per_px: float | None,
    shadows: np.random.Generator,
) -> Scene:
    """`shadows` decides where the vessels lie."""
    pixels = render(rng, retina, cells)
    size = retina.spacing_px * retina.enlargement
    hidden = np.zeros(retina.shape, np.float32)
    for _ in range(retina.vessels):
        pixels, shadow = cast_shadow(shadows, pixels, size, darken=retina.modality != Modality.SPLIT)
        hidden = np.maximum(hidden, shadow)
    pixels = blur(pixels, retina.defocus * size)
    hidden = np.maximum(hidden, hidden_by_blur(retina.defocus * size, size))

    # Registration resamples each frame, which correlates the noise of neighbouring pixels.
    noise = blur(white_noise(rng, retina.shape), rng.uniform(0, 0.7))
    noise *= retina.noise * _CONE_SD / noise.std()
    if retina.modality == Modality.CONFOCAL:
        noise *= np.sqrt(0.5 + np.abs(pixels))
    pixels = pixels + noise
    levels = np.rint(1000 + 64000 * (pixels - pixels.min()) / np.ptp(pixels)).astype(np.uint16)
    shown = inside(cells.cones, retina.shape)
    return Scene(
        Image(levels, um_per_px=um_per_px),
        Points(cells.cones[shown], retina.shape, um_per_px),
        cells.sizes[shown],
        hidden,
        _true_traits(cells)[shown],
    )


def _true_traits(cells: Photoreceptors) -> Traits:
    if cells.is_dark is None or cells.radii is None:
        return Traits()
    return Traits(np.where(cells.is_dark, ConeClass.DARK, ConeClass.REFLECTIVE), 2 * cells.radii)
