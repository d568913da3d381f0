"""Examples that are learnt best once the plain ones are known."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from aocones.simulation.retina import Modality, Retina
from aocones.simulation.textures import blur, ramp, smooth_noise, standardise, vessel, white_noise
from aocones.training.detector.lookalikes import BOLD_RODS, rod_example
from aocones.training.detector.synthetic import example_of, log_uniform
from aocones.training.examples import Example

_SIDE = 208


def hard_example(rng: np.random.Generator, number: int, intact: Sequence[Example]) -> Example:
    """By its `number`: a lesion, bold rods, speckled cones, or a smeared band on one of the `intact` real mosaics."""
    match number % 10:
        case 0 | 1 | 2 | 3:
            return _textured_lesions(rng)
        case 4 | 5 | 6:
            return rod_example(rng, _SIDE, BOLD_RODS)
        case 7 | 8 if intact:
            return _with_smeared_band(rng, intact[int(rng.integers(len(intact)))])
        case _:
            return _speckled_cones(rng)


def _textured_lesions(rng: np.random.Generator) -> Example:
    """Debris in a split-detector image is shaded as cones are."""
    spacing, loss, noise = log_uniform(rng, 8, 20), rng.uniform(0.25, 0.8), log_uniform(rng, 0.03, 0.4)
    retina = Retina(
        modality=Modality.SPLIT, width=_SIDE, height=_SIDE, spacing_px=spacing, patchy_loss=loss, noise=noise
    )
    return example_of(rng, retina, intact=False)


def _speckled_cones(rng: np.random.Generator) -> Example:
    """Large cones guide several modes, which break each into speckle that looks like finer cones."""
    retina = Retina(width=_SIDE, height=_SIDE, spacing_px=rng.uniform(11, 22), defocus=rng.uniform(0, 0.2), noise=0.02)
    example = example_of(rng, retina, intact=False)
    speckle = np.exp(rng.uniform(0.2, 0.5) * smooth_noise(rng, example.shape, rng.uniform(0.06, 0.12) * example.size))
    light = example.pixels - example.pixels.min() + rng.uniform(0, 1.5)
    return replace(example, pixels=standardise(light * speckle))


def _with_smeared_band(rng: np.random.Generator, example: Example) -> Example:
    """Where strips of the frames were registered badly, the mosaic fades by degrees into a smooth band."""
    band, size = vessel(rng, example.shape, example.size * rng.uniform(3, 7)), example.size
    soft, smooth = blur(example.pixels, 0.3 * size), blur(example.pixels, size * rng.uniform(0.8, 1.6))
    pixels = example.pixels + ramp(band, 0.05, 0.45) * (soft - example.pixels) + ramp(band, 0.4, 0.85) * (smooth - soft)
    pixels += white_noise(rng, example.shape) * rng.uniform(0, 0.05)
    return replace(example, pixels=pixels, hidden=ramp(band, 0.35, 0.6), intact=False)


def streaked_example(rng: np.random.Generator, number: int, intact: Sequence[Example]) -> Example:
    """One of the `intact` mosaics, with a band in which the frames were out of register along the rows or the columns.

    Averaging draws the cones out into streaks, and leaves a faint texture that must not pass for a lesion's.
    """
    example = intact[int(rng.integers(len(intact)))]
    band, size = vessel(rng, example.shape, example.size * rng.uniform(3, 7)), example.size
    widths = size * np.array([rng.uniform(0.05, 0.3), rng.uniform(1, 3)])[:: 1 if number % 2 else -1]
    pixels = example.pixels
    for share, weight in ((0.3, ramp(band, 0.02, 0.3)), (1, ramp(band, 0.25, 0.7))):
        across, down = (share * widths).tolist()
        pixels = pixels + weight * (cv2.GaussianBlur(example.pixels, (0, 0), sigmaX=across, sigmaY=down) - pixels)
    pixels += ramp(band, 0.25, 0.7) * (blur(pixels, 2 * size) - pixels) * rng.uniform(0, 0.8)
    pixels += white_noise(rng, example.shape) * rng.uniform(0, 0.06)
    return replace(example, pixels=pixels, hidden=ramp(band, 0.2, 0.45), intact=False)
