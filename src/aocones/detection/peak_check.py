"""Whether a fovea's peak density can be trusted.

Cones at the peak are the finest in the eye, so they are the first that blur hides, merges or turns into speckle.
The constants were set on simulated foveas and on Cunefare confocal training crops shrunk to foveal spacing, each
sharp and blurred, unless one says otherwise.
"""

import numpy as np
from scipy import fft

from aocones.core.choices import Device
from aocones.core.detection import Detection
from aocones.core.image import PixelSource
from aocones.core.neighbours import quick_tree
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.detection.detect import detect
from aocones.detection.model import Model, load_model
from aocones.mosaic.cells import find_cells
from aocones.mosaic.faint import mean_score_near
from aocones.mosaic.maps import NEAREST_CELLS, Mapper
from aocones.mosaic.sharpness import detail_shortfall, smoothness
from aocones.mosaic.summit import Summit

_LEAST_SCORE = 0.65
"""Under this mean score, simulated peaks err either way. The one real fovea at hand, which is sharp, scores 0.70."""
_PATCH_CONES = 30
"""A blurred patch of fewer cones has little effect on a density of 150."""
_DEEPEST_DIP = 0.25
"""Of a patch's mean score below the summit's. Sharp images dip by up to 0.16, and the real fovea by 0.19."""
_WIDEST_GAP = 1.25
"""In spacings, from a place to its nearest cone. Sharp simulated foveas reach 1.0, and one lost cone 1.15."""
_MOST_SHORTFALL = 3
"""Of fine detail. Sharp images reach 1.5, the real fovea 2.1; most patches that cost 4% of the peak exceed 4."""
_SHARPENING = 0.17
"""The SD of the blur that is undone, in spacings: about the least that costs cones."""
_NOISE_POWER = 0.01
"""Of the Wiener filter, which then amplifies nothing more than five times."""
_CLEARER_BY = 0.03
"""A gain in mean score that sharpening gave none of the sharp Cunefare crops."""
_MUCH_CLEARER_BY = 0.08
"""With this gain the blur is too strong for the sharpening to undo, so a peak that stays put proves nothing."""
_MOST_SHIFT = 0.02
"""Of the peak density. Sharpening recovers about half of what blur took, so this stands for an error of 4%."""
_LARGE_SHIFT = 0.045
"""So large a shift needs no more than some gain in score. Set on two Schmidt eyes, squeezed into foveas."""
_SMOOTH = 1800
"""The `smoothness` that 98% of sharp images stay under. Sharpening a smoother one raises no noise to mislead it."""
_MOST_SMOOTH_SHIFT = 0.03
"""Either way, whatever the scores. Smooth images that are 4% off shift by 2.8% or more; the real fovea often by 2%."""
_MOST_NOISY_SHIFT = 0.2
"""Either way, whatever the scores. Right peaks of Schmidt eyes and of noisy simulated foveas shift by up to 14%."""
_MOST_DISAGREEMENT = 0.03
"""Between the peak and that of four other readings. In those same images, most right peaks are within 1%."""


def doubt_about_peak(summit: Summit, found: Detection, image: PixelSource | None, device: Device) -> str:
    """The reason not to trust it; empty if there is none. `image` is None if its file is gone or has changed."""
    areas, around = found.areas, summit.around
    imaged = around[areas.imaged_at(around)]
    if not areas.gradable_at(imaged).all():
        return "retina beside the densest place is ungradable, and the peak may lie there"
    if _is_cut_off(summit, found):
        return "the densest place is at the edge of the imaged retina, and the peak may lie beyond"
    if np.max(_gaps(imaged, summit, found), initial=0) > _WIDEST_GAP * summit.spacing:
        return "cones are lost or hidden beside the densest place, and the peak may have lain there"
    if found.accepted:
        return ""
    if areas.imaged_at(summit.unmapped).any() or _are_unclear(imaged, summit, found):
        return "the cones round the densest place are too unclear to give a peak"
    if image is None:
        return "the image is missing or has changed, so the foveal centre cannot be checked for blur"
    return _doubt_about_blur(summit, found, image, device)


def _are_unclear(around: Array, summit: Summit, found: Detection) -> bool:
    """Whether the cones score low anywhere on the top, or much lower in one patch round it."""
    top = mean_score_near(summit.top, found.points.xy, found.scores, NEAREST_CELLS)
    patches = mean_score_near(around, found.points.xy, found.scores, _PATCH_CONES)
    return bool(top.min() < _LEAST_SCORE or patches.min() < np.median(top) - _DEEPEST_DIP)


def _on_retina(places: Array, radius: float, found: Detection) -> Mask:
    """Which places have imaged retina all round them at this distance."""
    turns = np.exp(0.25j * np.pi * np.arange(8))
    rings = (places[:, None] + radius * np.column_stack([turns.real, turns.imag])).reshape(-1, 2)
    shown = Window.of(found.points.shape).holds(rings) & found.areas.imaged_at(rings)
    return np.asarray(shown.reshape(len(places), len(turns)).all(axis=1))


def _is_cut_off(summit: Summit, found: Detection) -> bool:
    # One dead pixel is no edge, so a place is at one only if both rings meet padding.
    inside = _on_retina(summit.crest, summit.reach / 2, found) | _on_retina(summit.crest, 0.6 * summit.reach, found)
    return not inside.all()


def _gaps(places: Array, summit: Summit, found: Detection) -> Array:
    """How far each place is from a cone, but for those beside padding, where cones go unmarked."""
    inner = places[_on_retina(places, 2 * summit.spacing, found)]
    return np.asarray(quick_tree(found.points.xy).query(inner)[0])


def _doubt_about_blur(summit: Summit, found: Detection, image: PixelSource, device: Device) -> str:
    """A patch of blur shows against the retina round it. Blur over all of it shows only once it is undone."""
    margin = 2 * summit.reach
    window = Window(*summit.top.min(axis=0) - margin, *summit.top.max(axis=0) + margin)
    rows, columns = window.within(Window.of(found.points.shape)).slices()
    pixels = image.crop(rows, columns).pixels.astype(np.float32)
    origin = np.array([columns.start, rows.start])
    grid = np.indices(pixels.shape)[::-1].reshape(2, -1).T + origin
    imaged = found.areas.imaged_at(grid).reshape(pixels.shape) & np.isfinite(pixels)
    core = summit.core[found.areas.imaged_at(summit.core)] - origin
    if np.any(detail_shortfall(pixels, imaged, core, summit.spacing) > _MOST_SHORTFALL):
        return "the foveal centre is blurred: part of it has much less fine detail than the retina round it"
    return _doubt_on_reading_again(pixels, imaged, summit.top - origin, summit, load_model(device=device))


def _doubt_on_reading_again(pixels: Array, imaged: Mask, top: Array, summit: Summit, bundled: Model) -> str:
    """The bundled model must find the peak again, both in the pixels as they are and once they are sharpened."""
    plain = _mean_reading(np.where(imaged, pixels, np.nan), top, bundled)
    if abs(plain[0].max() / summit.peak.density - 1) > _MOST_DISAGREEMENT:
        return "the cones at the foveal centre are too unclear to read: other readings of them give another peak"
    sharpened = _sharpen(np.where(imaged, pixels, pixels[imaged].mean()), _SHARPENING * summit.spacing)
    is_smooth = smoothness(pixels, imaged, summit.spacing) > _SMOOTH
    if _shows_blur(plain, _mean_reading(np.where(imaged, sharpened, np.nan), top, bundled), is_smooth):
        return "the foveal centre is blurred: its cones read differently once it is sharpened"
    return ""


def _shows_blur(plain: Array, sharpened: Array, is_smooth: bool) -> bool:
    """Whether sharpening moved the peak, and not just by raising noise.

    Raised noise lowers the scores. So a shift counts where they rise, if the image is too smooth to hold noise, or if
    it is more than noise explains.
    """
    (density, score), (new_density, new_score) = plain, sharpened
    any_shift, clearer_shift = (
        abs(each.max() / density.max() - 1) for each in (new_density, np.where(new_score > score, new_density, density))
    )
    gain = np.max(new_score - score)
    return bool(
        any_shift > (_MOST_SMOOTH_SHIFT if is_smooth else _MOST_NOISY_SHIFT)
        or gain > _MUCH_CLEARER_BY
        or (gain > _CLEARER_BY and clearer_shift > _MOST_SHIFT)
        or (gain > 0 and max(any_shift, clearer_shift) > _LARGE_SHIFT)
    )


def _mean_reading(pixels: Array, places: Array, model: Model) -> Array:
    """Over four ways of turning the image, since one reading of the finest cones varies by as much as is tested."""
    upside_down = pixels[::-1, ::-1], np.array(pixels.shape[::-1]) - 1 - places
    # The limits were set on these four readings. `detect` would make eight more of each.
    model = model.with_limits(most_unsure=1)
    ways = [way for plane, xy in ((pixels, places), upside_down) for way in ((plane, xy), (plane.T, xy[:, ::-1]))]
    return np.asarray(np.mean([_reading(*way, model) for way in ways], axis=0))


def _reading(pixels: Array, places: Array, model: Model) -> tuple[Array, Array]:
    """The local density and the mean score at each place; zeros if there are too few cones."""
    found = detect(pixels, model=model)
    cells = find_cells(found.points.xy, Window.of(found.points.shape), found.areas)
    if np.count_nonzero(cells.bound) < NEAREST_CELLS:
        return np.zeros(len(places)), np.zeros(len(places))
    density = Mapper(cells, found.areas).at(places)[0]
    return density, mean_score_near(places, found.points.xy, found.scores, NEAREST_CELLS)


def _sharpen(pixels: Array, sigma: float) -> Array:
    """Undoes a Gaussian blur, as far as noise allows."""
    down, across = (np.arange(length) / (2 * length) for length in pixels.shape)
    kept = np.exp(-2 * (np.pi * sigma) ** 2 * (down[:, None] ** 2 + across**2))
    return np.asarray(fft.idctn(fft.dctn(pixels) * kept * (1 + _NOISE_POWER) / (kept**2 + _NOISE_POWER)))
