"""The settings that counting, mapping and comparing share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated

from pydantic import Field

from aocones.core.choices import Device
from aocones.core.errors import InputError, SettingsError
from aocones.core.strict import Strict, checking_settings
from aocones.core.types import AnyPath
from aocones.detection.model import Model, load_model_for_run
from aocones.formats.images.planes import Plane
from aocones.manifest.entry import Entry
from aocones.manifest.inputs import as_layers, list_inputs
from aocones.manifest.locations import Distance, parse_distance, parse_eye
from aocones.manifest.scaling import Scaling
from aocones.results.settings import MapSettings

Origin = Annotated[int, Field(ge=0, le=1)]
"""The number of the first pixel in a points file."""


class MarkSettings(Strict):
    """Whether the cones are a laboratory's own marks, and how their files are read."""

    use_points: bool = False
    origin: Origin | None = None


class WorkerSettings(Strict):
    """Where the images are counted. None of it changes a result."""

    workers: int | None = Field(default=None, ge=1)
    scheduler: str | None = None
    device: Device = "cpu"


@dataclass(frozen=True)
class CountSettings:
    """How each image is opened, where its cones come from, and where the work is done."""

    scaling: Scaling
    model: Model | None
    """None if the cones are a laboratory's own marks."""
    marks: MarkSettings
    running: WorkerSettings


def count_settings(
    scaling: Scaling,
    model: Model | AnyPath | None = None,
    use_points: bool = False,
    origin: Origin | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    device: Device = "cpu",
) -> CountSettings:
    """From the keywords of `count_study`. Wrong ones are refused, and the model is loaded."""
    with checking_settings():
        marks = MarkSettings(use_points=use_points, origin=origin)
        running = WorkerSettings(workers=workers, scheduler=scheduler, device=device)
    if workers and scheduler:
        raise SettingsError("give `workers` or `scheduler`, not both: a cluster has its own workers")
    if use_points and model is not None:
        raise SettingsError("give `use_points` or `model`, not both: existing marks need no model")
    loaded = None if use_points else load_model_for_run(model, device, on_cluster=bool(scheduler))
    return CountSettings(scaling, loaded, marks, running)


def list_entries(
    paths: Sequence[Path], page: int | None, channel: int | str | None, layers: bool = False, as_montages: bool = False
) -> list[Entry]:
    """The images that the paths name. A manifest's own page and channel come before those that are given."""
    given = given_plane(page, channel)
    entries = as_layers(paths) if layers else list_inputs(paths, as_montages)
    return [replace(entry, plane=entry.plane.over(given)) for entry in entries]


def given_plane(page: int | None, channel: int | str | None) -> Plane:
    """From a caller's keywords."""
    given = Plane.from_text("" if page is None else str(page), "" if channel is None else str(channel))
    if channel is not None and given.channel is None:
        raise SettingsError(f"`channel` must be red, green, blue or a number from 1 to 4, not {channel!r}")
    return given


def map_settings(
    eye: str | None,
    fovea: tuple[float, float] | None,
    eccentricities: str | Iterable[str] | None,
    window_um: float | None,
) -> MapSettings:
    """From a caller's keywords. Those that are None keep their defaults, and are not among its `model_fields_set`."""
    try:
        side, distances = parse_eye(eye or ""), None if eccentricities is None else _distances(eccentricities)
    except InputError as error:
        raise SettingsError(str(error)) from error
    given = {"eye": side, "fovea": fovea, "eccentricities": distances, "window_um": window_um}
    with checking_settings():
        return MapSettings.model_validate({name: value for name, value in given.items() if value is not None})


def _distances(given: str | Iterable[str]) -> tuple[Distance, ...]:
    """One with no unit has that of the last."""
    if given == "":
        return ()
    places = (
        list(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else str(given).split(",")
    )
    return tuple(parse_distance(place, parse_distance(places[-1])[0].unit)[0] for place in places)
