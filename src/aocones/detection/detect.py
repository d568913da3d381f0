"""The one way from an image to its cones."""

import os
from dataclasses import replace
from functools import partial

import numpy as np

from aocones.core.detection import Areas, Detection
from aocones.core.errors import PairError, SettingsError, naming_pair
from aocones.core.image import Image, PixelSource
from aocones.core.points import Points
from aocones.core.scale import agreed_scale
from aocones.core.types import AnyPath, Array, Mask, Progress, Spread, no_progress, one_by_one
from aocones.detection.artefacts.screening import screen
from aocones.detection.artefacts.smears import without_smears
from aocones.detection.baselines.recount import checked_against, recount
from aocones.detection.imaged import find_imaged
from aocones.detection.interval import count_interval
from aocones.detection.model import Model, as_model
from aocones.detection.pairing.joint import join
from aocones.detection.peaks import Peaks
from aocones.detection.quality import allow_for_faint, judge
from aocones.detection.sources import Reading, read_source
from aocones.detection.steady import read_once, read_steadily
from aocones.detection.traits.measure import measure_traits
from aocones.formats.files import as_path
from aocones.formats.images.reading import ImageLike, as_image, own_scale
from aocones.manifest.modalities import DARK_FIELD, split_modality


def detect(
    image: ImageLike,
    *,
    paired: ImageLike | None = None,
    um_per_px: float | None = None,
    model: Model | AnyPath | None = None,
    progress: Progress = no_progress,
) -> Detection:
    """Find the cones in a confocal, split-detector or flood image.

    Args:
        image: A 2-D array, the path of an image file, or an `Image`.
        paired: The same pixels in the other modality, if `image` is confocal or split. The two then give one list of
            cones, whichever comes first. Positions are in the pixels of the one that shows the cones better.
        um_per_px: The scale. It moves no cone; without one, densities are None.
        model: A model folder, "delaunay", or the result of `load_model`. The default is the bundled model.
        progress: Called with what is being done, the units finished and their total.

    Returns:
        The cones, the area in which they could be seen, and a status that says whether the figures can be used.

    Raises:
        AOConesError: If the image or the model cannot be read, `um_per_px` disagrees with the image's own scale, or
            `paired` does not show the same pixels in the other modality.
    """
    if paired is not None:
        return _detect_pair(image, paired, um_per_px, as_model(model), progress)
    found, source = detect_in(as_image(image, um_per_px), as_model(model), progress)
    # A huge image's detection holds too few pixels to measure its cones later.
    return found if source.cell == 1 else replace(found, known_traits=measure_traits(source, found))


def detect_in(
    image: PixelSource, model: Model, progress: Progress = no_progress, spread: Spread = one_by_one
) -> tuple[Detection, PixelSource]:
    """The image's cones, and the image as `Reading.image` gives it. `spread` can send its parts elsewhere."""
    if image.cell == 1:
        return _detect_whole(model, image.whole(), progress), image
    grader = model if model.grades else model.bundled
    reading = read_candidates(grader, image, progress, spread)
    found = conclude(reading, grader)
    if not model.grades:
        found = checked_against(found, read_source(image, partial(_recount_block, model), progress, spread).peaks)
    return found, reading.image


def read_candidates(model: Model, image: PixelSource, progress: Progress, spread: Spread = one_by_one) -> Reading:
    """The candidates of an image of any size."""
    if image.cell == 1:
        return Reading(*find_candidates(model, image.whole(), progress), image)
    reading = read_source(image, partial(find_candidates, model), progress, spread)
    model.release_memory()
    return reading


def _detect_pair(
    first: ImageLike, second: ImageLike, um_per_px: float | None, model: Model, progress: Progress
) -> Detection:
    if not model.grades:
        raise SettingsError(
            "reading a pair needs a `model` of the default method, which tells where an image is gradable"
        )
    paths = [as_path(each) if isinstance(each, str | os.PathLike) else None for each in (first, second)]
    images = as_image(first, um_per_px), as_image(second, um_per_px)
    with naming_pair(paths[0] or "the image", paths[1] or "its paired image"):
        if any(path and split_modality(path.stem)[0] == DARK_FIELD for path in paths):
            raise PairError("a dark-field image shows no cones")
        scale = agreed_scale(*map(own_scale, images))
        readings = (
            read_candidates(model, each.with_scale(scale.um_per_px if scale else None), progress) for each in images
        )
        return conclude(join(next(readings), next(readings), model.card.threshold).reading, model)


def find_candidates(model: Model, image: Image, progress: Progress = no_progress) -> tuple[Peaks, Areas]:
    """Every peak in the gradable area, whatever its score, and the image's areas."""
    screened = screen(image.pixels, find_imaged(image), partial(_clarity, model))
    if not screened.is_countable:
        return Peaks.join([]), Areas(screened.imaged, np.zeros_like(screened.imaged), fault=screened.fault)
    peaks, areas = without_smears(*read_steadily(model, screened.pixels, screened.imaged, progress))
    return peaks, replace(areas, fault=screened.fault)


def _clarity(model: Model, pixels: Array, imaged: Mask, power: int) -> float:
    cones = read_once(model, pixels, imaged)[0]
    return float(np.sum((cones.scores**power * cones.sizes**2)[cones.scores > model.card.threshold]) / imaged.sum())


def _detect_whole(model: Model, image: Image, progress: Progress) -> Detection:
    """A model that cannot grade counts within the area that the bundled one can."""
    grader = model if model.grades else model.bundled
    found = conclude(Reading(*find_candidates(grader, image, progress), image), grader)
    return found if model.grades else recount(image, found, model, progress)


def _recount_block(model: Model, block: Image) -> tuple[Peaks, Areas]:
    found = _detect_whole(model, block, no_progress)
    return Peaks.of(found), found.areas


def conclude(reading: Reading, model: Model) -> Detection:
    """The cones among the candidates, from the top row down, and the verdict on them."""
    threshold, interval, areas, image = model.card.threshold, model.card.interval, reading.areas, reading.image
    peaks = reading.peaks if areas.cell == 1 else reading.peaks[areas.gradable_at(reading.peaks.xy)]
    cones = peaks[peaks.scores > threshold].from_the_top()
    status, reason = judge(areas, cones, image.um_per_px)
    limits = count_interval(peaks.scores, threshold, interval) if interval and areas.gradable_px else None
    return Detection(
        points=Points(cones.xy, image.shape, image.um_per_px),
        scores=cones.scores,
        sizes=cones.sizes,
        count_interval=limits and allow_for_faint(limits, cones),
        areas=areas,
        status=status,
        reason=reason,
        pixels=image.overview(),
        known_traits=None if cones.traits.classes is None else cones.traits,
    )
