from typing import Annotated, Literal

from typer import Option

import aocones
from aocones.cli import options
from aocones.cli.console import finish, say, working


def simulate(
    output: options.Output,
    modality: Literal["confocal", "split", "flood", "pair"] = "confocal",
    images: Annotated[int, Option(min=1, help="How many, from consecutive seeds.")] = 1,
    seed: options.Seed = 0,
    width: int = 400,
    height: int = 400,
    um_per_px: float = 0.5,
    spacing_px: Annotated[float, Option(help="Of healthy cones, nearest the fovea.")] = 10,
    spacing_growth: Annotated[float, Option(help="How many times wider the spacing is at the far side.")] = 1.15,
    fovea: Annotated[bool, Option("--fovea", help="Put the foveal centre in the middle.")] = False,
    disorder: Annotated[float, Option(help="Of the packing, 0 to 1.")] = 0.25,
    dark_cones: Annotated[float, Option(help="The share of cones that reflect little.")] = 0.02,
    rods: Annotated[bool, Option("--rods", help="Fill the gaps between cones with rods.")] = False,
    diffuse_loss: Annotated[float, Option(help="The share of cones lost here and there.")] = 0,
    patchy_loss: Annotated[float, Option(help="The share of the area lost in patches.")] = 0,
    enlargement: Annotated[float, Option(help="Of the remaining cones, 1 to 3.")] = 1,
    vessels: Annotated[int, Option(help="How many vessel shadows.")] = 0,
    defocus: Annotated[float, Option(help="Blur SD as a share of the spacing; 0.4 hides the cones.")] = 0,
    noise: Annotated[float, Option(help="SD as a share of the mosaic's.")] = 0.08,
    split_angle: Annotated[float, Option(help="Degrees clockwise; at 0, cones are bright on the right.")] = 0,
    tile_px: Annotated[int | None, Option(help="Also cut the image into tiles of this side, to stitch.")] = None,
    tile_overlap: Annotated[float, Option(help="The share of a tile's side that its neighbour covers.")] = 0.3,
    visits: Annotated[int, Option(help="Image each retina once a year, as a folder of tiles, to run.")] = 1,
    yearly_loss: Annotated[float, Option(help="The share of cones lost here and there each year.")] = 0,
    lesion_growth_px: Annotated[float, Option(help="How far the edge of a round lesion moves each year.")] = 0,
) -> None:
    """Write simulated images with their true cone positions."""
    with working() as progress:
        made = aocones.simulate_study(**locals())
    say(f"Simulated images and their true positions are listed in {made.manifest}")
    finish(made)
