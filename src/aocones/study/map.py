"""Mapping the montages of a study."""

from collections.abc import Iterable

from aocones.core.choices import Device
from aocones.core.errors import SettingsError
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.model import Model
from aocones.manifest.inputs import Inputs, as_paths
from aocones.manifest.scaling import Scaling
from aocones.results.saved_norm import read_norm
from aocones.study.batch import Batch, run_batch
from aocones.study.results import Results
from aocones.study.settings import Origin, count_settings, list_entries, map_settings


def map_study(
    inputs: Inputs,
    output: AnyPath,
    *,
    layers: bool = False,
    eye: str | None = None,
    fovea: tuple[float, float] | None = None,
    eccentricities: str | Iterable[str] | None = None,
    window_um: float = 100,
    model: Model | AnyPath | None = None,
    separately: bool = False,
    use_points: bool = False,
    origin: Origin | None = None,
    controls: str | None = None,
    norm: AnyPath | None = None,
    page: int | None = None,
    channel: int | str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    device: Device = "cpu",
    um_per_px: float | None = None,
    px_per_degree: float | None = None,
    axial_length: float | None = None,
    scale_table: AnyPath | None = None,
    ignore_metadata_scale: bool = False,
    progress: Progress = no_progress,
) -> Results:
    """Count montages, and add density and spacing maps, profiles and sample windows, as `aocones map` does.

    Args:
        inputs: Montages, folders of them, manifests, or folders that `stitch_study` or AOAutomontaging wrote: one
            path, or several.
        output: The results folder to write.
        layers: The inputs are the same-size layers of one montage.
        eye: "OD" or "OS", which tells nasal from temporal. A manifest's eye comes first.
        fovea: The foveal centre's x and y in pixels. A manifest's comes first. The default is to find it.
        eccentricities: Where to place windows, such as "0.5,1,2mm" or ["1 deg", "2 deg"].
        window_um: The side of a window.
        model, separately, use_points, origin, controls, norm, page, channel, workers, scheduler, device, um_per_px,
            px_per_degree, axial_length, scale_table, ignore_metadata_scale, progress: As for `count_study`.

    Returns:
        The results, whose `summary` also has a row for each window, and whose `profiles` has one for each band.

    Raises:
        AOConesError: If a setting is wrong, a manifest or the model cannot be read, or `output` cannot be written.
    """
    mapping = map_settings(eye, fovea, eccentricities, window_um)
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    settings = count_settings(scaling, model, use_points, origin, workers, scheduler, device)
    paths = as_paths(inputs)
    entries = list_entries(paths, page, channel, layers, as_montages=True)
    pieces = {each.columns["piece"] for each in entries if {"piece", "modality"} <= each.columns.keys()}
    if fovea and len(pieces) > 1:
        raise SettingsError(
            "`fovea` is a place in one piece, and these montages are of several. Map one piece's files by themselves, "
            "or list the pieces in a manifest with fovea_x and fovea_y"
        )
    saved = None if norm is None else read_norm(norm)
    batch = Batch("map", settings, controls, mapping, separately=separately, norm=saved)
    return run_batch(batch, paths, entries, output, progress)
