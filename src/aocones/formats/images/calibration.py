"""The size of a pixel, from a TIFF file's OME or ImageJ metadata."""

import re
import unicodedata
from xml.etree import ElementTree

import tifffile

from aocones.core.scale import RETINAL_UM_PER_PX

_UM_PER_INCH = 25_400
_FINEST_PRINT_DPI = 9_600
"""The resolution of a flatbed scanner. ImageJ keeps a print resolution as a calibration in inches."""
_UM_PER_UNIT = {
    r"pm|picomet(er|re)s?": 1e-6,
    r"å|[aå]ngstr[oö]ms?": 1e-4,
    r"nm|nanomet(er|re)s?": 1e-3,
    r"(u|μ|mu|âμ)_?m?s?|mi[ck]rons?|(mi[ck]ro|u|μ)[ -]?m(et(er|re)s?)?": 1,
    r"mm|millimet(er|re)s?": 1e3,
    r"cm|centimet(er|re)s?": 1e4,
    r"in|inch(es)?": _UM_PER_INCH,
    r"m|met(er|re)s?": 1e6,
}


def pixel_um(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> tuple[float, float] | None:
    """The width and height of this page's pixels. None unless both could be those of a retinal image."""
    sides = _ome_sides(tiff, page) or _imagej_sides(tiff, page)
    lengths = [_retinal_um(length, unit) for length, unit in sides]
    return (lengths[0], lengths[-1]) if lengths and all(lengths) else None


def _retinal_um(length: float, unit: str) -> float:
    """The length in micrometres; zero for an unknown unit, and for a print resolution that a converter has copied."""
    # ImageJ writes any letter outside ASCII as a Java escape.
    unit = re.sub(r"\\+u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), unit)
    unit = unicodedata.normalize("NFKC", unit).casefold().strip(" .")
    per_unit = next((um for spelling, um in _UM_PER_UNIT.items() if re.fullmatch(spelling, unit)), 0)
    is_print = per_unit == _UM_PER_INCH and length * _FINEST_PRINT_DPI > 0.99
    um = length * per_unit
    return um if RETINAL_UM_PER_PX[0] <= um <= RETINAL_UM_PER_PX[1] and not is_print else 0


def _ome_sides(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> list[tuple[float, str]]:
    if not tiff.ome_metadata:
        return []
    root = ElementTree.fromstring(tiff.ome_metadata)
    images = root.findall(".//{*}Pixels")
    if len(images) > 1:
        images = [pixels for pixels in images if _holds(pixels, page, root.get("UUID"))]
    if not images or _is_reduced(tiff, page, images[0]):
        return []
    return [
        (float(images[0].attrib[side]), images[0].get(f"{side}Unit", "µm"))
        for side in ("PhysicalSizeX", "PhysicalSizeY")
        if side in images[0].attrib
    ]


def _holds(pixels: ElementTree.Element, page: tifffile.TiffPage, own_uuid: str | None) -> bool:
    """Whether an OME image lists the page. A TiffData element with no attributes stands for all pages."""
    for planes in pixels.iterfind("{*}TiffData"):
        first = int(planes.get("IFD", 0))
        count = int(planes.get("PlaneCount", 1 if "IFD" in planes.attrib else page.index + 1))
        is_in_this_file = own_uuid is None or planes.findtext("{*}UUID", own_uuid).strip() == own_uuid
        if is_in_this_file and first <= page.index < first + count:
            return True
    return False


def _is_reduced(tiff: tifffile.TiffFile, page: tifffile.TiffPage, pixels: ElementTree.Element) -> bool:
    """Whether the page is a thumbnail beside the OME image, whose scale is then not its own."""
    return len(tiff.pages) > 1 and int(pixels.get("SizeX", page.imagewidth)) != page.imagewidth


def _imagej_sides(tiff: tifffile.TiffFile, page: tifffile.TiffPage) -> list[tuple[float, str]]:
    first = tiff.pages.first
    described = first if "XResolution" not in page.tags and page.shape == first.shape else page
    if not tiff.imagej_metadata or "XResolution" not in described.tags:
        return []
    x_unit = str(tiff.imagej_metadata.get("unit"))
    units = x_unit, str(tiff.imagej_metadata.get("yunit", x_unit))
    resolutions = [described.tags.valueof(name) for name in ("XResolution", "YResolution")]
    sides = [(ratio[1] / ratio[0], unit) for ratio, unit in zip(resolutions, units, strict=True) if ratio and ratio[0]]
    if x_unit == "um" and described.resolutionunit == tifffile.RESUNIT.CENTIMETER:
        # ImageJ reads such a file as pixels per centimetre, and only shows micrometres.
        return [(length, unit if _retinal_um(length, unit) else "cm") for length, unit in sides]
    return sides
