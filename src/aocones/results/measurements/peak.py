"""An image's density map, with its foveal centre and its peak where those can be trusted."""

from dataclasses import dataclass

from aocones.core.choices import Device
from aocones.core.detection import Detection, Status
from aocones.core.image import PixelSource
from aocones.core.window import Window
from aocones.detection.peak_check import doubt_about_peak
from aocones.mosaic.cells import Cells
from aocones.mosaic.faint import faint_marks
from aocones.mosaic.fovea import find_fovea
from aocones.mosaic.maps import Map, Mapper, Peak
from aocones.mosaic.summit import Summit


@dataclass(frozen=True, eq=False)
class Survey:
    whole: Map
    """With no values round a foveal peak that cannot be trusted."""
    centre: tuple[float, float, str] | None
    """The foveal centre's x and y, and how they were found. It can be known where the peak is not."""
    peak: Peak | None
    why_no_peak: str = ""


def survey(found: Detection, cells: Cells, image: PixelSource | None, device: Device = "cpu") -> Survey:
    """`cells` are those of the cones in `found`. `image` is None where its pixels are not at hand."""
    faint = None if found.accepted else found.points.xy[faint_marks(found.points.xy, found.scores)]
    mapper = Mapper(cells, found.areas, faint)
    whole = mapper.whole(Window.of(found.points.shape))
    if (peak := mapper.peak(whole)) is None:
        return Survey(whole, None, None, "too few clear cones for a local density")
    centre = find_fovea(whole, peak, found.areas, found.points.um_per_px)
    if found.status in (Status.IMPLAUSIBLE_SCALE, Status.DISPUTED) or (found.areas.fault and not found.accepted):
        return Survey(whole, centre, None, found.reason)
    if centre is None or not (summit := Summit(whole, peak)).has_closer_cones(cells):
        return Survey(whole, centre, None, "the densest place that could be counted is not a foveal centre")
    if doubt := doubt_about_peak(summit, found, image, device):
        return Survey(summit.removed(), centre, None, doubt)
    return Survey(whole, centre, peak)
