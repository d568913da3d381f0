"""Counting the images of a study."""

from aocones.core.choices import Device
from aocones.core.types import AnyPath, Progress, no_progress
from aocones.detection.model import Model
from aocones.manifest.inputs import Inputs, as_paths
from aocones.manifest.scaling import Scaling
from aocones.results.saved_norm import read_norm
from aocones.study.batch import Batch, run_batch
from aocones.study.results import Results
from aocones.study.settings import Origin, count_settings, list_entries


def count_study(
    inputs: Inputs,
    output: AnyPath,
    *,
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
    """Count the cones in many images, as `aocones count` does.

    Called again, it counts only the images that are new or have changed, so it also resumes a run that was stopped.

    Args:
        inputs: Images, folders of images or manifests: one path, or several.
        output: The results folder to write. A file there that someone has edited is renamed, never overwritten.
        model: A model folder, "delaunay", or the result of `load_model`. The default is the bundled model.
        separately: Count a confocal image and its split image each by itself, and not as a pair.
        use_points: Take each image's cones from its points file, and detect none.
        origin: The number of the first pixel in points files whose form does not show it. MATLAB tools use 1.
        controls: The manifest's group of healthy subjects, for z-scores. The default is control, healthy or normal.
        norm: Another study's `norm.json`, or its results folder. Z-scores are then against its controls.
        page: The page of a stack, from 1.
        channel: The channel of a colour image: "red", "green", "blue", or a number from 1.
        workers: How many processes count. The default is one per core, if the work repays it.
        scheduler: The address of a Dask cluster that shares these files, in place of `workers`.
        device: Where the model runs. "cuda" needs onnxruntime-gpu.
        um_per_px: The scale of all the images. With no scale from any source, physical figures are empty.
        px_per_degree: The scale in another form, which needs `axial_length`.
        axial_length: Of the eye, in mm.
        scale_table: A table that gives each subject's or image's scale.
        ignore_metadata_scale: Take no scale from the images' own metadata.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The results. An image that fails does not stop the others: it has a row with the status `error`, and its
        message is in `errors`.

    Raises:
        AOConesError: If a setting is wrong, a manifest or the model cannot be read, or `output` cannot be written.
    """
    scaling = Scaling(um_per_px, px_per_degree, axial_length, scale_table, ignore_metadata_scale)
    settings = count_settings(scaling, model, use_points, origin, workers, scheduler, device)
    paths = as_paths(inputs)
    batch = Batch("count", settings, controls, separately=separately, norm=None if norm is None else read_norm(norm))
    return run_batch(batch, paths, list_entries(paths, page, channel), output, progress)
