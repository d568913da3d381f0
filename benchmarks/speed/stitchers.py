"""Stitching beside two general stitchers, and its time against the number of tiles. ashlar needs Java."""

import shutil
import warnings

import numpy as np
import pandas as pd
import tifffile
from timing import heading, python, row, seconds, shown

import aocones
from aocones.simulation.retina import Retina
from aocones.simulation.scene import simulate
from aocones.simulation.tiles import Tiling, cut_tiles
from aocones.stitching.joins import find_joins
from aocones.stitching.layout import lay_out
from aocones.stitching.tile import Tile

SIDE, SPACING = 340, 10


def run(inputs):
    eye = simulate(Retina(width=6000, height=5400, spacing_px=SPACING, vessels=4)).image.pixels
    against_peers(eye[:2520, :2520])
    growth(inputs.results.parent / "tiles", eye)


def against_peers(eye):
    """Each is timed from arrays and nominal positions to placed tiles. The peers allow for no turn."""
    heading("Tiles", "Stitcher", "Time", "Times ours", "Misplaced by a cone spacing")
    for faults, tiling in (
        ("only shifted", Tiling(tile_px=SIDE, turn_degrees=0, shear=0, eye_motion_px=0)),
        ("turned and sheared", Tiling(tile_px=SIDE, turn_degrees=1)),
    ):
        cut, times = list(cut_tiles([eye], tiling)), []
        for name, place in (("aocones", ours), ("ashlar", with_ashlar), ("multiview-stitcher", with_multiview)):
            with warnings.catch_warnings(action="ignore"):
                place(cut[:3])
                placed = []
                times += seconds(lambda: placed.append(place(cut)), repeats=1)  # noqa: B023
            found, true = placed[0] @ (1, 1j), np.array([tile.centre for tile in cut]) @ (1, 1j)
            found, true = found - found.mean(), true - true.mean()
            errors = np.abs(found * np.exp(1j * np.angle(np.sum(true * found.conj()))) - true)
            misplaced = np.count_nonzero(errors > SPACING)
            row(f"{len(cut)}, {faults}", name, shown(times[-1]), f"{times[-1] / times[0]:.1f}", f"{misplaced}")


def ours(cut):
    images = [{"image": aocones.Image(each.pixels[0])} for each in cut]
    tiles = [Tile((SIDE, SIDE), ("image",), own.get, 1, tuple(each.aim)) for own, each in zip(images, cut, strict=True)]
    warps = {tile: warp for piece in lay_out(tiles, find_joins(tiles)) for tile, warp in piece.warps.items()}
    return np.array([warps[at].forward(tile.centre[None])[0] for at, tile in enumerate(tiles)])


def with_ashlar(cut):
    from ashlar import reg

    class Metadata(reg.Metadata):
        _num_images, num_channels, pixel_size, pixel_dtype = len(cut), 1, 1, np.uint16

        def tile_position(self, i):
            return cut[i].aim[::-1]

        def tile_size(self, i):
            return np.array([SIDE, SIDE])

    class Reader(reg.Reader):
        metadata = Metadata()

        def read(self, series, c):
            return cut[series].pixels[0]

    aligner = reg.EdgeAligner(Reader(), max_shift=60, filter_sigma=1, do_make_thumbnail=False)
    aligner.run()
    return aligner.positions[:, ::-1]


def with_multiview(cut):
    from multiview_stitcher import msi_utils, registration, spatial_image_utils

    images = [
        msi_utils.get_msim_from_sim(
            spatial_image_utils.get_sim_from_array(
                tile.pixels[0], dims=["y", "x"], translation=dict(zip("xy", tile.aim, strict=True)), transform_key="aim"
            ),
            scale_factors=[],
        )
        for tile in cut
    ]
    moves = registration.register(images, transform_key="aim", reg_channel_index=0)
    return np.array([tile.aim + np.squeeze(move.data)[1::-1, 2] for tile, move in zip(cut, moves, strict=True)])


def growth(scratch, eye):
    """The whole command: counting the tiles, joining them, and writing the montage and its report."""
    heading("Tiles", "`aocones stitch` with positions", "A tile", "Without positions")
    for count, (height, width) in ((50, (1400, 2650)), (250, (2650, 6000)), (500, (4950, 6000))):
        shutil.rmtree(scratch, ignore_errors=True)
        (scratch / "in").mkdir(parents=True)
        cut = list(cut_tiles([eye[:height, :width]], Tiling(tile_px=SIDE)))[:count]
        rows = [{"image": f"in/{at:04}.tif", "x_deg": tile.aim[0], "y_deg": tile.aim[1]} for at, tile in enumerate(cut)]
        for each, tile in zip(rows, cut, strict=True):
            tifffile.imwrite(scratch / each["image"], tile.pixels[0])
        pd.DataFrame(rows).to_csv(scratch / "tiles.csv", index=False)
        placed, unplaced = (
            python("-m", "aocones", "stitch", scratch / given, "-o", scratch / f"out-{at}")
            for at, given in enumerate(("tiles.csv", "in"))
        )
        row(f"{len(cut)}", shown(*placed[:2]), shown(placed[0] / len(cut)), shown(*unplaced[:2]))
