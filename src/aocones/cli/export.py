from typing import Annotated, Literal

from typer import Option

import aocones
from aocones.cli import options
from aocones.cli.console import complain, finish, say, working

_IMAGES_NAMED = 20


def export(
    folder: options.ResultsFolder,
    to: Annotated[Literal["metricks", "imagej"] | None, Option(help="Default: both.")] = None,
) -> None:
    """Write a results folder's points as Metricks and ImageJ open them."""
    with working():
        exported = aocones.export_study(folder, to=to)
    from aocones.publish.export import EXPORTS

    images, places = exported.images, " and ".join(str(folder / tool) for tool in exported.tools)
    count = sum(each.has_files for each in images)
    say(f"Exported {count:,} of {len(images):,} to {places}. Their areas and densities: {folder / EXPORTS}")
    warned = [each for each in images if each.warning]
    for each in warned[:_IMAGES_NAMED]:
        complain(f"Note: {each.label}{'' if each.has_files else ' is not exported'}: {each.warning}")
    if len(warned) > _IMAGES_NAMED:
        complain(f"... and {len(warned) - _IMAGES_NAMED:,} more, in {folder / EXPORTS}")
    finish(exported)
