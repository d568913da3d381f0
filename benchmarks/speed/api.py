"""Each feature called from Python. Each size runs in a process of its own, whose peak memory is given."""

import json
import sys
from pathlib import Path

from inputs import FOLLOWED, SIZES, UM_PER_PX
from timing import heading, python, row, seconds, shown

import aocones
from aocones.detection.baselines.density import place_points
from aocones.detection.card import DensityReading
from aocones.mosaic.cells import find_cells
from aocones.mosaic.maps import Mapper
from aocones.mosaic.rasters import density_target
from aocones.publish.pictures.overlay import draw_overlay


def run(inputs):
    for kind, sizes in (("counting", SIZES), ("following", FOLLOWED)):
        runs = [python(__file__, kind, size, inputs.path(size), inputs.path(size, "-later")) for size in sizes]
        columns = [json.loads(printed) for *_, printed in runs]
        heading("Python", *map(str.title, sizes))
        for name in columns[0]:
            row(name, *(shown(column[name]) for column in columns))
        row("Peak memory", *(f"{peak / 1e9:.2f} GB" for _, peak, _ in runs))


def counting(paths, _):
    found = {}
    return {
        "`read_image`": lambda: [aocones.read_image(path).shape for path in paths],
        "`detect`, from the file": lambda: found.update((at, detected(path, paths)) for at, path in enumerate(paths)),
        "`measure`": lambda: [aocones.measure(each).n_bound for each in found.values()],
    }


def detected(path, paths):
    """Of a batch, only the points are kept."""
    found = aocones.detect(path, um_per_px=UM_PER_PX)
    return found.points if len(paths) > 1 else found


def following(paths, later):
    each_file = [followed(*visits) for visits in zip(paths, later, strict=True)]
    return {name: lambda name=name: [jobs[name]() for jobs in each_file] for name in each_file[0]}


def followed(path, later):
    image = aocones.read_image(path)
    found, whole = aocones.detect(image, um_per_px=UM_PER_PX), aocones.Window.of(image.shape)
    cells, density = find_cells(found.points.xy, whole), density_target(found.points.xy, image.shape, 2)
    return {
        "Overlay": lambda: draw_overlay(image.pixels, found),
        "Density and spacing maps": lambda: Mapper(cells, found.areas).whole(whole),
        "Transport": lambda: place_points(density, DensityReading(sigma_px=2), 0.2),
        "`compare_visits`, from the files": lambda: aocones.compare_visits(path, later),
    }


if __name__ == "__main__":
    kind, size, *visits = sys.argv[1:]
    files = [sorted(path.iterdir()) if path.is_dir() else [path] for path in map(Path, visits)]
    jobs = {"counting": counting, "following": following}[kind](*files)
    times = seconds(*jobs.values(), repeats=3 if size in ("crop", "frame") else 1)
    print(json.dumps(dict(zip(jobs, times, strict=True))))
