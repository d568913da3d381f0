"""Where simulated and real images keep their power, with frequency in cycles per cone spacing.

python benchmarks/spectra.py CUNEFARE_CLONE
"""

import sys
from pathlib import Path

import numpy as np
from fields import Field
from skimage.filters import window

import aocones
from aocones.formats.points.reading import read_points
from aocones.manifest import cunefare
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate

BANDS = {
    "Shading, 0.1–0.7": (0.1, 0.7),
    "Mosaic ring, 0.7–1.4": (0.7, 1.4),
    "Detail, 1.4–2.5": (1.4, 2.5),
    "Grain, over 2.5": (2.5, 99),
}


def shares(field):
    pixels = field.pixels - field.pixels.mean()
    power = abs(np.fft.fft2(pixels * window("hann", pixels.shape))) ** 2
    frequency = field.spacing * np.hypot(*np.meshgrid(*map(np.fft.fftfreq, pixels.shape[::-1])))
    totals = np.array([power[(frequency >= low) & (frequency < high)].sum() for low, high in BANDS.values()])
    return 100 * totals / totals.sum()


def report(name, fields):
    quantiles = np.quantile([shares(field) for field in fields], (0.5, 0.05, 0.95), axis=0).T
    print(f"| {name} |", *("{:.1f} ({:.1f}–{:.1f}) |".format(*band) for band in quantiles))


if __name__ == "__main__":
    print("| Percent of power: median (5th–95th percentile) |", *(f"{band} |" for band in BANDS))
    print("|---" * (len(BANDS) + 1) + "|")
    for collection in cunefare.COLLECTIONS:
        real, simulated = [], []
        for seed, entry in enumerate(collection.entries(Path(sys.argv[1]), "Training")):
            pixels = aocones.read_image(entry.image).pixels
            real.append(Field(pixels, read_points(entry.points, pixels.shape)))
            (height, width), spacing = pixels.shape, real[-1].spacing
            retina = Retina(modality=collection.name, width=width, height=height, spacing_px=spacing, rods=spacing > 10)
            scene = simulate(retina, seed=seed)
            simulated.append(Field(scene.image.pixels, scene.points.xy))
        report(f"Real {collection.name}", real)
        report(f"Simulated {collection.name}", simulated)
