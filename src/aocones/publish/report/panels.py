"""The pictures in the report, of each image and of each comparison."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aocones.core.detection import Status
from aocones.formats.layout import MAPS, OVERLAYS
from aocones.publish.findings import Finding
from aocones.publish.pictures.voronoi import draw_voronoi
from aocones.publish.report.page import Picture, thumbnail
from aocones.publish.study import Study
from aocones.results.marks import current_marks
from aocones.results.measurements.figures import Region
from aocones.results.records import Record

if TYPE_CHECKING:
    from aocones.publish.changes.comparisons import Comparison

_MOST_IMAGES = 100
"""More would slow the page; the table links to every overlay."""
_MOST_COMPARISONS = 40
"""Each has three large pictures."""


def image_panels(folder: Path, study: Study) -> list[tuple[Finding, list[Picture]]]:
    """The most doubtful images, each with its pictures."""
    images = [(each, each.image.record) for each in study.summary if each.image and each.is_whole_image]
    images = [pair for pair in images if not pair[0].is_duplicate]
    images.sort(key=lambda pair: certainty(pair[1], pair[0].region))
    return [(each, _pictures(folder, each, record, study.run.grader)) for each, record in images[:_MOST_IMAGES]]


def change_panels(folder: Path, pairs: Sequence[Comparison]) -> list[tuple[Comparison, list[Picture]]]:
    """The comparisons that show a change first, each with its pictures before, after and as a map."""
    shown = sorted((each for each in pairs if each.figures), key=lambda each: each.verdict == "no_change")
    links = [(each, [each.file(kind) for kind in ("before", "after", "map")]) for each in shown[:_MOST_COMPARISONS]]
    return [(each, [Picture("", thumbnail(folder / link, 720), link=link) for link in own]) for each, own in links]


def certainty(record: Record, whole: Region) -> tuple[bool, float]:
    """A key that sorts the doubtful images first. `whole` holds the image's figures."""
    count = whole.count
    margin = max(count.interval[1] - count.cones, 0) / max(count.cones, 1) if count and count.interval else 0
    return whole.status == Status.OK, -record.doubt - margin


def _pictures(folder: Path, finding: Finding, record: Record, grader: str | None) -> list[Picture]:
    pictures = [Picture("Cones", thumbnail(folder / record.overlay_file), link=record.overlay_file)]
    if record.pairing and record.pairing.stem:
        link = f"{OVERLAYS}/{record.pairing.stem}.png"
        pictures += (
            [Picture("On the paired image", thumbnail(folder / link), link=link)] if (folder / link).is_file() else []
        )
    if voronoi := draw_voronoi(current_marks(folder, record, grader).found):
        pictures.append(Picture(*voronoi))
    maps = {"density": True, "spacing": True, "dark": finding.region.classes, "diameter": finding.region.diameters}
    for name in (name for name, is_drawn in maps.items() if is_drawn and finding.map):
        link = f"{MAPS}/{record.stem}-{name}.png"
        pictures.append(Picture(name.title(), thumbnail(folder / link, 1100), link=link))
    return pictures
