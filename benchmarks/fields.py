"""Hard test images. They share no code with the simulator or with training, so they test more than memory."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree
from skimage.transform import resize


@dataclass(frozen=True)
class Field:
    pixels: np.ndarray
    xy: np.ndarray
    um_per_px: float | None = None
    border: float = 7

    @property
    def spacing(self):
        return np.median(KDTree(self.xy).query(self.xy, k=2)[0][:, 1])


def to_bytes(pixels):
    return np.rint(5 + 245 * (pixels - pixels.min()) / np.ptp(pixels)).astype(np.uint8)


def resized(field, zoom):
    shape = np.rint(np.array(field.pixels.shape) * zoom).astype(int)
    pixels = resize(field.pixels, shape, order=3, preserve_range=True)
    xy = (field.xy + 0.5) * (shape / field.pixels.shape)[::-1] - 0.5
    return Field(np.rint(pixels).astype(np.uint8), xy, border=field.border * zoom)


def turned(field, degrees):
    """Turned about its centre, then cut to the largest square that holds only image."""
    angle = np.radians(degrees)
    cos, sin = np.cos(angle), np.sin(angle)
    side = int(min(field.pixels.shape) / (abs(cos) + abs(sin)) + 1e-6)
    rotation, centre = np.array([[cos, -sin], [sin, cos]]), (np.array(field.pixels.shape[::-1]) - 1) / 2
    grid = np.stack(np.meshgrid(np.arange(side), np.arange(side)), axis=-1) - (side - 1) / 2
    sources = np.moveaxis(grid @ rotation + centre, -1, 0)[::-1]
    pixels = ndimage.map_coordinates(field.pixels.astype(float), sources, mode="nearest")
    xy = (field.xy - centre) @ rotation.T + (side - 1) / 2
    return Field(pixels, xy[((xy > -0.5) & (xy < side - 0.5)).all(axis=1)])


def inverted(field):
    return replace(field, pixels=255 - field.pixels)


def _frequencies(shape):
    return np.hypot(*np.meshgrid(np.fft.fftfreq(shape[1]), np.fft.fftfreq(shape[0])))


def power_law_noise(rng, shape, exponent):
    noise = np.fft.ifft2(np.fft.fft2(rng.normal(size=shape)) / (_frequencies(shape) + 0.01) ** exponent).real
    return (noise - noise.mean()) / noise.std()


def flooded(field, rng):
    """Through a circular pupil that passes a quarter of the mosaic's contrast, under a veil, with photon noise."""
    padded = np.pad(field.pixels.astype(float), 32, mode="reflect")
    share = np.minimum(_frequencies(padded.shape) * field.spacing / 1.65, 1)
    transfer = 2 / np.pi * (np.arccos(share) - share * np.sqrt(1 - share**2))
    sharp = np.fft.ifft2(np.fft.fft2(padded) * transfer).real[32:-32, 32:-32]
    choroid = 1 + 0.05 * power_law_noise(rng, sharp.shape, 2.5)
    light = sharp + ndimage.gaussian_filter(sharp, 2 * field.spacing) + 2 * sharp.mean() * choroid
    return replace(field, pixels=to_bytes(rng.poisson(light * 8000 / light.mean())))


def blurred(field, rng):
    """Until under 1% of the mosaic's contrast is left, with a little noise after."""
    pixels = ndimage.gaussian_filter(field.pixels.astype(float), field.spacing * rng.uniform(0.55, 1))
    return replace(field, pixels=np.rint(pixels + rng.normal(0, rng.uniform(0, 1.5), pixels.shape)))


def _noisy(field, rng, strength):
    """With noise whose grain is up to 2 px. Its SD is `strength` times the cones' at a grain of 1 px."""
    pixels, grain = field.pixels.astype(float), rng.uniform(0.4, 2)
    noise = ndimage.gaussian_filter(rng.normal(size=pixels.shape), grain)
    contrast = (pixels - ndimage.gaussian_filter(pixels, field.spacing / 2)).std()
    return replace(field, pixels=pixels + noise / noise.std() * contrast * strength / grain**0.5)


def large_and_noisy(field, rng):
    return _noisy(resized(field, rng.uniform(13, 32) / field.spacing), rng, rng.uniform(0.25, 0.8))


def degraded(field, rng):
    """Resized by up to twice, softened by up to a sixth of a spacing, and noisy."""
    field = resized(field, rng.uniform(0.9, 2))
    soft = ndimage.gaussian_filter(field.pixels.astype(float), field.spacing * rng.uniform(0, 1 / 6))
    return _noisy(replace(field, pixels=soft), rng, rng.uniform(0.1, 0.7))


def _scatter(rng, side, count, gap):
    places = []
    for place in rng.uniform(gap / 2, side - gap / 2, (20 * count, 2)):
        if len(places) < count and all(np.hypot(*(place - other)) > gap for other in places):
            places.append(place)
    return np.array(places)


def pasted(field, rng, split):
    """10 to 60 real cones, each enlarged 1.3 to 2.5 times, added at random places to power-law noise."""
    spacing, zoom = field.spacing, rng.uniform(1.45, 2.3)
    side, pixels = int(12 * spacing * zoom), field.pixels.astype(float)
    level = ndimage.gaussian_filter(pixels, spacing) if split else ndimage.minimum_filter(pixels, int(spacing))
    detail = pixels - level
    whole = field.xy[((field.xy > spacing) & (field.xy < min(pixels.shape) - spacing)).all(axis=1)]
    places = _scatter(rng, side, rng.integers(10, 61), 1.1 * spacing * zoom)
    canvas = detail.std() * (0.3 * power_law_noise(rng, (side, side), 1.2) + rng.normal(0, 0.1, (side, side)))
    for place, source in zip(places, rng.choice(whole, len(places)), strict=True):
        own_zoom, reach = zoom * rng.uniform(0.9, 1.09), int(spacing * zoom)
        rows, columns = (np.arange(max(0, int(at) - reach), min(side, int(at) + reach)) for at in place[::-1])
        dy, dx = np.meshgrid((rows - place[1]) / own_zoom, (columns - place[0]) / own_zoom, indexing="ij")
        window = np.cos(np.pi / 2 * np.clip((np.hypot(dx, dy) / spacing - 0.35) / 0.3, 0, 1)) ** 2
        cone = ndimage.map_coordinates(detail, [dy + source[1], dx + source[0]], order=1)
        canvas[np.ix_(rows, columns)] += window * cone
    return Field(to_bytes(canvas), places)


def drawn(rng, split):
    """10 to 60 large cones drawn as shaded or flat-topped discs, lit from any side."""
    diameter = rng.uniform(12, 40)
    side, angle = int(14 * diameter), rng.uniform(0, 2 * np.pi)
    places = _scatter(rng, side, rng.integers(10, 61), 1.2 * diameter)
    y, x = np.indices((side, side))
    canvas = 0.1 * power_law_noise(rng, (side, side), 1.3) + rng.normal(0, 0.04, (side, side))
    for place in places:
        dx, dy = (np.array([x, y]) - place[:, None, None]) / (diameter / 2 * rng.uniform(0.85, 1.15))
        disc = np.exp(-np.minimum((dx**2 + dy**2) ** 2, 50)) * rng.uniform(0.6, 1.2)
        canvas += disc * (1.5 * (dx * np.cos(angle) + dy * np.sin(angle)) if split else 1)
    return Field(to_bytes(canvas), places)


def atrophied(field, rng, split):
    """The right half's cones replaced by fine texture at the level of the ground between them."""
    pixels, middle = field.pixels.astype(float), field.pixels.shape[1] / 2
    contrast = (pixels - ndimage.gaussian_filter(pixels, field.spacing)).std()
    ground = np.quantile(pixels, 0.5 if split else 0.15) + 0.25 * contrast * power_law_noise(rng, pixels.shape, 1)
    grid = np.stack(np.meshgrid(*map(np.arange, pixels.shape[::-1])), axis=-1)
    lost = ndimage.gaussian_filter((field.xy[KDTree(field.xy).query(grid)[1], 0] > middle).astype(float), 1)
    return replace(field, pixels=pixels + lost * (ground - pixels), xy=field.xy[field.xy[:, 0] <= middle])


def without(field, lost, rng, split=False):
    """The cones at `lost` replaced, flanks and all, by the ground between cones."""
    pixels, spacing = field.pixels.astype(float), field.spacing
    distance = KDTree(lost).query(np.dstack(np.indices(pixels.shape)[::-1]), distance_upper_bound=spacing)[0] / spacing
    if split:
        ground = ndimage.gaussian_filter(pixels, spacing)
        ground += 0.25 * (pixels - ground).std() * power_law_noise(rng, pixels.shape, 0.5)
    else:
        ground = ndimage.gaussian_filter(ndimage.minimum_filter(pixels, int(spacing) | 1), 2)
    return pixels + np.clip((0.7 - distance) / 0.25, 0, 1) * (ground - pixels)


EMPTY_KINDS = ("blank", "gradient", "white noise", "smoothed noise", "padded noise")


def empty(rng, kind, side=200):
    """8-bit or float, at a contrast from under one grey level to the full range."""
    y, x = np.indices((side, side)) / side
    pattern = {
        "blank": lambda: 0 * x,
        "gradient": lambda: x * rng.normal() + y * rng.normal(),
        "white noise": lambda: rng.normal(size=x.shape),
    }.get(kind, lambda: ndimage.gaussian_filter(rng.normal(size=x.shape), np.exp(rng.uniform(-0.5, 2.1))))()
    pixels = 128 + np.exp(rng.uniform(-0.5, 3.7)) * (pattern - pattern.mean()) / (pattern.std() or 1)
    pixels = np.rint(pixels).clip(1, 255).astype(np.uint8) if rng.random() < 0.6 else pixels
    return np.pad(pixels, rng.integers(5, 60, (2, 2))) if kind == "padded noise" else pixels


def with_disc(pixels, centre, radius, ground, rng, edges_px=(0.1, 4, 8)):
    """`ground` in place of a disc of the image, with an edge of one of these widths. Padding stays as it is."""
    distance = np.hypot(*(np.indices(pixels.shape)[::-1].T - centre).T)
    share = np.clip((radius - distance) / rng.choice(edges_px) + 0.5, 0, 1) * (pixels > 0)
    return np.rint(pixels + share * (np.clip(ground, 1, 255) - pixels)).astype(np.uint8)


def dark_ground(pixels, spacing, rng):
    """As dark as the darkest 2 to 20% of the retina, and flat or faintly grainy."""
    retina, grain = pixels[pixels > 0], ndimage.gaussian_filter(rng.normal(size=pixels.shape), rng.uniform(0.3, 2))
    return np.quantile(retina, rng.uniform(0.02, 0.2)) + grain / grain.std() * retina.std() * rng.choice(
        [0, 0.05, 0.12]
    )


def blurred_ground(pixels, spacing, rng):
    """The image blurred by 0.3 to 1.2 spacings, with or without noise after."""
    blur = ndimage.gaussian_filter(pixels.astype(float), spacing * rng.uniform(0.3, 1.2))
    return blur + rng.normal(0, rng.choice([0, 1.5]), pixels.shape)


def shadowed_ground(pixels, spacing, rng):
    """The image at 15 to 50% of its light, blurred by up to half a spacing, with noise after."""
    blur = ndimage.gaussian_filter(pixels.astype(float), spacing * rng.uniform(0.05, 0.5))
    return rng.uniform(0.15, 0.5) * blur + rng.normal(0, 1, pixels.shape)


def place_for_disc(change, cones, rng):
    """The centre and radius, in the later image, of a disc of so many cones that lies anywhere in both images."""
    before, after = change.before, change.after
    radius = np.sqrt(cones * after.found.areas.gradable_px / after.found.count / np.pi)
    moved, fits = change.registration.warp.forward(before.xy), np.ones(len(before.xy), bool)
    for angle in np.arange(8) * np.pi / 4:
        step = radius * np.array([np.cos(angle), np.sin(angle)])
        fits &= before.covers(before.xy + step) & after.covers(moved + step)
    return rng.choice(moved[fits]), radius
