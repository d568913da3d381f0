"""A montage's density map in percent of histology, and the controls that such maps make."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aocones.core.errors import InputError
from aocones.core.types import Array, Mask
from aocones.core.window import Window
from aocones.formats.images.reading import read_image
from aocones.formats.layout import MAPS
from aocones.manifest.locations import known_eye
from aocones.mosaic.meridians import Frame
from aocones.mosaic.norms import FEWEST_CONTROLS, FURTHEST_MM, STEPS_MM, Controls, expected_between_meridians
from aocones.publish.findings import Finding
from aocones.results.run import Run

_BETWEEN_STEPS_MM = (STEPS_MM[1:] + STEPS_MM[:-1]) / 2


@dataclass(frozen=True, eq=False)
class LocalDensity:
    """The squares of a density map, which are `step` pixels wide from the image's corner."""

    frame: Frame
    step: float
    xy: Array
    """Of each square's centre."""
    rings: Array
    """The number of each square's nearest eccentricity among `STEPS_MM`."""
    percent: Array
    """NaN where the density is unknown, or the curve has ended."""


@dataclass(frozen=True, eq=False)
class ScoredMap:
    """The same squares against the controls."""

    local: LocalDensity
    z: Array
    below: Mask
    """Where the density is below the controls' normal range."""
    imaged: Mask
    subjects: tuple[int, int]
    """The fewest and the most controls that any square has."""
    is_nominal: bool
    """Whether the foveal centre is only where the fixation target stood."""


def read_local_density(folder: Path, montage: Finding, run: Run) -> LocalDensity:
    """From the density map that the folder holds. Raises an `InputError` that says what is lacking."""
    assert montage.image is not None
    assert montage.map is not None
    record, fovea = montage.image.record, montage.map.fovea
    eye = known_eye(montage.columns.get("eye", "")) or (run.sampling and run.sampling.eye)
    if not (fovea and eye and record.um_per_px):
        raise InputError("a z-score map needs the foveal centre, the eye and a scale")
    frame = Frame(fovea.x, fovea.y, eye, record.um_per_px)
    density = read_image(folder / MAPS / f"{record.stem}-density.tif")
    step, window = round((density.um_per_px or 0) / frame.um_per_px), Window.of(record.shape)
    if not step or np.abs(np.multiply(density.shape, step) - record.shape).max() > step:
        raise InputError("its density map has been changed; map the image again")
    rows, columns = np.indices(density.shape)
    xy = np.dstack([window.left + step * (columns + 0.5), window.top + step * (rows + 0.5)])
    offsets = frame.offsets_um(xy)
    eccentricity_mm = np.abs(offsets) / 1000
    nasal, superior = ((offsets * np.exp(-1j * frame.bearing(each))).real for each in ("nasal", "superior"))
    percent = 100 * density.pixels / expected_between_meridians(eccentricity_mm, nasal, superior)
    percent[eccentricity_mm > FURTHEST_MM] = np.nan
    return LocalDensity(frame, step, xy, np.searchsorted(_BETWEEN_STEPS_MM, eccentricity_mm), percent)


def local_controls(folder: Path, montages: Sequence[Finding], run: Run) -> Controls | None:
    """The mean and the variance of each ring of each control's map. None if too few subjects have a map."""
    healthy = [each for each in montages if each.is_control(run.controls) and not each.is_faint]
    if len({each.subject for each in healthy}) < FEWEST_CONTROLS:
        return None
    rings: list[tuple[str, float, float, float]] = []
    for montage in healthy:
        # Its own z-score map says why a control's map cannot be used.
        with suppress(InputError):
            rings += _rings(montage.subject, read_local_density(folder, montage, run))
    return Controls(*zip(*rings, strict=True)) if len({ring[0] for ring in rings}) >= FEWEST_CONTROLS else None


def _rings(subject: str, local: LocalDensity) -> Iterator[tuple[str, float, float, float]]:
    known = np.isfinite(local.percent)
    rings, percents = local.rings[known], local.percent[known]
    for ring in np.unique(rings):
        own = percents[rings == ring]
        yield subject, float(STEPS_MM[ring]), float(own.mean()), float(own.var())
