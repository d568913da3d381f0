"""Options that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from aocones.core.errors import SettingsError

_SCALE = "Scale (optional; without one, physical columns stay empty)"

Output = Annotated[Path, Option("--output", "-o", metavar="DIR", file_okay=False, help="The folder to write to.")]
ModelFolder = Annotated[
    Path | None,
    Option("--model", metavar="DIR", help="A folder from 'aocones train', or 'delaunay'. Default: the bundled model."),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Separately = Annotated[
    bool, Option("--separately", help="Count a confocal image and its split image each by itself, and not as a pair.")
]
UsePoints = Annotated[
    bool, Option("--use-points", help="Take each image's cones from its points file, and detect none.")
]
Origin = Annotated[
    int | None,
    Option(min=0, max=1, help="The number of the first pixel in points files (MATLAB tools use 1)."),
]
UmPerPx = Annotated[float | None, Option("--um-per-px", help="Micrometres per pixel.", rich_help_panel=_SCALE)]
PxPerDegree = Annotated[
    float | None,
    Option("--px-per-degree", help="Pixels per degree; needs --axial-length.", rich_help_panel=_SCALE),
]
AxialLength = Annotated[float | None, Option("--axial-length", help="Of the eye, in mm.", rich_help_panel=_SCALE)]
ScaleTable = Annotated[
    Path | None,
    Option(
        "--scale-table",
        exists=True,
        dir_okay=False,
        help="Rows of 'identifier, um per pixel' or 'identifier, axial length, pixels per degree'.",
        rich_help_panel=_SCALE,
    ),
]
IgnoreMetadata = Annotated[
    bool,
    Option("--ignore-metadata-scale", help="Take no scale from OME or ImageJ metadata.", rich_help_panel=_SCALE),
]
ResultsFolder = Annotated[
    Path,
    Argument(exists=True, file_okay=False, metavar="RESULTS", help="A folder from 'aocones run', 'count' or 'map'."),
]
Eye = Annotated[str | None, Option(metavar="OD|OS", help="Needed to tell nasal from temporal.")]
Eccentricities = Annotated[
    str | None, Option(metavar="LIST", help="Where to place windows, such as 0.5,1,2mm or 1,2,4deg.")
]
Regions = Annotated[
    list[Path] | None,
    Option(metavar="PATH", exists=True, help="ImageJ areas to follow: a .roi or .zip file, or a folder."),
]
Repeatability = Annotated[
    float | None, Option(help="Your 95% limit, in percent, for 300 cones. It is used where a pair's own is narrower.")
]
GradingModel = Annotated[
    Path | None, Option("--model", metavar="DIR", help="A folder from 'aocones train'. Default: the bundled model.")
]
WindowSide = Annotated[float, Option(min=5, max=5000, help="The side of a window.")]
Controls = Annotated[
    str | None,
    Option(
        metavar="GROUP",
        help="The manifest's group of healthy subjects, for z-scores. Default: control, healthy or normal.",
    ),
]
Norm = Annotated[
    Path | None,
    Option(metavar="FILE", help="Another study's norm.json: z-scores are then against its controls."),
]
_RUN, _PLANE = "Where to run", "Stacks and colour images"
Workers = Annotated[
    int | None, Option(min=1, help="Processes. Default: one per core, if the work repays it.", rich_help_panel=_RUN)
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Of a Dask cluster that shares these files.", rich_help_panel=_RUN)
]
Device = Annotated[Literal["cpu", "cuda"], Option(help="cuda needs onnxruntime-gpu.", rich_help_panel=_RUN)]
Page = Annotated[int | None, Option(min=1, help="The page of a stack, from 1.", rich_help_panel=_PLANE)]
Channel = Annotated[
    Literal["red", "green", "blue", "1", "2", "3", "4"] | None,
    Option(help="The channel of a colour image.", rich_help_panel=_PLANE),
]


def numbers(text: str | None, option: str, form: str) -> list[float] | None:
    """An option's value in a `form` such as X,Y; None if it was not given."""
    if text is None:
        return None
    parts = re.split(r"\s*[,x×]\s*", text.strip())
    if len(parts) != len(form.split(",")) or not all(re.fullmatch(r"-?\d{1,9}(\.\d*)?", part) for part in parts):
        raise SettingsError(f"{option} takes {form}, in pixels, not {text!r}")
    return list(map(float, parts))
