"""The accuracy tables of docs/stitching.md.

python benchmarks/stitching.py DATA -o scratch
"""

import argparse
import logging
import shutil
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
from fields import power_law_noise
from speed.timing import python

import aocones
from aocones.detection.imaged import find_imaged
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.simulation.tiles import Tiling, cut_tiles
from aocones.stitching.joins import find_joins
from aocones.stitching.layout import lay_out
from aocones.stitching.tile import Tile

SOURCES = (
    # None of these set the limit on a join's evidence.
    "chen2016/aoslo/*confocal*_007[125]_*.tif",
    "chen2016/aoslo/*split*_007[125]_*.tif",
    "chen2016/canon/*.tif",
    "chen2016/canon-outer/*-0[24]3063-*.tif",
    "nih2021/2050R*.tif",
    "schmidt2018/*07Aug2017x123419*.tif",
    "schmidt2018/with-rods/*04May2017x123706*.tif",
)


def row(test, measured):
    print(f"| {test} | {measured} |", flush=True)


def as_tile(pixels):
    image = aocones.Image(pixels, find_imaged(aocones.Image(pixels)))
    return Tile(pixels.shape, ("image",), lambda modality: image)


def without_padding(path):
    pixels = aocones.read_image(path).pixels
    imaged = find_imaged(aocones.Image(pixels))
    rows, columns = (np.flatnonzero(imaged.mean(axis=axis) > 0.5) for axis in (1, 0))
    return pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def errors_px(placed, true):
    """After the shift and turn that bring them nearest, since a montage's own frame is arbitrary."""
    placed, true = (xy @ (1, 1j) - np.mean(xy @ (1, 1j)) for xy in (np.asarray(placed), np.asarray(true)))
    return np.abs(placed * np.exp(1j * np.angle(np.sum(true * placed.conj()))) - true)


def cut_from_real(images):
    """Rows that drift with the eye move a tile's middle in a way that no overlap can show."""
    for side, motion in product((200, 260), (0, 1)):
        errors, apart = [], 0
        tiling = Tiling(tile_px=side, tile_overlap=0.33, turn_degrees=3, noise=0.3, eye_motion_px=motion)
        for seed, pixels in enumerate(images):
            if len(cut := list(cut_tiles([pixels], tiling, seed))) > 1:
                tiles = [as_tile(each.pixels[0]) for each in cut]
                piece = lay_out(tiles, find_joins(tiles))[0]
                placed = [warp.forward(tiles[tile].centre[None])[0] for tile, warp in piece.warps.items()]
                errors += list(errors_px(placed, [cut[tile].centre for tile in piece.warps]))
                apart += len(tiles) - len(piece.warps)
        row(
            f"Tiles of {side} px cut from real images, with simulated faults{' and eye motion' * motion}",
            f"{len(errors)} joined, {apart} not; off by a median {np.median(errors):.1f} px, at most {max(errors):.1f}",
        )


def unrelated(images, pairs=1000):
    """Half of the pairs are from one image. Each gets every way of looking that a lone tile does."""
    rng, tiling = np.random.default_rng(0), Tiling(tile_px=200, tile_overlap=0.5, turn_degrees=3, noise=0.3)
    cuts = [list(cut_tiles([pixels], tiling, seed)) for seed, pixels in enumerate(images)]
    within = [(a, b) for cut in cuts for a, b in combinations(cut, 2) if np.abs(a.centre - b.centre).max() > 215]
    chosen = [within[at] for at in rng.choice(len(within), pairs // 2, replace=False)]
    while len(chosen) < pairs:
        first, second = rng.choice(len(cuts), 2, replace=False)
        # Neighbouring images of one eye overlap, but not once one is mirrored.
        chosen.append((rng.choice(cuts[first]), rng.choice(cuts[second])))
    joined = sum(
        bool(find_joins([as_tile(first.pixels[0]), as_tile(second.pixels[0][:: 1 if at < pairs // 2 else -1])]))
        for at, (first, second) in enumerate(chosen)
    )
    row(f"{pairs:,} pairs of real tiles that do not overlap, half of them from one image", f"{joined} joined")


def whole_eye(scratch, modality, seed, tiles=250):
    """The lesion is wider than a tile. It is cut out before the tiles are."""
    folder, rng = scratch / f"{modality}-{seed}", np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    retina = Retina(modality=modality, width=4750, height=4750, fovea=True, spacing_px=7.5, spacing_growth=2, vessels=4)
    eye = simulate(retina, seed=seed).image.pixels
    part = eye[1200:2000, 2700:3500]
    ground = np.quantile(part, 0.5 if modality == "split" else 0.1) + 0.12 * part.std() * power_law_noise(
        rng, part.shape, 1
    )
    part[:] = part + np.clip((350 - np.hypot(*(np.indices(part.shape) - 400))) / 8, 0, 1) * (ground.clip(1) - part)
    cut = list(cut_tiles([eye], Tiling(tile_px=400), seed))[:tiles]
    for number, tile in enumerate(cut):
        tifffile.imwrite(folder / f"{modality}_{number:04}.tif", tile.pixels[0])
    output = scratch / f"{modality}-{seed}-stitched"
    shutil.rmtree(output, ignore_errors=True)
    peak_gb = python("-m", "aocones", "stitch", folder, "-o", output)[1] / 1e9

    table, results = pd.read_csv(output / "tiles.csv"), aocones.open_results(output)
    joined = (table.piece == 1).to_numpy()
    placed, true = table[["x", "y"]].to_numpy()[joined], np.array([tile.centre for tile in cut])[joined]
    errors, stitched, uncut = errors_px(placed, true), results.detection(0), aocones.detect(eye)
    # The uncut image is counted over the retina that the montage covers.
    fit = np.polyfit(true @ (1, 1j), placed @ (1, 1j), 1)
    moved = np.polyval(fit, uncut.points.xy @ (1, 1j))
    moved = np.column_stack([moved.real, moved.imag])
    on_canvas = ((moved > -0.5) & (moved < np.array(stitched.points.shape[::-1]) - 0.5)).all(axis=1)
    expected = np.count_nonzero(on_canvas & stitched.areas.imaged_at(moved))
    row(
        f"Simulated {modality} eye of {len(cut)} tiles, with a lesion and vessels; no positions",
        f"{joined.sum()} in one piece, off by at most {errors.max():.1f} px; {stitched.count:,} cones for {expected:,} "
        f"in the uncut image ({stitched.count / expected - 1:+.2%}); area changed by {abs(fit[0]) ** 2 - 1:+.2%}; "
        f"{peak_gb:.1f} GB",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    options = parser.parse_args()
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    images = [without_padding(path) for pattern in SOURCES for path in sorted(options.data.glob(pattern))]
    print("| Test | Measured |\n|---|---|")
    cut_from_real(images)
    unrelated(images)
    for seed, modality in enumerate(("confocal", "split")):
        whole_eye(options.output, modality, seed)


if __name__ == "__main__":
    main()
