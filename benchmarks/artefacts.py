"""Faults of instruments and of exported files, laid on a real image. Each keeps the image's cones where they were."""

import cv2
import numpy as np


def negative(pixels, rng):
    return 255 - pixels


def striped(pixels, rng):
    """Scan lines of their own brightness or gain: at random, or every 2 to 12 lines. A quarter run downwards."""
    pixels, lines = (
        (pixels.T if (downwards := rng.random() < 0.25) else pixels).astype(float),
        np.arange(max(pixels.shape)),
    )
    pattern = [
        lambda: rng.normal(size=len(lines)),
        lambda: np.cos(2 * np.pi * lines / rng.uniform(2, 12) + rng.uniform(0, 1)),
        lambda: 1.0 * (lines % rng.integers(2, 13) == 0),
    ][rng.integers(3)]()[: len(pixels), None]
    pattern = (pattern - pattern.mean()) / pattern.std() * rng.uniform(0.2, 1.2) * pixels.std() * rng.choice([-1, 1])
    pixels += pattern * (pixels / pixels.mean() if rng.random() < 0.5 else 1)
    return np.rint(pixels.T if downwards else pixels).clip(0, 255).astype(np.uint8)


def with_hot_pixels(pixels, rng):
    """One pixel in 100 to 2,000 is white, in an image that uses a quarter of the range or more."""
    hot = rng.random(pixels.shape) < np.exp(rng.uniform(np.log(5e-4), np.log(1e-2)))
    return np.where(hot, 255, pixels * rng.uniform(0.25, 1)).astype(np.uint8)


def with_scale_bar(pixels, rng):
    """A white bar and its label in a lower corner, as a figure has them."""
    pixels, (height, width) = pixels.copy(), pixels.shape
    length, thickness = int(rng.uniform(0.2, 0.4) * width), rng.integers(3, 8)
    left, top = rng.choice([8, width - 8 - length]), height - 8 - thickness
    pixels[top : top + thickness, left : left + length] = 255
    return cv2.putText(pixels, "20 um", (left, top - 4), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.5), 255, 1)


def in_few_greys(pixels, rng):
    """With 8 to 16 grey levels, as in a dim image that was saved in 8 bits."""
    return np.rint(pixels / pixels.max() * (rng.integers(8, 17) - 1)).astype(np.uint8)


ARTEFACTS = {
    "as negatives": negative,
    "with scan-line stripes": striped,
    "with hot pixels": with_hot_pixels,
    "with a burnt-in scale bar": with_scale_bar,
    "with a dozen grey levels": in_few_greys,
}
