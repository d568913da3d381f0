"""Writing the report, and the figures that it shows."""

from aocones.core.detection import Status
from aocones.formats.layout import REPORT
from aocones.mosaic.norms import FURTHEST_MM
from aocones.publish.findings import MEASURED, Finding
from aocones.publish.report.page import Picture
from aocones.publish.report.study_page import render_report
from aocones.publish.study import Study
from aocones.results.writer import ResultsWriter


def write_report(study: Study, writer: ResultsWriter) -> None:
    """Call it last, since the report links to the files that the folder holds by then."""
    writer.write(REPORT, render_report(writer.folder, study, study.summary_rows(), _write_figures(study, writer)))


def _has_place_on_plot(finding: Finding) -> bool:
    """An ungradable region has one too, since it may be a lesion."""
    region = finding.region
    is_placed = region.eccentricity_mm is not None and region.eccentricity_mm <= FURTHEST_MM
    is_measured = finding.scale is not None and region.status in (*MEASURED, Status.UNGRADABLE)
    return is_placed and is_measured and not finding.is_duplicate


def _write_figures(study: Study, writer: ResultsWriter) -> list[Picture]:
    samples, profile = (list(filter(_has_place_on_plot, part)) for part in (study.summary, study.profile))
    svg = png = None
    if any(each.norm.percent for each in (*samples, *profile)):
        from aocones.publish.pictures.eccentricity import Sample, eccentricity_figure
        from aocones.publish.pictures.figures import to_png, to_svg

        figure = eccentricity_figure(list(map(Sample.of, samples)), list(map(Sample.of, profile)))
        svg, png = to_svg(figure), to_png(figure, 300)
    writer.write_or_drop("figures/density-eccentricity.svg", svg)
    writer.write_or_drop("figures/density-eccentricity.png", png)
    return [Picture("Density against eccentricity", svg, "image/svg+xml")] if svg else []
