"""Each feature called from Python. Each size runs in a process of its own, whose peak memory is given."""

import json
import sys
from pathlib import Path

from inputs import SIZES, UM_PER_PX
from timing import heading, python, row, seconds, shown

import aocones
from aocones.detection.baselines.density import place_points
from aocones.detection.card import DensityReading
from aocones.mosaic.cells import find_cells
from aocones.mosaic.maps import Mapper
from aocones.mosaic.rasters import density_target
from aocones.publish.pictures.overlay import draw_overlay


def run(inputs):
    runs = [python(__file__, size, inputs.path(size), inputs.path(size, "-later")) for size in SIZES]
    columns = [json.loads(printed) for *_, printed in runs]
    heading("Python", *map(str.title, SIZES))
    for name in columns[0]:
        row(name, *(shown(column[name]) if name in column else "" for column in columns))
    row("Peak memory", *(f"{peak / 1e9:.2f} GB" for _, peak, _ in runs))


def one_image(path, later):
    image = aocones.read_image(path)
    found, whole = aocones.detect(image, um_per_px=UM_PER_PX), aocones.Window.of(image.shape)
    cells, density = find_cells(found.points.xy, whole), density_target(found.points.xy, image.shape, 2)
    jobs = {
        "`read_image`": lambda: aocones.read_image(path),
        "`detect`, from the file": lambda: aocones.detect(path),
        "`measure`": lambda: aocones.measure(found),
        "Overlay": lambda: draw_overlay(image.pixels, found),
        "Density and spacing maps": lambda: Mapper(cells, found.areas).whole(whole),
        "Transport": lambda: place_points(density, DensityReading(sigma_px=2), 0.2),
        "`compare_visits`, from the files": lambda: aocones.compare_visits(path, later),
    }
    return dict(zip(jobs, seconds(*jobs.values(), repeats=3), strict=True))


def once(jobs):
    return dict(zip(jobs, seconds(*jobs.values(), repeats=1), strict=True))


def montage(path):
    found = []
    return once(
        {
            "`read_image`": lambda: aocones.read_image(path),
            "`detect`, from the file": lambda: found.append(aocones.detect(path, um_per_px=UM_PER_PX)),
            "`measure`": lambda: aocones.measure(found[0]),
        }
    )


def batch(folder):
    paths, found = sorted(folder.iterdir()), []
    return once(
        {
            "`read_image`": lambda: [aocones.read_image(path).shape for path in paths],
            "`detect`, from the file": lambda: found.extend(aocones.detect(path).points for path in paths),
            "`measure`": lambda: [aocones.measure(points).n_bound for points in found],
        }
    )


if __name__ == "__main__":
    size, path, later = sys.argv[1], *map(Path, sys.argv[2:])
    print(
        json.dumps(montage(path) if size == "montage" else batch(path) if size == "batch" else one_image(path, later))
    )
