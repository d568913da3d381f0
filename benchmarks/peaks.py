"""Whether `map` gives the right peak density or none, on sharp and blurred foveas and on images with no fovea.

python benchmarks/peaks.py DATA
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy import ndimage

import aocones
from aocones.manifest import cunefare
from aocones.mosaic.cells import find_cells
from aocones.results.measurements.peak import survey
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

TOLERANCE = 0.04


def surveyed(pixels):
    image = aocones.Image(np.ascontiguousarray(pixels))
    found = aocones.detect(image)
    return survey(found, find_cells(found.points.xy, aocones.Window.of(image.shape), found.areas), image)


def peak_of(pixels, zoom=1):
    """In cones per pixel of the image before it was resized by `zoom`."""
    peak = surveyed(pixels).peak
    return peak and peak.density * zoom**2


def blurred(pixels, sigma, centre=(0, 0), radius=np.inf):
    y, x = np.indices(pixels.shape)
    share = np.clip((radius - np.hypot(x - centre[0], y - centre[1])) / 4 + 0.5, 0, 1)
    return np.rint(pixels + share * (ndimage.gaussian_filter(1.0 * pixels, sigma) - pixels))


def resized(pixels, zoom):
    cubic, nearest = (
        cv2.resize(pixels, None, fx=zoom, fy=zoom, interpolation=how)
        for how in (cv2.INTER_CUBIC, cv2.INTER_NEAREST_EXACT)
    )
    return cubic * (nearest > 0)


def report(name, shares):
    """`shares` are of the right peak, or None where none was given."""
    errors = np.array([share - 1 for share in shares if share])
    wrong = np.count_nonzero(np.abs(errors) > TOLERANCE)
    worst = f"{errors[np.argmax(np.abs(errors))]:+.1%}" if len(errors) else ""
    print(f"| {name} | {len(shares)} | {len(errors) - wrong} | {len(shares) - len(errors)} | {wrong} | {worst} |")


def real_fovea(data):
    pixels = aocones.read_image(next((data / "fovea").glob("*.tif"))).pixels
    sharp, rng = surveyed(pixels), np.random.default_rng(0)
    x, y = map(round, sharp.centre[:2])
    sets = {
        "flipped or turned": [peak_of(np.rot90(side, turns)) for side in (pixels, pixels.T) for turns in range(4)],
        "resized 0.8 to 2×": [peak_of(resized(pixels, zoom), zoom) for zoom in (0.8, 0.9, 1.1, 1.25, 1.5, 2)],
        "cropped round its centre": [
            peak_of(pixels[y - half : y + half, x - half : x + half]) for half in (120, 150, 200, 250)
        ],
        "with noise of 1 to 4 grey levels": [
            peak_of((pixels + rng.normal(0, sd, pixels.shape)).clip(1) * (pixels > 0)) for sd in (1, 2, 3, 4)
        ],
        "blurred by σ 0.8 to 1.6 px": [peak_of(blurred(pixels, sigma)) for sigma in np.linspace(0.8, 1.6, 9)],
        "its centre blurred": [
            peak_of(blurred(pixels, sigma, (x, y), radius))
            for radius in (15, 30, 50, 80, 120, 170)
            for sigma in (0.8, 1, 1.5, 2.5, 5)
        ],
        "cut at or beside its centre": [
            peak_of(part)
            for gap in (0, 80)
            for part in (pixels[: y - gap], pixels[y + gap :], pixels[:, : x - gap], pixels[:, x + gap :])
        ],
    }
    for name, peaks in sets.items():
        report(f"Real fovea, {name}", [peak and peak / sharp.peak.density for peak in peaks])


def simulated_foveas():
    rng, sharp, whole, centres = np.random.default_rng(1), [], [], []
    for seed in range(20):
        spacing, growth = rng.uniform(4.5, 7), rng.uniform(1.4, 1.9)
        scene = simulate(Retina(fovea=True, spacing_px=spacing, spacing_growth=growth), seed=seed)
        pixels, cells = scene.image.pixels, find_cells(scene.points.xy, aocones.Window.of(scene.image.shape))
        middle = np.argsort(np.hypot(*(cells.xy - 200).T))[:150]
        sharp.append((peak := peak_of(pixels)) and peak * cells.area[middle].mean())
        if peak:
            whole += [(each := peak_of(blurred(pixels, sigma))) and each / peak for sigma in (0.8, 1.2, 1.6)]
            centres += [
                (each := peak_of(blurred(pixels, rng.uniform(1, 3), (200, 200), radius))) and each / peak
                for radius in (15, 35, 80)
            ]
    report("Simulated foveas, sharp, against their true cones", sharp)
    report("Simulated foveas, blurred by σ 0.8 to 1.6 px", whole)
    report("Simulated foveas, their centres blurred", centres)


def foveas_and_noise():
    """The pixels of each simulated fovea, noise to add to them, and three widths of blur."""
    rng = np.random.default_rng(2)
    for seed in range(20, 40):
        retina = Retina(fovea=True, spacing_px=rng.uniform(4.5, 7), spacing_growth=rng.uniform(1.4, 1.9))
        pixels = simulate(retina, seed=seed).image.pixels
        yield pixels, rng.normal(0, rng.uniform(0.05, 0.2) * pixels.std(), pixels.shape), rng.uniform(1, 3, 3)


def noisy_foveas():
    """An instrument adds its noise after the blur, where it can pass for the detail that was lost."""
    sharp, whole, centres = [], [], []
    for pixels, noise, sigmas in foveas_and_noise():
        sharp.append(peak := peak_of(pixels + noise))
        if peak:
            whole += [(each := peak_of(blurred(pixels, sigma) + noise)) and each / peak for sigma in (0.8, 1.2, 1.6)]
            centres += [
                (each := peak_of(blurred(pixels, sigma, (200, 200), radius) + noise)) and each / peak
                for sigma, radius in zip(sigmas, (15, 35, 80), strict=True)
            ]
    withheld = sharp.count(None)
    print(f"| Other simulated foveas, with noise | {len(sharp)} | {len(sharp) - withheld} given | {withheld} | | |")
    report("The same, blurred by σ 0.8 to 1.6 px before the noise", whole)
    report("The same, their centres blurred before the noise", centres)


def squeezed_into_fovea(pixels, spacing, shift=(0, 0)):
    """A real mosaic of this spacing, shrunk to 5.3 px at its middle plus `shift`, and to 8.5 px at 150 px from it."""
    middle = np.add(ndimage.center_of_mass(pixels > 0), shift)
    offsets = np.indices((300, 300)) - 149.5
    distance = np.hypot(*offsets)
    growth = (8.5 / 5.3 - 1) / 150
    outwards = spacing / 5.3 * np.log1p(growth * distance) / growth
    places = np.reshape(middle, (2, 1, 1)) + offsets * outwards / distance
    return np.rint(ndimage.map_coordinates(1.0 * pixels, places, order=3).clip(0))


def squeezed_foveas(name, paths, shift=(0, 0)):
    sharp, whole, centres = [], [], []
    for path in sorted(paths):
        pixels = aocones.read_image(path).pixels
        found = aocones.detect(pixels)
        fovea = squeezed_into_fovea(pixels, np.median(found.sizes), shift)
        sharp.append((peak := peak_of(fovea)) and 1)
        if peak:
            whole += [(each := peak_of(blurred(fovea, sigma))) and each / peak for sigma in (0.8, 1, 1.3, 1.6)]
            centres += [
                (each := peak_of(blurred(fovea, sigma, (150, 150), radius))) and each / peak
                for sigma, radius in ((2.5, 15), (1.5, 35), (1.2, 70))
            ]
    print(f"| {name}, squeezed into foveas | {len(sharp)} | {sharp.count(1)} given | {sharp.count(None)} | | |")
    report("The same, blurred by σ 0.8 to 1.6 px", whole)
    report("The same, their centres blurred", centres)


def no_fovea(data):
    paths = [path for name in ("chen2016", "schmidt2018", "nih2021") for path in (data / name).rglob("*.tif")]
    paths += [
        entry.image for each in cunefare.COLLECTIONS for entry in each.entries(data / "cunefare2017", "Validation")
    ]
    given = sum(peak_of(aocones.read_image(path).pixels) is not None for path in paths)
    print(f"| Real images with no resolved fovea | {len(paths)} | | {len(paths) - given} | {given} | |")


if __name__ == "__main__":
    print("| Images | Number | Within 4% | Withheld | Wrong | Furthest off |\n|---|---|---|---|---|---|")
    real_fovea(Path(sys.argv[1]))
    for place, shift in (("", (0, 0)), (" at a second place", (90, -90))):
        squeezed_foveas(f"Two Schmidt eyes{place}", Path(sys.argv[1]).glob("schmidt2018/*.tif"), shift)
        squeezed_foveas(f"The third Schmidt eye{place}", Path(sys.argv[1]).glob("schmidt2018/with-rods/*.tif"), shift)
    simulated_foveas()
    noisy_foveas()
    no_fovea(Path(sys.argv[1]))
