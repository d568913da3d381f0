from typing import Annotated, Literal

from typer import Option

from aocones.cli import options
from aocones.cli.console import progress_bars, results_folder, say
from aocones.core.errors import SettingsError


def simulate(
    output: options.Output,
    modality: Literal["confocal", "split", "flood"] = "confocal",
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
) -> None:
    """Write simulated images with their true cone positions."""
    given = dict(locals())
    from pydantic import ValidationError

    from aocones.core.scale import require_positive
    from aocones.simulation.retina import Retina
    from aocones.study.simulate import MANIFEST, write_simulations

    require_positive(um_per_px, "--um-per-px")
    try:
        retina = Retina.model_validate({name: given[name] for name in Retina.model_fields})
    except ValidationError as error:
        first = error.errors()[0]
        raise SettingsError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}") from error
    details = {"settings": retina.model_dump(), "seed": seed}
    with results_folder(output, "simulate", details) as results, progress_bars() as progress:
        write_simulations(retina, range(seed, seed + images), um_per_px, results, progress)
    say(f"Simulated images and their true positions are listed in {output / MANIFEST}")
