"""The classes and diameters of a region's cones, summed up."""

import numpy as np

from aocones.core.traits import ConeClass, Traits
from aocones.results.measurements.figures import Classes, Diameters

_FEWEST_DIAMETERS = 5


def count_classes(traits: Traits) -> Classes | None:
    """None unless the cones are a pair's."""
    if traits.classes is None:
        return None
    return Classes(**{each.name.lower(): traits.count_of(each) for each in ConeClass})


def sum_up_diameters(traits: Traits, is_faint: bool) -> Diameters | None:
    """None unless there is a split image. Faint marks may be no cones, so their widths are withheld."""
    if traits.diameters_px is None:
        return None
    measured = traits.diameters_px[np.isfinite(traits.diameters_px)]
    if is_faint or len(measured) < _FEWEST_DIAMETERS:
        return Diameters(0)
    return Diameters(len(measured), float(measured.mean()), float(measured.std(ddof=1)))
