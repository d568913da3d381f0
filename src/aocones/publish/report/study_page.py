"""The report of a results folder."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from aocones.core.detection import Status
from aocones.formats.tables.writing import Row
from aocones.publish.pictures.voronoi import SIDE_COLOURS
from aocones.publish.report.methods import describe_methods
from aocones.publish.report.page import Picture, render
from aocones.publish.report.panels import change_panels, image_panels
from aocones.publish.study import Study

_MOST_ROWS = 3000
"""More would slow the page, which links to the whole table."""
_COLUMNS = {
    "subject": ("Subject", ""),
    "eye": ("Eye", ""),
    "visit": ("Visit", ""),
    "date": ("Date", ""),
    "group": ("Group", ""),
    "region": ("Region", ""),
    "meridian": ("Meridian", ""),
    "eccentricity_mm": ("Ecc. (mm)", ".2f"),
    "status": ("Status", ""),
    "review": ("Review", ""),
    "grader": ("Grader", ""),
    "count": ("Cones", ","),
    "density_per_mm2": ("Density (/mm²)", ",.0f"),
    "dark_fraction": ("Dark", ".1%"),
    "unknown_count": ("Class unknown", ","),
    "diameter_um": ("Diameter (µm)", ".1f"),
    "percent_of_norm": ("% of norm", ".0f"),
    "z_score": ("z", "+.1f"),
    "bound_icd_um": ("ICD (µm)", ".2f"),
    "bound_percent_six_sided": ("Six-sided (%)", ".0f"),
    "gradable_fraction": ("Gradable", ".0%"),
    "paired_with": ("Paired with", ""),
    "message": ("Note", ""),
}
"""Each column's heading, and its format if it is a number."""
_IF_LOST = {
    "density_per_mm2": "density_if_lost_per_mm2",
    "percent_of_norm": "percent_of_norm_if_lost",
    "z_score": "z_score_if_lost",
}
"""The figures that have a second case, and its column."""


def render_report(folder: Path, study: Study, summary: Sequence[Row], figures: Sequence[Picture]) -> bytes:
    """`summary` holds the rows of the study's summary, some of whose columns the page shows."""
    summary = [row for row, finding in zip(summary, study.summary, strict=True) if not finding.is_duplicate]
    findings, shown = [each for each in study.summary if not each.is_duplicate], summary
    if len(summary) > _MOST_ROWS:
        not_ok_first = sorted(range(len(findings)), key=lambda at: findings[at].region.status == Status.OK)
        shown = [summary[at] for at in not_ok_first[:_MOST_ROWS]]
    filled = {name for row in summary for name, cell in row.items() if cell not in (None, "")}
    return render(
        "report.html",
        title=folder.resolve().name,
        rows=shown,
        total=len(summary),
        columns={name: style for name, style in _COLUMNS.items() if name in filled},
        if_lost=_IF_LOST,
        statuses=Counter(str(each.region.status) for each in findings),
        subjects=len({image.record.entry.person for image in study.images} - {""}),
        simulated=any(each.columns.get("source") == "simulated" for each in findings),
        figures=figures,
        panels=image_panels(folder, study),
        images=sum(not image.is_duplicate for image in study.images),
        has_pairs=any(image.record.pairing for image in study.images),
        methods=describe_methods(study),
        comparisons=study.pairs,
        change_panels=change_panels(folder, study.pairs),
        notices=study.notices.sentences,
        side_colours=SIDE_COLOURS,
    )
