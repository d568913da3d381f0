"""Points in the formats of ImageJ and of MATLAB tools."""

from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from aocones.core.errors import InputError
from aocones.core.types import Array
from aocones.io.tables import encode_numbers

SUFFIXES = {".roi", ".zip", ".xml", ".mat"}
_MATLAB_NAMES = ("conelocs", "cellXY")


def read_other_points(path: Path) -> Array:
    """0-based x, y. Each of these formats fixes its own origin."""
    read = {".xml": _cell_counter, ".mat": _matlab}.get(path.suffix.lower(), _imagej)
    try:
        return read(path)
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    # These readers raise anything from KeyError to zlib.error on a damaged file.
    except Exception as error:
        raise InputError(f"the file is damaged, or is not a {path.suffix} points file ({error})") from error


def _imagej(path: Path) -> Array:
    import roifile

    rois = roifile.roiread(path)
    rois = rois if isinstance(rois, list) else [rois]
    points = [roi.coordinates() for roi in rois if roi.roitype == roifile.ROI_TYPE.POINT]
    if not points:
        raise InputError("it holds no point selection; mark cones with ImageJ's multi-point tool")
    return np.concatenate(points, dtype=np.float64)


def _cell_counter(path: Path) -> Array:
    root = ElementTree.parse(path).getroot()
    if root.find("Marker_Data") is None:
        raise InputError("it is not a file of ImageJ's Cell Counter")
    if sum(kind.find("Marker") is not None for kind in root.iter("Marker_Type")) > 1:
        raise InputError("it holds several types of marker; save a copy with the cones alone")
    xy = [[float(marker.findtext(axis, "")) for axis in ("MarkerX", "MarkerY")] for marker in root.iter("Marker")]
    return np.reshape(xy, (-1, 2))


def _matlab(path: Path) -> Array:
    from scipy.io import loadmat

    saved = loadmat(path, variable_names=_MATLAB_NAMES)
    for name in _MATLAB_NAMES:
        if name in saved:
            return np.asarray(saved[name][:, :2], np.float64).reshape(-1, 2) - 1
    raise InputError(f"it holds no variable named {' or '.join(_MATLAB_NAMES)}")


def encode_imagej(xy: Array) -> bytes:
    """A multi-point selection. ImageJ, too, puts a point's whole coordinates at a pixel's centre."""
    import roifile

    roi = roifile.ImagejRoi.frompoints(xy.astype(np.float32), name="cones")
    roi.roitype = roifile.ROI_TYPE.POINT
    return roi.tobytes()


def encode_metricks(xy: Array) -> bytes:
    return encode_numbers(xy + 1)
