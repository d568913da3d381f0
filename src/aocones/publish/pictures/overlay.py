"""The image with its cones marked. Drawn without a plotting library, which would take longer than detection."""

from functools import cache

import cv2
import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.traits import ConeClass
from aocones.core.types import Array, Mask
from aocones.formats.pictures import encode_palette_png

# Blue, green, red. Green and orange differ in lightness as well, for colour-blind readers.
CLEAR = (120, 255, 0)
"""Green: the mark of a clear cone."""
DOUBTFUL = (0, 130, 255)
"""Orange: the mark of a cone that scores under `DOUBTFUL_BELOW`."""
DARK = (255, 110, 60)
"""Blue: the mark of a cone that reflects no light."""
UNCLASSED = (255, 255, 190)
"""Pale cyan: the mark of a pair's cone whose class is unknown."""
OUTSIDE = (70, 35, 20)
"""Dark blue: padding."""
UNSETTLED = (230, 0, 200)
"""Purple: the tint of ungradable retina whose cones may be hidden or lost."""
HIDDEN = (0, 210, 240)
"""Yellow, which colour-blind readers can tell from purple: the tint where a grader said that cones are hidden."""
_MARKS = CLEAR, DOUBTFUL, DARK, UNCLASSED
DOUBTFUL_BELOW = 0.45
_READABLE_SPACING = 14
_ENLARGED_PIXELS = 5e6
"""An overlay is not enlarged beyond this many pixels."""
_MOST_PIXELS = 64e6
"""An overlay with more pixels than this is reduced."""
_LONGEST_SIDE = 32_000
"""An overlay with a longer side than this is reduced too."""
_GREYS = 187
"""How many of the palette's 256 colours are plain greys. Tinted greys follow them."""
_TINT_STEP = 4
"""How many grey levels share one tinted colour."""
_OUTSIDE_NUMBER = 251
"""The place of `OUTSIDE` in the palette. The marks' colours follow it."""
_GREY_NUMBERS = np.linspace(0, _GREYS - 1, 256).round().astype(np.uint8)


def draw_overlay(pixels: Array, found: Detection) -> bytes:
    """A PNG, enlarged where cones are small and reduced only for the largest montages.

    `pixels` lie on the grid of the detection's areas.
    """
    cell = found.areas.cell
    size = float(np.median(found.sizes)) / cell if found.count else _READABLE_SPACING
    zoom: float = max(1, min(int(np.ceil(_READABLE_SPACING / size)), int((_ENLARGED_PIXELS / pixels.size) ** 0.5)))
    zoom = min(zoom, (_MOST_PIXELS / pixels.size) ** 0.5, _LONGEST_SIDE / max(pixels.shape))
    height, width = (max(1, round(length * zoom)) for length in pixels.shape)

    def resized(mask: Mask) -> Mask:
        return cv2.resize(mask.view(np.uint8), (width, height), interpolation=cv2.INTER_NEAREST_EXACT).view(bool)

    imaged, gradable = found.areas.imaged, found.areas.gradable
    smoothing = cv2.INTER_LINEAR if zoom > 1 else cv2.INTER_AREA
    grey = cv2.resize(stretch(pixels, imaged), (width, height), interpolation=smoothing)
    picture = cv2.LUT(grey, _GREY_NUMBERS)
    hidden = found.areas.hidden
    tints = 1 if hidden is None or not hidden.any() else 2
    if not gradable.all():
        np.copyto(picture, _GREYS + grey // (_TINT_STEP * tints), where=~resized(gradable))
        if hidden is not None:
            picture[resized(hidden)] += (_OUTSIDE_NUMBER - _GREYS) // 2
        picture[~resized(imaged)] = _OUTSIDE_NUMBER

    columns, rows = np.floor((found.points.xy + 0.5) * (zoom / cell)).astype(int).T
    colours = _OUTSIDE_NUMBER + 1 + (found.scores < DOUBTFUL_BELOW)
    if found.known_traits and (classes := found.known_traits.classes) is not None:
        colours[classes == ConeClass.DARK] = _OUTSIDE_NUMBER + 3
        colours[(classes == ConeClass.UNKNOWN) & (found.scores >= DOUBTFUL_BELOW)] = _OUTSIDE_NUMBER + 4
    radius = int(0.09 * size * zoom + 0.5)
    for down, right in np.argwhere(np.hypot(*np.ogrid[-radius : radius + 1, -radius : radius + 1]) < radius + 0.5):
        picture[(rows + down - radius).clip(0, height - 1), (columns + right - radius).clip(0, width - 1)] = colours
    return encode_palette_png(picture, _palette(tints))


@cache
def _palette(tints: int) -> Array:
    """Greys, tinted greys, the outside and the marks. Two tints share the room of one, with half the greys each."""
    tinted = np.arange(0, 256, _TINT_STEP * tints)
    greys = np.append(np.linspace(0, 255, _GREYS).round(), np.tile(tinted, tints)).astype(np.uint8)[None]
    numbers = np.arange(_OUTSIDE_NUMBER)[None]
    areas = Areas(numbers >= 0, numbers < _GREYS, hidden=numbers >= _GREYS + len(tinted))
    return np.vstack([shade(greys, areas)[0], np.array([OUTSIDE, *_MARKS], np.uint8)])


def shade(grey: Array, areas: Areas) -> Array:
    """A colour picture of `grey`, tinted by `areas`, which lie on its grid."""
    picture = cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)
    for where, tint in ((areas.unsettled, UNSETTLED), (areas.hidden, HIDDEN)):
        if where is not None:
            picture[where] = picture[where] // 4 * 3 + np.array(tint, np.uint8) // 4
    picture[~areas.imaged] = OUTSIDE
    return picture


def without_marks(overlay: Array) -> Array:
    """The grey picture under a colour overlay, with its tints undone and its marks painted out."""
    darkest = overlay.min(axis=2)
    # Each tint lacks one primary colour, which then holds three quarters of the grey.
    grey = np.where(darkest == overlay.max(axis=2), darkest, (darkest * (4 / 3)).clip(max=255)).astype(np.uint8)
    marks = np.any([np.all(overlay == colour, axis=2) for colour in _MARKS], axis=0)
    return np.asarray(cv2.inpaint(grey, np.asarray(marks, np.uint8), 1, cv2.INPAINT_TELEA))


def grey_levels(pixels: Array, imaged: Mask) -> tuple[float, float]:
    """The values to show as black and as white."""
    step = max(2, int(pixels.size**0.5) // 300)
    sample = np.sort(pixels[::step, ::step][imaged[::step, ::step]]).astype(np.float64)
    sample = sample[np.isfinite(sample)]
    return (sample[len(sample) // 500], sample[-1 - len(sample) // 500]) if sample.size else (0, 1)


def stretch(pixels: Array, imaged: Mask, limits: tuple[float, float] | None = None) -> Array:
    """The image as 8-bit grey between `limits`, or its own `grey_levels`. What is not imaged is black."""
    black, white = limits or grey_levels(pixels, imaged)
    grey = np.empty(pixels.shape, np.uint8)
    for top in range(0, len(grey), 512):
        levels = (pixels[top : top + 512] - black) * (255 / (white - black or 1))
        levels = np.fmax(levels, 0)
        levels = np.fmin(levels, 255)
        grey[top : top + 512] = np.where(imaged[top : top + 512], levels, 0)
    return grey
