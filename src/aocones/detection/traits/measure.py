"""The traits of the cones of one image."""

import numpy as np

from aocones.core.detection import Detection
from aocones.core.image import PixelSource
from aocones.core.traits import Traits
from aocones.detection.peaks import Peaks
from aocones.detection.traits.diameters import measure_diameters
from aocones.detection.traits.modality import CLEARLY, looks_split
from aocones.detection.traits.reflectance import Light


def measure_traits(image: PixelSource, found: Detection, with_reflectances: bool = True) -> Traits:
    """Diameters if the cones look as in a split image, and reflectances if they are bright spots."""
    cones = Peaks.of(found)
    if (look := looks_split(image, cones)) > CLEARLY:
        return Traits(diameters_px=measure_diameters(image, cones, found.areas))
    if with_reflectances and look < -CLEARLY:
        return Traits(reflectances=Light.of(image, cones).reflectances(np.ones(len(cones), bool)))
    return Traits()
