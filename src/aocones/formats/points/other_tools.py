"""Points in the formats of ImageJ and of MATLAB tools."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import compress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from aocones.core.errors import InputError
from aocones.core.types import Array
from aocones.formats.points.classes import names_cones_and_rods, which_are_cones
from aocones.formats.tables.writing import encode_numbers

SUFFIXES = {".roi", ".zip", ".xml", ".mat"}
_MATLAB_NAMES = ("conelocs", "cellXY")


def read_other_points(path: Path) -> Array:
    """Read an ImageJ or MATLAB file as x, y from 0. Each of these formats fixes its own origin."""
    read = {".xml": _cell_counter, ".mat": _matlab}.get(path.suffix.lower(), _imagej)
    with blaming_the_file(f"a {path.suffix} points file"):
        return read(path)


@contextmanager
def blaming_the_file(kind: str) -> Iterator[None]:
    """In this block, any failure of another tool's reader raises an `InputError`. `kind` is what was expected."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(error.strerror or str(error)) from error
    # These readers raise anything from KeyError to zlib.error on a damaged file.
    except Exception as error:
        raise InputError(f"the file is damaged, or is not {kind} ({error})") from error


def _imagej(path: Path) -> Array:
    import roifile

    rois = roifile.roiread(path)
    rois = rois if isinstance(rois, list) else [rois]
    rois = [roi for roi in rois if roi.roitype == roifile.ROI_TYPE.POINT]
    if not rois:
        raise InputError("it holds no point selection; mark cones with ImageJ's multi-point tool")
    by_name = names_cones_and_rods([roi.name for roi in rois])
    if by_name:
        rois = list(compress(rois, which_are_cones([roi.name for roi in rois])))
    points, classes = [roi.coordinates() for roi in rois], []
    for roi, xy in zip(rois, points, strict=True):
        group = f"group {roi.group} " if roi.group and not by_name else ""
        classes += [f"{group}counter {each}" for each in ([0] * len(xy) if roi.counters is None else roi.counters)]
    return np.asarray(np.concatenate(points, dtype=np.float64)[which_are_cones(classes)])


def _cell_counter(path: Path) -> Array:
    root = ElementTree.parse(path).getroot()
    if root.find("Marker_Data") is None:
        raise InputError("it is not a file of ImageJ's Cell Counter")
    classes = [
        f"marker type {kind.findtext('Type', str(number))} {kind.findtext('Name', '')}".strip()
        for number, kind in enumerate(root.iter("Marker_Type"), 1)
        for _ in kind.iter("Marker")
    ]
    xy = [[float(marker.findtext(axis, "")) for axis in ("MarkerX", "MarkerY")] for marker in root.iter("Marker")]
    return np.reshape(xy, (-1, 2))[which_are_cones(classes)]


def _matlab(path: Path) -> Array:
    from scipy.io import loadmat

    try:
        saved = loadmat(path, variable_names=_MATLAB_NAMES)
    except NotImplementedError as error:
        raise InputError("it is in MATLAB's format 7.3; save it again with the option -v7") from error
    for name in _MATLAB_NAMES:
        if name in saved:
            table = np.asarray(saved[name], np.float64)
            if name == "conelocs" and table.shape[1] > 2:
                # ConeMapper keeps a deleted mark, with the flag 0.
                table = table[table[:, 2] != 0]
            return np.asarray(table[:, :2].reshape(-1, 2) - 1)
    raise InputError(f"it holds no variable named {' or '.join(_MATLAB_NAMES)}")


def encode_imagej(xy: Array) -> bytes:
    """A multi-point selection. ImageJ, too, puts a point's whole coordinates at a pixel's centre."""
    import roifile

    roi = roifile.ImagejRoi.frompoints(xy.astype(np.float32), name="cones")
    roi.roitype = roifile.ROI_TYPE.POINT
    return roi.tobytes()


def encode_metricks(xy: Array) -> bytes:
    """The coordinates file that Metricks reads: no header, and pixels numbered from 1."""
    return encode_numbers(xy + 1)
