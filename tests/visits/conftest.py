"""A drawn mosaic whose cones are known, and pictures of it."""

import numpy as np
import pytest
import tifffile

import aocones
from aocones.simulation.packing import Topography, pack


class Mosaic:
    shape = (220, 280)
    cones = pack(np.random.default_rng(0), Topography((400, 400), (-900, 0), 9, 10), 0.35) - 60

    def picture(self, xy, seed, shape=shape, width=1.8):
        """Each cone as bright as it happens to be that day."""
        rng, pixels = np.random.default_rng(seed), np.zeros(shape)
        for (x, y), light in zip(xy, rng.lognormal(0, 0.3, len(xy)), strict=True):
            rows, columns = (
                np.arange(max(0, int(at) - 15), min(side, int(at) + 16)) for at, side in zip((y, x), shape, strict=True)
            )
            pixels[np.ix_(rows, columns)] += light * np.exp(
                -((rows[:, None] - y) ** 2 + (columns - x) ** 2) / (2 * width**2)
            )
        return (pixels + rng.normal(0.2, 0.03, shape)).astype(np.float32)

    def thinned(self, share):
        return self.cones[np.random.default_rng(1).random(len(self.cones)) >= share]

    def outside(self, centre, radius):
        return self.cones[np.hypot(*(self.cones - centre).T) > radius]


@pytest.fixture(scope="session")
def mosaic():
    return Mosaic()


@pytest.fixture(scope="session")
def first(mosaic):
    return mosaic.picture(mosaic.cones, 0)


@pytest.fixture(scope="session")
def follow(tmp_path_factory):
    """Compares one eye at 0.5 µm a pixel. Each argument is a year's image, or a list of that year's images."""

    def call(*years, columns=None, **options):
        folder, lines = tmp_path_factory.mktemp("eye"), [",".join(["image,subject,eye,date", *(columns or {})])]
        for year, images in enumerate(years):
            for piece, pixels in enumerate(images if isinstance(images, list) else [images]):
                tifffile.imwrite(folder / (name := f"year{year}{'abcdefghijkl'[piece]}.tif"), pixels)
                more = [str(cells[year]) for cells in (columns or {}).values()]
                lines.append(",".join([name, "S1", "OD", f"{2021 + year}-01-15", *more]))
        (folder / "study.csv").write_text("\n".join(lines))
        return aocones.compare_study(folder / "study.csv", folder / "out", um_per_px=0.5, workers=1, **options)

    return call
