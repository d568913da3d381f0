"""An image as the classifiers see it: features of its mosaic, and pictures for the networks."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from aocones.core.detection import Detection, Status
from aocones.core.errors import InputError
from aocones.core.image import Image, is_huge
from aocones.core.scale import Scale
from aocones.core.types import Array, Progress
from aocones.core.window import Window
from aocones.detection.baselines.density import density_map
from aocones.detection.detect import detect
from aocones.detection.model import Model
from aocones.detection.sources import as_one_image
from aocones.manifest.entry import Entry
from aocones.manifest.locations import eccentricity_in, parse_eye
from aocones.manifest.scaling import Scaling
from aocones.mosaic.cells import find_cells
from aocones.mosaic.norms import expected_density
from aocones.mosaic.rasters import density_target, nearest_cone, peak_of_one_cone
from aocones.publish.pictures.overlay import stretch

_USABLE = (Status.OK, Status.LOSS_OR_BLUR)
_LARGEST_CROP = 640
"""The longest side, in pixels, of an image that is resized for a network."""
_FEWEST_CELLS = 5
"""With fewer bound cells than this, an image has no features of regularity."""
NEEDS = {
    "density_against_norm": "a scale and an eccentricity",
    **dict.fromkeys(("density", "spacing", "cone_size"), "a scale"),
}
"""The features that not every image has. The others need nothing but cones."""


@dataclass(frozen=True, eq=False)
class Case:
    """One image with its features and pictures, or with the reason why it has none."""

    entry: Entry
    problem: str = ""
    """Why it cannot be classified."""
    failed: bool = False
    """Whether the problem is with the file, and not the retina."""
    features: dict[str, float] = field(default_factory=dict)
    pictures: dict[str, Array] = field(default_factory=dict)
    """The picture for each kind of classifier, with values from 0 to about 1."""

    @property
    def subject(self) -> str:
        """The person whose eye it shows; empty if unknown."""
        return self.entry.person

    @property
    def eye(self) -> tuple[str, ...]:
        """What its crops are pooled by. An image with no subject stands alone."""
        columns = self.entry.columns
        side = "" if self.failed else parse_eye(columns.get("eye", "")) or ""
        return self.subject or f" {self.entry.label}", side, columns.get("visit", ""), columns.get("date", "")


def read_cases(
    entries: Sequence[Entry],
    scaling: Scaling,
    kinds: Collection[str],
    side: int,
    density_model: Model | None,
    progress: Progress,
) -> list[Case]:
    """Detect and describe each image for these `kinds` of classifier. One that cannot be read is a failed case."""
    cases = []
    for done, entry in enumerate(entries, 1):
        try:
            cases.append(_read_case(entry, scaling, set(kinds) - {"features"}, side, density_model))
        except InputError as error:
            cases.append(Case(entry, str(error), failed=True))
        progress("Reading mosaics", done, len(entries))
    return cases


def _read_case(entry: Entry, scaling: Scaling, kinds: set[str], side: int, density_model: Model | None) -> Case:
    opened, scale = scaling.open(entry)
    if is_huge(*opened.shape) or (kinds and max(opened.shape) > _LARGEST_CROP):
        raise InputError(f"{entry.image}: too large to classify as one; cut it into crops of up to {_LARGEST_CROP} px")
    found = detect(image := as_one_image(opened))
    try:
        parse_eye(entry.columns.get("eye", ""))
        place = eccentricity_in(entry.columns)
    except InputError as error:
        raise InputError(f"{entry.image}: {error}") from error
    if found.status not in _USABLE:
        return Case(entry, found.reason)
    features = _mosaic_features(found, scale)
    if place and scale:
        expected = float(expected_density(place[0].um(scale.um_per_degree) / 1000, place[1]))
        features["density_against_norm"] = features["density"] - math.log(expected)
    pictures = {kind: _picture(kind, image, found, side, density_model) for kind in kinds}
    return Case(entry, features=features, pictures=pictures)


def _mosaic_features(found: Detection, scale: Scale | None) -> dict[str, float]:
    """Sizes and densities are logarithms, so that a loss by some share is the same step everywhere."""
    areas, xy, size = found.areas, found.points.xy, float(np.median(found.sizes))
    cells = find_cells(xy, Window.of(found.points.shape), areas)
    gaps = nearest_cone(xy, found.points.shape)[1][areas.gradable] > 0.9 * size
    features = {"gaps": math.sqrt(gaps.mean()), "coverage": math.log(len(xy) * size**2 / areas.gradable_px)}
    features["size_variation"] = float(np.log(found.sizes).std())
    if (bound := cells.bound).sum() >= _FEWEST_CELLS:
        features["area_variation"] = float(np.log(cells.area[bound]).std())
        features["six_sided"] = float(np.mean(cells.sides[bound] == 6))
        features["nearest_over_mean_distance"] = float(cells.nearest[bound].mean() / cells.mean_distance[bound].mean())
    if scale:
        nearest = cells.nearest[np.isfinite(cells.nearest)]
        features["density"] = math.log(found.density_per_mm2 or 1)
        features["spacing"] = math.log(
            scale.um_per_px * (np.median(nearest) if len(nearest) else areas.gradable_px**0.5)
        )
        features["cone_size"] = math.log(scale.um_per_px * size)
    return features


def _picture(kind: str, image: Image, found: Detection, side: int, density_model: Model | None) -> Array:
    """Resized to a square, as in the paper. With no CoDE model, the map is drawn from the detector's cones."""
    if kind == "raw":
        return cv2.resize(stretch(image.pixels, found.areas.imaged), (side, side)).astype(np.float32) / 255
    zoom = side / np.array(image.shape[::-1])
    if density_model is None:
        return density_target((found.points.xy + 0.5) * zoom - 0.5, (side, side), 1) / peak_of_one_cone(1)
    density = density_map(image.pixels, found.areas.imaged, density_model) * found.areas.gradable
    resized = cv2.resize(density, (side, side), interpolation=cv2.INTER_AREA)
    return np.asarray(resized / zoom.prod() / peak_of_one_cone(1), np.float32)
