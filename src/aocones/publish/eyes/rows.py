"""The rows of `regions.csv` and `lesions.csv`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from aocones.formats.tables.writing import Row

# Every count imports this module, and starts sooner without the code that compares visits.
if TYPE_CHECKING:
    from aocones.publish.eyes.course import EyeCourse, EyeVisit
    from aocones.visits.rate import Rate

_RATE = "rate_percent_per_year", "rate_low", "rate_high"
_GROWTH = "growth_mm2_per_year", "growth_low", "growth_high"
_BAND = "band_width_px", "band_width_um", "band_change_percent"
_ROOT_GROWTH = "root_growth_mm_per_year", "root_growth_low", "root_growth_high"


def region_rows(eyes: Sequence[EyeCourse]) -> list[Row]:
    """A row for each region and visit. A region's rate is in the row of the last visit."""
    return [row for eye in eyes for row in _regions_of(eye)]


def lesion_rows(eyes: Sequence[EyeCourse]) -> list[Row]:
    """A row for each lesion and visit. A lesion's growth and its band are in the row of the last visit."""
    return [row for eye in eyes for row in _lesions_of(eye)]


def _regions_of(eye: EyeCourse) -> Iterator[Row]:
    for region in eye.regions:
        place, course = region.place, region.course
        for number, visit in enumerate(eye.visits):
            figures, is_last = course.visits[number] if course else None, visit is eye.visits[-1]
            row = _who(eye, visit) | {"region": place.name, "kind": place.kind, "meridian": place.meridian}
            row |= {"eccentricity_mm": place.eccentricity_mm, "first_status": str(course.status) if course else None}
            row |= {name: cell for name, cell in asdict(figures).items() if name != "message"} if figures else {}
            rate = course.rate if course and is_last else None
            row |= _rate_columns(_RATE, rate) | {"rate_visits": rate.visits if rate else None}
            for name in ("cones_at_first_visit", "area_mm2", "area_px", "measured_fraction"):
                row[name] = getattr(course, name, None)
            row["message"] = "; ".join(filter(None, (figures.message if figures else "", place.note)))
            yield row | _where(eye)


def _lesions_of(eye: EyeCourse) -> Iterator[Row]:
    for number, lesion in enumerate(eye.lesions, 1):
        for visit, figures in zip(eye.visits, lesion.visits, strict=True):
            is_last = visit is eye.visits[-1]
            row = _who(eye, visit) | {"lesion": number, "course": lesion.course, "x": lesion.x, "y": lesion.y}
            row |= asdict(figures) | _rate_columns(_GROWTH, lesion.growth if is_last else None)
            row |= {"growth_high": None} if lesion.is_cut else {}
            row |= _rate_columns(_ROOT_GROWTH, lesion.root_growth if is_last else None)
            row |= asdict(lesion.thinning) if lesion.thinning and is_last else dict.fromkeys(_BAND)
            unseen = "this visit does not show enough of its rim" if figures.area_px is None else ""
            yield row | {"message": "; ".join(filter(None, (unseen, lesion.message)))} | _where(eye)


def _who(eye: EyeCourse, visit: EyeVisit) -> Row:
    return {**eye.about, **visit.about, "years": visit.years, "image": "; ".join(visit.images)}


def _where(eye: EyeCourse) -> Row:
    fovea = eye.fovea
    row: Row = {"first_image": eye.first}
    return row | (
        {"fovea_x": fovea.x, "fovea_y": fovea.y, "fovea_source": fovea.source, "fovea_from": eye.fovea_from}
        if fovea
        else {}
    )


def _rate_columns(names: Sequence[str], rate: Rate | None) -> Row:
    return dict(zip(names, (rate.value, rate.low, rate.high), strict=True)) if rate else dict.fromkeys(names)
